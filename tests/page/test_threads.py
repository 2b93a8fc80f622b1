import re

import pytest
from playwright.sync_api import expect

from tests.page.steps import ask, button, member, place_of, propose
from tests.servers.deepseek import handoff

to_writer = handoff("writing", "a", member="writer")


def wait_for_call(page, model, role):
    """Until the role's held reply has been asked for."""
    while model.scripts[role]:
        page.wait_for_timeout(20)


def row(page, title):
    return page.locator("#thread-list li", has_text=title)


def test_a_thread_that_is_deleted_while_it_runs_stays_gone(visit, model, gate, api):
    model.script(supervisor=[to_writer], writer=[gate.hold("Late.")])
    page = visit()
    ask(page, "Write an epic.")
    wait_for_call(page, model, "writer")
    other = visit(place_of(page))
    expect(other.locator(".asked")).to_have_count(1)
    address = page.url
    page.once("dialog", lambda dialog: dialog.accept())
    row(page, "Write an epic.").hover()
    button(page, "Delete “Write an epic.”").click()
    expect(page.locator(".welcome")).to_be_visible()
    gate.set()
    expect(other.locator("#trouble")).to_contain_text("no such thread")
    expect(other.locator(".asked")).to_have_count(0)
    expect(row(other, "Write an epic.")).to_have_count(0)
    assert api.get(f"/threads/{address[-36:]}").status_code == 404


def test_a_stopped_turn_keeps_its_results_and_goes_on(visit, model, gate):
    steps = [
        handoff("writing", "a", member="writer"),
        handoff("writing", "b", member="writer", after=["a"]),
        handoff("writing", "c", member="writer", after=["b"]),
        handoff("writing", "d", member="editor", after=["c"]),
    ]
    model.script(supervisor=[steps], writer=["Spring.", "Summer.", "Autumn."], editor=[gate.hold("Late.")])
    page = visit()
    ask(page, "Write of four seasons.")
    wait_for_call(page, model, "editor")
    button(page, "Stop").click()
    for _ in range(2):
        expect(page.locator(".answer")).to_contain_text(re.compile("Spring.*Summer.*Autumn.*Stopped"))
        expect(page.get_by_role("tab")).to_have_text([re.compile("Writer")] * 3 + [re.compile("Editor.*stopped")])
        expect(member(page, "editor")).to_have_attribute("data-state", "stopped")
        expect(row(page, "four seasons").get_by_role("img")).to_have_accessible_name("stopped")
        expect(page.locator("#trouble")).to_be_empty()
        page.reload()
    model.script(editor=["Winter."])
    button(page, "Go on").click()
    expect(page.locator(".answer")).to_contain_text(re.compile("Autumn.*Winter"))


def test_a_stop_keeps_a_step_that_ran_beside_the_stopped_one(visit, model, gate):
    model.script(
        supervisor=[[to_writer, handoff("writing", "b", member="editor")], "Still here."],
        writer=["Spring."],
        editor=[gate.hold("Late.")],
    )
    page = visit()
    ask(page, "Write two things.")
    wait_for_call(page, model, "editor")
    expect(member(page, "writer")).to_have_attribute("data-state", "done")
    button(page, "Stop").click()
    expect(page.locator(".answer")).to_contain_text(re.compile("Spring.*Stopped"))
    mark = row(page, "Write two things.").get_by_role("img")
    expect(mark).to_have_accessible_name("stopped")
    ask(page, "Are you there?")
    expect(mark).to_have_count(0)
    expect(page.locator(".answer")).to_contain_text([re.compile("Spring.*Stopped", re.DOTALL), "Still here."])


@pytest.mark.parametrize("graph", ["Supervisor", "Swarm"])
def test_a_stop_keeps_what_a_team_had_done_of_its_own_plan(visit, model, gate, graph):
    model.script(
        supervisor=[handoff("assistant", "all")] * (graph == "Supervisor"),
        assistant=[[handoff("calendar_agent", "a"), handoff("email_agent", "b", after=["a"])]],
        calendar_agent=["Free all day."],
        email_agent=[gate.hold("Late.")],
    )
    page = visit()
    page.get_by_label("Whom to ask").select_option(label=graph)
    ask(page, "Look at my day, then at my mail.")
    wait_for_call(page, model, "email_agent")
    button(page, "Stop").click()
    expect(page.locator(".answer")).to_contain_text(re.compile("Free all day.*Stopped"))
    expect(page.get_by_role("tab")).to_have_text([re.compile("Calendar agent"), re.compile("Email agent.*stopped")])


def test_a_run_is_picked_up_after_the_connection_was_lost(visit, model, gate, line):
    model.script(supervisor=[to_writer], writer=[gate.hold("A poem.")])
    page = visit(server=line.url)
    ask(page, "Write a poem.")
    wait_for_call(page, model, "writer")
    line.cut()
    expect(page.locator("#trouble")).to_contain_text("cannot be reached")
    expect(page.locator("#message")).to_be_empty()
    line.mend()
    expect(page.locator("#trouble")).to_be_empty()
    expect(member(page, "writer")).to_have_attribute("data-state", "working")
    gate.set()
    expect(page.locator(".answer")).to_contain_text("A poem.")
    expect(page.locator(".asked")).to_have_count(1)

    line.cut()
    ask(page, "Another.")
    expect(page.locator("#trouble")).to_contain_text("cannot be reached")
    expect(page.locator("#message")).to_have_value("Another.")
    line.mend()
    expect(page.locator("#trouble")).to_be_empty()
    expect(page.locator(".asked")).to_have_count(1)


@pytest.mark.parametrize("arrives", [True, False])
def test_a_message_whose_fate_is_unknown_ends_up_in_the_thread_or_in_the_box(visit, model, arrives):
    model.script(supervisor=["Hello."] * arrives)
    page = visit()
    page.route("**/runs", lambda route: (arrives and route.fetch(), route.abort()), times=1)
    with page.expect_event("requestfailed"):
        ask(page, "Hi")
    expect(page.locator(".answer")).to_have_count(int(arrives))
    expect(button(page, "Send")).to_be_enabled()
    expect(page.locator("#message")).to_have_value("" if arrives else "Hi")
    expect(page.locator(".asked")).to_have_count(int(arrives))


def test_a_decision_that_never_arrived_keeps_its_edit(visit, model, mails):
    propose(model, "First")
    page = visit()
    ask(page, "Write to ana@example.com.")
    page.get_by_role("radio", name="Edit").check()
    page.get_by_label("Subject").fill("Mine")
    page.route("**/runs", lambda route: route.abort(), times=1)
    button(page, "Confirm").click()
    expect(page.locator("#trouble")).to_contain_text("did not reach the server")
    button(page, "Confirm").click()
    expect(page.locator(".answer")).to_contain_text("Sent “Mine”")


def test_a_double_click_sends_once_and_every_tab_sees_the_turn_end(visit, model, gate):
    model.script(supervisor=[to_writer], writer=[gate.hold("A sonnet.")])
    page = visit()
    page.locator("#message").fill("Write a sonnet.")
    spot = button(page, "Send").bounding_box()
    for _ in range(2):
        page.mouse.click(spot["x"] + spot["width"] / 2, spot["y"] + spot["height"] / 2)
        expect(button(page, "Stop")).to_be_visible()
    other = visit(place_of(page))
    expect(button(other, "Send")).to_be_disabled()
    page.get_by_role("link", name="New thread").click()
    dot = row(page, "Write a sonnet.").get_by_role("img")
    expect(dot).to_have_accessible_name("working")
    gate.set()
    expect(dot).to_have_count(0)
    expect(other.locator(".answer")).to_contain_text("A sonnet.")


def test_threads_are_searched_and_renamed_and_an_old_open_one_is_listed(visit, model, api):
    model.script(supervisor=["它在 Reykjavik。"])
    page = visit()
    ask(page, "Where is the harbour?")
    expect(page.locator(".answer")).to_be_visible()
    for number in range(45):
        api.post("/threads", json={"metadata": {"title": f"Filler {number}"}})
    page.reload()
    expect(page.locator("#thread-list [aria-current]")).to_have_text("Where is the harbour?")

    page.get_by_role("link", name="New thread").click()
    page.get_by_label("Search threads").fill("reykjavik 它在")
    expect(page.locator("#thread-list li")).to_have_text(["Where is the harbour?"])
    row(page, "harbour").hover()
    button(page, "Rename “Where is the harbour?”").click()
    page.keyboard.type("Iceland <b>\n")
    expect(page.locator("#thread-list a")).to_have_text(["Iceland <b>"])
    page.get_by_label("Search threads").fill("zeppelin")
    expect(page.locator("#thread-list")).to_have_text("No thread has those words.")
    page.reload()
    expect(row(page, "Iceland <b>")).to_be_visible()
