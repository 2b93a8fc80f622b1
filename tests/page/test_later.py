import pytest
from langgraph_sdk import get_sync_client
from playwright.sync_api import expect

from staffroom.later import entries, store, waiting
from staffroom.later.waiting import Item
from staffroom.watch import rules
from staffroom.watch.rules import Rule
from tests.later.conftest import add, waits
from tests.page.steps import PHONE, ask, button
from tests.servers.deepseek import call, handoff


@pytest.fixture(autouse=True)
def shared_home(home, site, monkeypatch):
    monkeypatch.setenv("STAFFROOM_HOME", str(site.home))
    yield
    with store.transaction() as run:
        run("DELETE FROM entries"), run("DELETE FROM waiting")
        store.keep_note(run, "watch-rules", [])


def row(page, text):
    return page.locator("#later > div > ul > li", has_text=text)


def test_a_routine_waits_across_threads_and_is_then_changed_paused_and_cancelled(visit, model):
    routine = call("set_routine", request="Give me my agenda", at="07:30", every="working day", finished=True)
    model.script(supervisor=[handoff("reminder_agent", "a"), "Hello."], reminder_agent=[routine])
    page = visit()
    ask(page, "Every working day at 7:30, give me my agenda")
    expect(page.locator("#approval")).to_contain_text("Next times")
    page.locator("#new").click()
    expect(page.locator("#approval")).to_be_empty()
    ask(page, "Hi")
    expect(page.locator("#messages")).to_contain_text("Hello.")
    page.locator("#bell").click()
    row(page, "New routine").get_by_role("link", name="Review").click()
    page.locator("#approval .primary").click()
    expect(page.locator("#messages")).to_contain_text("Done:")

    page.locator("#bell").click()
    button(page, "Change").click()
    page.get_by_label("Next time").fill("2040-01-02T08:15")
    page.get_by_label("Repeats").select_option("week")
    button(page, "Save").click()
    expect(row(page, "Give me my agenda")).to_contain_text("every week on Monday at 08:15")
    button(page, "Pause").click()
    expect(row(page, "Give me my agenda")).to_contain_text("paused")
    button(page, "Cancel it").click()
    expect(row(page, "Give me my agenda")).to_have_count(0)
    button(page, "Undo").click()
    expect(row(page, "Give me my agenda")).to_contain_text("next on Monday 2 January 2040")


def test_on_a_phone_in_chinese_text_stays_text_and_a_reminder_is_put_off(visit):
    add("reminder", "交房租", "2040-01-01")
    with store.transaction() as run:
        waiting.post(
            run, Item("a", "reminder", "<img src=x> **打电话**", late=True, push_fault="推送失败。"), push=False
        )
    page = visit(locale="zh-CN", **PHONE)
    page.locator("#bell").click()
    expect(row(page, "<img src=x> **打电话**")).to_contain_text("已延误")
    expect(row(page, "打电话")).to_contain_text("推送失败。")
    assert page.evaluate("[document.body, later].every((node) => node.scrollWidth <= node.clientWidth)")
    button(page, "一小时后再提醒").click()
    expect(button(page, "一小时后再提醒")).to_have_count(0)
    with store.transaction() as run:
        assert len(entries.in_state(run, "active")) == 2
    assert waits() == []

    button(row(page, "交房租"), "修改").click()
    page.get_by_label("下次时间").fill("2020-01-01T09:00")
    button(page, "保存").click()
    expect(page.locator("#later > header")).to_contain_text("该时间已过")


def test_mail_rules_are_changed_removed_and_added_in_chinese(visit):
    with store.transaction() as run:
        rules.keep(run, Rule("<b>商店</b>", "shop.example", move_to="trash", id="m1"))
    page = visit(locale="zh-CN", **PHONE)
    page.locator("#bell").click()
    button(row(page, "<b>商店</b>"), "修改").click()
    page.get_by_label("发件人：").fill("")
    button(page, "保存").click()
    expect(page.locator("#later > header")).to_contain_text("模型可能误判")
    assert page.evaluate("later.scrollWidth <= later.clientWidth")
    page.get_by_label("移到文件夹").fill("购物")
    page.get_by_label("标为已读").check()
    button(page, "保存").click()
    expect(row(page, "商店")).to_contain_text("移到“购物”，标为已读")
    button(row(page, "商店"), "删除").click()
    expect(row(page, "商店")).to_have_count(0)
    button(page, "撤销").click()
    expect(row(page, "商店")).to_have_count(1)
    button(page, "添加规则").click()
    page.get_by_label("发件人：").fill("Dana <dana+x@example.com>")
    page.get_by_label("归为").select_option("answer")
    button(page, "保存").click()
    expect(row(page, "dana@example.com")).to_contain_text("归为需要回复")
    with store.transaction() as run:
        new, old = rules.read(run)
    assert new == Rule("", "dana@example.com", sort="answer", id=new.id)
    assert old == Rule("<b>商店</b>", move_to="购物", mark_read=True, id=old.id)


def test_the_graph_that_sorts_mail_is_not_offered_even_after_its_thread_was_open(visit, site):
    with get_sync_client(url=site.url, api_key=None, headers={"Authorization": f"Bearer {site.token}"}) as client:
        thread = client.threads.create(graph_id="inbox_watch")["thread_id"]
        client.runs.wait(thread, "inbox_watch", input={"messages": [{"role": "user", "content": "Sort."}]})
    page = visit(f"#{thread}")
    chosen = page.locator("#assistant :checked")
    expect(chosen).to_contain_text("Inbox")
    page.locator("#new").click()
    expect(chosen).to_have_text("Supervisor")
    expect(page.locator("#assistant option:not([hidden])", has_text="Inbox")).to_have_count(0)
