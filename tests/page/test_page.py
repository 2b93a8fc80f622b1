import re

import httpx
import pytest
from playwright.sync_api import expect

from tests.graphs.scenes import FOUND, SUMMED, add_up, search
from tests.servers.deepseek import call, handoff

BODY = "Dear Ana,\n\n  Friday works. 🙂\n\nMe"
HOSTILE = """\
<script>window.hacked = 1</script><img src="https://example.net/a.png" onerror="window.hacked = 1">

![pixel](https://example.net/b.png) [run](javascript:window.hacked=1) [file](data:text/html,x) [here](/threads)

**bold *and* more** \\*plain\\* `<b>` 2*3*4 snake_case_name [safe](https://example.com/a_(b))

| Name | Staff |
| --- | ---: |
| A \\| B | <i>1</i> |

3. third
   - inner

````text
```
<style>*{display:none}</style>
````
"""


def ask(page, text):
    page.locator("#message").fill(text)
    page.locator("#message").press("Enter")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def member(page, name):
    return page.locator(f"[data-member={name}]")


def propose(model, *subjects, body=BODY):
    mails = [call("send_email", to="ana@example.com", subject=each, body=body, finished=True) for each in subjects]
    model.script(supervisor=[handoff("assistant", "mail", member="email_agent")], email_agent=[mails])


def test_handoffs_light_up_survive_a_reload_and_can_be_stepped_through(visit, model, gate):
    note = handoff("writing", "note", "Write a greeting.")
    total = handoff("research_math", "sum", "Add them up.", member="math_expert", after=["find"])
    model.script(
        supervisor=[[search, note, total]],
        research_expert=[FOUND],
        writing=[handoff("writer", "draft", "Greet the staff.")],
        writer=[gate.hold("Hello, everyone.")],
        math_expert=[add_up, SUMMED],
    )
    page = visit()
    ask(page, "How many staff together, and doubled? Greet them too.")
    for _ in range(2):
        states = {"writing": "working", "writer": "working", "research_expert": "done", "editor": "idle"}
        for name, state in states.items():
            expect(member(page, name)).to_have_attribute("data-state", state)
        expect(page.locator(".provisional")).to_contain_text("Acme had 1,551,000 staff")
        expect(page.locator(".asked")).to_have_count(1)
        page.reload()
    gate.set()
    expect(page.locator(".answer")).to_contain_text(SUMMED)
    expect(page.locator(".provisional")).to_have_count(0)

    page.reload()
    expect(page.get_by_role("tab")).to_have_count(3)
    page.get_by_role("tab", name="Writer").click()
    expect(page.get_by_role("tabpanel")).to_contain_text(re.compile("Greet the staff.*Hello, everyone"))
    page.keyboard.press("End")
    expect(page.get_by_role("tab", name="Math expert")).to_be_focused()
    expect(page.get_by_role("tabpanel")).to_contain_text(re.compile("Add them up.*calculate.*3430000", re.DOTALL))
    expect(member(page, "research_math")).to_have_attribute("data-chosen", "")
    button(page, "Previous step").click()
    expect(page.locator("#timeline")).to_contain_text("2 of 3")


def test_an_edit_survives_a_reload_and_a_refusal_and_the_mail_arrives(visit, model, mails):
    propose(model, "Friday 🙂", "Second thoughts")
    page = visit()
    ask(page, "Tell ana@example.com that Friday works.")
    first, second = page.locator(".proposal").first, page.locator(".proposal").last
    first.get_by_role("radio", name="Edit").check()
    expect(page.locator(".answer")).not_to_contain_text("Waiting")
    first.get_by_label("Subject").fill("Friday at four")
    first.get_by_label("Subject").press("Enter")
    first.get_by_role("textbox", name="To", exact=True).fill("nobody at all")
    second.get_by_role("radio", name="Reject").check()

    page.reload()
    button(page, "Confirm").click()
    expect(page.locator(".approval [role=alert]")).to_be_visible()
    assert not mails
    expect(first.get_by_label("Subject")).to_have_value("Friday at four")
    first.get_by_role("textbox", name="To", exact=True).fill("ana@example.com\nbo@example.com")
    with page.expect_request(lambda request: request.method == "POST" and request.url.endswith("/runs")) as sent:
        button(page, "Confirm").click()
    expect(page.locator(".answer")).to_contain_text(re.compile("Sent “Friday at four”.*Not done, as you chose"))
    expect(page.locator(".approval")).to_have_count(0)
    [resume] = sent.value.post_data_json["command"]["resume"].values()
    to = ["ana@example.com", "bo@example.com"]
    assert resume["decisions"][0]["edited_action"]["args"] == {"to": to, "subject": "Friday at four", "body": BODY}
    [mail] = mails
    assert (mail["To"], mail["Subject"]) == (", ".join(to), "Friday at four")
    assert mail.get_content().splitlines() == BODY.splitlines()


def test_a_card_left_open_in_another_tab_cannot_approve_a_later_proposal(visit, model, mails):
    propose(model, "First")
    model.script(email_agent=[call("send_email", to="ana@example.com", subject="Later", body="Hi", finished=True)])
    page = visit()
    ask(page, "Write to ana@example.com.")
    page.get_by_role("radio", name="Reject").check()
    stale = visit(page.url.partition("/app")[2])
    expect(stale.locator(".proposal")).to_contain_text("First")
    page.get_by_label("What should be different?").fill("Shorter.")
    button(page, "Confirm").click()
    expect(page.locator(".proposal")).to_contain_text("Later")
    button(stale, "Confirm").click()
    expect(stale.locator(".proposal")).to_contain_text("Later")
    assert not mails
    for tab in (stale, page):
        button(tab, "Confirm").click()
        expect(tab.locator(".answer")).to_contain_text("Sent “Later”")
    assert len(mails) == 1


def test_an_event_is_moved_with_the_time_picker(visit, model):
    event = call("create_event", title="Review", start="2040-03-02T15:00", finished=True)
    model.script(supervisor=[handoff("assistant", "book", member="calendar_agent")], calendar_agent=[event])
    page = visit()
    ask(page, "Book a review.")
    page.get_by_role("radio", name="Edit").check()
    page.get_by_label("Start").fill("2040-03-02T15:30")
    button(page, "Confirm").click()
    expect(page.locator(".answer")).to_contain_text(re.compile("Booked: Review.*15:30.16:00"))


def test_hostile_text_stays_text(visit, model, site):
    propose(model, "<img src=x> [a](https://example.net)", body=HOSTILE)
    page = visit()
    ask(page, f"To ana@example.com: {HOSTILE}")
    expect(page.locator(".proposal pre")).to_have_text(HOSTILE)
    expect(page.locator(".proposal")).to_contain_text("<img src=x> [a](https://example.net)")
    expect(page.locator("#column a")).to_have_count(0)

    # The engine takes some of this out of a model's text, so the renderer is also given it whole.
    draw = "async text => document.querySelector('#live').append((await import('./markdown.js')).markdown(text))"
    page.evaluate(draw, HOSTILE + "> " * 5000 + "**[`_" * 5000)
    prose = page.locator("#live .prose")
    expect(prose).to_contain_text("![pixel](https://example.net/b.png) [run](javascript:window.hacked=1)")
    expect(prose).to_contain_text("bold and more *plain* <b> 2*3*4 snake_case_name safe")
    expect(prose.locator("a")).to_have_attribute("href", "https://example.com/a_(b)")
    expect(prose.locator("strong em").first).to_have_text("and")
    expect(prose.locator("td")).to_have_text(["A | B", "<i>1</i>"])
    expect(prose.locator("ol[start='3'] ul")).to_have_text("inner")
    expect(prose.locator("pre")).to_have_text("```\n<style>*{display:none}</style>")
    expect(page.locator(":is(#chat, #work, #threads) :is(img, script, style, iframe)")).to_have_count(0)
    assert page.evaluate("window.hacked") is None
    policy = httpx.get(f"{site.url}/app/").headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
    assert httpx.get(f"{site.url}/app/__init__.py").status_code == 404


def test_the_keyboard_is_enough_from_the_token_to_the_mail(visit, model, mails, site):
    def tab_to(target):
        target.wait_for()
        for _ in range(30):
            if target.evaluate("node => node === document.activeElement"):
                return
            page.keyboard.press("Tab")
        pytest.fail(f"Tab does not reach {target}")

    propose(model, "Friday")
    page = visit(token=None)
    page.keyboard.type("wrong\n")
    expect(page.get_by_role("dialog")).to_contain_text("refused")
    page.keyboard.type(f"{site.token}\n")
    expect(page.locator(".welcome")).to_be_visible()
    tab_to(button(page, "Skip to the message box"))
    page.keyboard.press("Enter")
    page.keyboard.type("Write to ana@example.com.\n")
    page.locator(".approval").wait_for()
    page.keyboard.press("Shift+Tab")
    expect(button(page, "Confirm")).to_be_focused()
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("ArrowRight")
    tab_to(page.get_by_label("Subject"))
    page.keyboard.type("Saturday")
    tab_to(button(page, "Confirm"))
    page.keyboard.press("Enter")
    expect(page.locator(".answer")).to_contain_text("Sent “Saturday”")
    assert len(mails) == 1
    assert site.token not in page.url


def test_a_phone_in_chinese_never_scrolls_sideways(visit, model):
    def sideways():
        panes = "[...document.querySelectorAll('html, #scroller, #work, #threads')]"
        return page.evaluate(f"{panes}.filter(pane => pane.scrollWidth > pane.clientWidth).map(pane => pane.id)")

    propose(model, "周五" + "x" * 200, body="y" * 500)
    page = visit(locale="zh-CN", viewport={"width": 340, "height": 700}, is_mobile=True, has_touch=True)
    box, text = page.get_by_label("消息"), "请写信告诉 ana@example.com 周五可以 " + "z" * 200
    box.fill(text)
    box.dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    expect(box).to_have_value(text)
    button(page, "发送").tap()
    expect(page.get_by_role("heading", name="等待你的批准")).to_be_visible()
    assert not sideways()
    page.get_by_role("radio", name="修改").tap()
    expect(page.get_by_label("主题")).to_be_visible()
    assert not sideways()
    for view, pane in {"团队": "#step", "会话": "#new"}.items():
        button(page, view).tap()
        expect(page.locator(pane)).to_be_visible()
        assert not sideways()


def test_a_run_can_be_stopped_and_its_thread_deleted(visit, model, gate):
    model.script(supervisor=[handoff("writing", "a", member="writer"), "Still here."], writer=[gate.hold("Late.")])
    asked_before = len(model.asked("writer"))
    page = visit()
    ask(page, "Write an epic.")
    while len(model.asked("writer")) == asked_before:
        expect(member(page, "writer")).to_have_attribute("data-state", "working")
    button(page, "Stop").click()
    expect(page.get_by_text("This ended before there was an answer.")).to_be_visible()
    expect(page.locator("#trouble")).to_be_empty()
    ask(page, "Are you there?")
    expect(page.locator(".answer")).to_contain_text("Still here.")

    address = page.url
    page.once("dialog", lambda dialog: dialog.accept())
    button(page, "Delete “Write an epic.”").click()
    expect(page.locator(".welcome")).to_be_visible()
    expect(page.get_by_role("link", name="Write an epic.")).to_have_count(0)
    page.goto(address)
    expect(page.locator("#trouble")).to_contain_text("no such thread")


def test_every_graph_is_drawn_and_a_description_offers_examples(visit, model, site):
    offer = {"graph_id": "supervisor", "name": "with_examples", "description": "Try one.\n- Say hello"}
    httpx.post(f"{site.url}/assistants", json=offer, headers={"Authorization": f"Bearer {site.token}"})
    page = visit()
    page.get_by_label("Whom to ask").select_option(label="Report")
    expect(page.locator(".member")).to_have_text(["Report", "Research expert", "Writer", "Editor"])
    page.get_by_label("Whom to ask").select_option(label="Swarm")
    teams = page.get_by_role("list", name="peers").locator("> li > .member")
    expect(teams).to_have_text(["Assistant", "Research math", "Weather", "Writing"])
    expect(page.locator(".member")).to_have_count(14)
    model.script(supervisor=["Hello!"])
    page.get_by_label("Whom to ask").select_option(label="With examples")
    button(page, "Say hello").click()
    expect(page.locator(".answer")).to_contain_text("Hello!")


def test_summarised_messages_are_loaded_from_the_history(visit, model, site):
    model.script(supervisor=["Noted.", "Noted again."], summary=["They chatted."])
    old = [{"type": kind, "content": f"{kind} {turn}"} for turn in range(20) for kind in ("human", "ai")]
    with httpx.Client(base_url=site.url, headers={"Authorization": f"Bearer {site.token}"}, timeout=60) as client:
        thread = client.post("/threads", json={}).json()["thread_id"]
        for messages in (old[:-1], [{"type": "human", "content": "One more"}]):
            run = {"assistant_id": "supervisor", "input": {"messages": messages}}
            client.post(f"/threads/{thread}/runs/wait", json=run)
    page = visit(f"/#{thread}")
    expect(page.locator(".asked")).to_have_count(11)
    button(page, "Show earlier messages").click()
    expect(page.locator(".asked")).to_have_count(21)
    expect(page.locator(".asked").first).to_contain_text("human 0")
    expect(button(page, "Show earlier messages")).to_have_count(0)
