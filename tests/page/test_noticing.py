"""What a person must not miss around the cards."""

from playwright.sync_api import expect

from tests.page.steps import PHONE, ask, button, choose, event, propose, propose_event


def test_cards_are_shown_from_the_first_and_receipts_are_not_pushed_away(visit, model, mails, site):
    talks = (event(f"Talk {day}", f"2042-04-0{day}T15:00", attendees=["ana@example.com"]) for day in (1, 2, 3))
    propose_event(model, *talks)
    page = visit(**PHONE)
    ask(page, "Book three talks with ana@example.com.")
    expect(page.get_by_text("New event: Talk 1")).to_be_in_viewport()
    site.postbox.fault = "reject_data"
    button(page, "Confirm").tap()
    expect(page.locator(".proposal").first).to_contain_text("Send notices")
    expect(page.get_by_text("Partly done").last).to_be_in_viewport()
    expect(page.locator(".approval header")).to_be_in_viewport()


def test_approving_after_an_edit_says_that_the_edit_is_left_out(visit, model):
    propose(model, "First")
    page = visit()
    ask(page, "Write to ana@example.com.")
    caution = page.get_by_text("without your changes")
    choose(page, "Edit")
    page.get_by_label("Body").fill("My own words")
    choose(page, "Approve")
    expect(caution).to_be_visible()
    choose(page, "Edit")
    expect(caution).to_have_count(0)
    expect(page.get_by_label("Body")).to_have_value("My own words")


def test_an_emptied_field_is_pointed_out_among_other_edits(visit, model):
    propose(model, "First")
    page = visit(locale="zh-CN", **PHONE)
    ask(page, "请给 ana@example.com 写一封邮件。")
    choose(page, "修改")
    page.get_by_label("正文").fill("我自己写的")
    to = page.get_by_role("textbox", name="收件人", exact=True)
    to.fill("")
    button(page, "确认").tap()
    expect(to).to_have_accessible_description("这封邮件没有收件人。请填写“收件人”。")
    expect(to).to_be_focused()
