import json
import re
from email.message import EmailMessage

import pytest
from playwright.sync_api import expect

from tests.page.steps import BODY, PHONE, ask, button, choose, event, place_of, propose, propose_event
from tests.servers.deepseek import call, handoff, text_of
from tests.terminal.terminal import piped

INVITATION = """\
BEGIN:VCALENDAR
VERSION:2.0
PRODID:test
METHOD:REQUEST
BEGIN:VEVENT
UID:offsite@example.com
DTSTAMP:20300101T000000Z
DTSTART:20410502T020000Z
DTEND:20410502T030000Z
SUMMARY:Offsite
ORGANIZER:mailto:ana@example.com
ATTENDEE;RSVP=TRUE:mailto:me@example.com
END:VEVENT
END:VCALENDAR
"""


def confirmed(page):
    """Presses Confirm, and gives the arguments of the first card as they were sent."""
    with page.expect_request(lambda request: request.method == "POST" and request.url.endswith("/runs")) as sent:
        button(page, "Confirm").click()
    [resume] = sent.value.post_data_json["command"]["resume"].values()
    return resume["decisions"][0]["edited_action"]["args"]


def last_id(api, page):
    values = api.get(f"/threads/{page.url[-36:]}/state").json()["values"]
    return next(iter(values["messages"][-1]["response_metadata"]["staffroom"]["refs"]))


def booked(page, model, api, *given, **args):
    propose_event(model, event(*given, **args))
    ask(page, "Book it with ana@example.com.")
    button(page, "Confirm").click()
    expect(page.locator(".answer")).to_contain_text("Booked")
    return last_id(api, page)


def expect_fault(field, text):
    expect(field).to_be_focused()
    expect(field).to_have_accessible_description(re.compile(text))
    expect(field.page.locator(".approval [role=alert]")).to_be_in_viewport()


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
    expect(page.locator(".answer")).to_contain_text(
        re.compile("Sent “Friday at four”.*Not done.*as you chose", re.DOTALL)
    )
    expect(page.locator(".approval")).to_have_count(0)
    [resume] = sent.value.post_data_json["command"]["resume"].values()
    to = ["ana@example.com", "bo@example.com"]
    assert resume["decisions"][0]["edited_action"]["args"] == {"to": to, "subject": "Friday at four", "body": BODY}
    [mail] = mails
    assert (mail["To"], mail["Subject"]) == (", ".join(to), "Friday at four")
    assert mail.get_content().splitlines() == BODY.splitlines()


def test_a_typed_yes_does_what_the_cards_show(visit, model, mails):
    propose(model, "First", "Second")
    page = visit()
    ask(page, "Write twice to ana@example.com.")
    first, second = page.locator(".proposal").first, page.locator(".proposal").last
    choose(first, "Edit")
    first.get_by_label("Subject").fill("Mine")
    choose(second, "Reject")
    ask(page, "ok, send it")
    question = page.get_by_role("dialog")
    expect(question).to_contain_text("1 to go ahead as edited · 1 to reject")
    page.keyboard.press("Enter")
    expect(question).to_be_hidden()
    expect(page.locator("#message")).to_have_value("ok, send it")
    assert not mails
    ask(page, "好的")
    button(question, "Confirm").click()
    expect(page.locator(".answer")).to_contain_text("Sent “Mine”")
    expect(page.locator("#message")).to_be_empty()
    expect(page.locator("#unused")).to_be_empty()
    assert [mail["Subject"] for mail in mails] == ["Mine"]


def test_another_message_asks_before_it_drops_an_edit(visit, model, mails):
    propose(model, "First")
    model.script(supervisor=["Lima."])
    page = visit()
    ask(page, "Write to ana@example.com.")
    choose(page, "Edit")
    page.get_by_label("Body").fill("My own words")
    ask(page, "What is the capital of Peru?")
    button(page, "Back").click()
    expect(page.get_by_label("Body")).to_have_value("My own words")
    button(page, "Send").click()
    button(page, "Drop them and send").click()
    expect(page.locator(".answer").last).to_contain_text("Lima.")
    expect(page.locator("#unused")).to_be_empty()
    assert not mails


def test_a_mail_that_could_not_be_sent_stays_to_try_again(visit, model, mails, site):
    propose(model, "First")
    page = visit()
    ask(page, "Write to ana@example.com.")
    choose(page, "Edit")
    page.get_by_label("Body").fill("My own words")
    site.postbox.fault = "reject_data"
    button(page, "Confirm").click()
    expect(page.locator(".approval [role=alert]")).to_contain_text("Looks like spam")
    expect(page.locator(".approval [role=alert]")).to_be_focused()
    expect(page.locator(".proposal pre")).to_have_text("My own words")
    site.postbox.fault = ""
    button(page, "Confirm").click()
    expect(page.locator(".answer")).to_contain_text("Sent “First”")
    assert [mail.get_content().strip() for mail in mails] == ["My own words"]


def test_a_mistake_is_pointed_out_at_its_field_on_a_phone(visit, model, mails):
    propose_event(model, *(event(f"Talk {day}", f"2040-04-0{day}T15:00") for day in (1, 2, 3)))
    page = visit(**PHONE)
    ask(page, "Book three talks.")
    first, last = page.locator(".proposal").first, page.locator(".proposal").last
    for card in (first, last):
        choose(card, "Edit")
    last.get_by_label("Location").fill("Room 2")
    for label, wrong, right, why in [
        ("Title", "  ", "Talk", "cannot be empty"),
        ("End", "2040-04-01T14:00", "2040-04-01T17:00", "after the start"),
        ("Attendees", "not@an@address", "", "not@an@address"),
    ]:
        field = first.get_by_label(label, exact=True)
        field.fill(wrong)
        button(page, "Confirm").tap()
        expect_fault(field, why)
        field.fill(right)
        expect(page.locator(".approval [role=alert]")).to_have_count(0)


def test_the_end_moves_with_the_start_and_a_new_guest_is_mailed(visit, model, mails):
    propose_event(model, event("Review", "2040-03-02T15:00", end="2040-03-02T15:45"))
    page = visit()
    ask(page, "Book a review.")
    choose(page, "Edit")
    page.get_by_label("Start").fill("2040-03-01T15:30")
    expect(page.get_by_label("End", exact=True)).to_have_value("2040-03-01T16:15")
    page.get_by_label("Attendees").fill("ana@example.com")
    expect(page.get_by_label("Notify by mail")).to_be_checked()
    button(page, "Confirm").click()
    expect(page.locator(".answer")).to_contain_text(re.compile("Review.*1 March.*15:30.16:15"))
    assert [mail["To"] for mail in mails] == ["ana@example.com"]


def test_an_all_day_event_shows_its_last_day(visit, model):
    propose_event(model, event("Leave", "2040-06-04", end="2040-06-06"))
    page = visit()
    ask(page, "Book my leave.")
    choose(page, "Edit")
    expect(page.get_by_label("Last day")).to_have_value("2040-06-05")
    page.get_by_label("Start").fill("2040-06-11")
    expect(page.get_by_label("Last day")).to_have_value("2040-06-12")
    button(page, "Confirm").click()
    expect(page.locator(".answer")).to_contain_text(re.compile("Leave.*11 June.*12 June"))


@pytest.mark.parametrize(
    ("start", "earlier", "label", "booked"),
    [
        ("2040-07-04T15:00", "2040-07-04T14:00", "End", "14:00–16:00"),
        ("2040-07-11", "2040-07-09", "Last day", "9 July.*11 July"),
    ],
)
def test_an_end_that_is_put_back_is_booked(visit, model, start, earlier, label, booked):
    propose_event(model, event("Workshop", start))
    page = visit()
    ask(page, "Book a workshop.")
    choose(page, "Edit")
    end = page.get_by_label(label, exact=True)
    before = end.input_value()
    page.get_by_label("Start").fill(earlier)
    end.fill(before)
    button(page, "Confirm").click()
    expect(page.locator(".answer")).to_contain_text(re.compile(f"Booked.*{booked}"))


@pytest.fixture
def in_los_angeles(api):
    fact = {"namespace": ["staffroom", "memory"], "key": "timezone"}
    api.put("/store/items", json=fact | {"value": {"format": 1, "value": "America/Los_Angeles"}}).raise_for_status()
    yield
    api.request("DELETE", "/store/items", json=fact).raise_for_status()


def test_a_picker_names_the_users_zone_and_keeps_the_hour_across_a_clock_change(visit, model, in_los_angeles):
    propose_event(model, event("Dentist", "2040-03-09T09:00"))
    page = visit(timezone_id="Europe/Berlin")
    ask(page, "Book the dentist.")
    choose(page, "Edit")
    start = page.get_by_label("Start")
    expect(start).to_have_value("2040-03-09T09:00")
    expect(start).to_have_accessible_description("America/Los_Angeles")
    start.fill("2040-03-16T09:00")
    button(page, "Confirm").click()
    expect(page.locator(".answer")).to_contain_text(re.compile("Dentist.*16 March.*09:00.10:00"))


def test_a_second_tab_follows_the_thread_and_keeps_its_unused_edit(visit, model, mails):
    propose(model, "First")
    page = visit()
    ask(page, "Write to ana@example.com.")
    page.locator(".proposal").wait_for()
    other = visit(place_of(page))
    choose(other, "Edit")
    other.get_by_label("Body").fill("Typed in the other tab")
    button(page, "Confirm").click()
    for _ in range(2):
        expect(other.locator(".answer")).to_contain_text("Sent “First”")
        expect(other.locator(".approval")).to_have_count(0)
        expect(other.locator("#unused")).to_contain_text(re.compile("were not used.*Typed in the other tab"))
        other.reload()
    button(other, "Dismiss").click()
    expect(other.locator("#unused")).to_be_empty()
    assert len(mails) == 1


@pytest.mark.parametrize("approve", [lambda tab: button(tab, "Confirm").click(), lambda tab: ask(tab, "yes")])
def test_a_tab_that_is_behind_cannot_approve_a_later_proposal(visit, model, mails, approve):
    propose(model, "First")
    model.script(email_agent=[call("send_email", to="ana@example.com", subject="Later", body="Hi", finished=True)])
    page = visit()
    ask(page, "Write to ana@example.com.")
    choose(page, "Reject")
    behind = visit(place_of(page))
    expect(behind.locator(".proposal")).to_contain_text("First")
    behind.evaluate("Object.defineProperty(document, 'hidden', {value: true})")
    page.get_by_label("What should be different?").fill("Shorter.")
    button(page, "Confirm").click()
    expect(page.locator(".proposal")).to_contain_text("Later")
    assert "Shorter." in text_of(model.requests[-1])
    approve(behind)
    expect(behind.locator(".proposal")).to_contain_text("Later")
    expect(behind.locator("#trouble")).to_contain_text("nothing was sent")
    assert not mails
    approve(behind)
    expect(page.locator(".answer").last).to_contain_text("Sent “Later”")
    assert len(mails) == 1


def test_editing_a_change_or_a_cancellation_shows_its_facts_and_no_ids(visit, model, api, mails):
    page = visit()
    id = booked(page, model, api, "Lunch", "2040-05-04T12:00", attendees=["ana@example.com"])
    propose_event(model, call("update_event", id=id, location="Cafe", finished=True))
    ask(page, "At the cafe.")
    choose(page, "Edit")
    page.get_by_text("More fields").click()
    expect(page.get_by_label("Start")).to_have_accessible_description("Asia/Shanghai")
    assert not {"Id", "Clear", "Zone", "Picked"} & set(page.locator(".field label").all_inner_texts())
    propose_event(model, call("delete_event", id=id, finished=True))
    ask(page, "Cancel it instead.")
    expect(page.locator(".proposal")).to_contain_text("Cancel: Lunch")
    choose(page, "Edit")
    labels = ["The whole series", "Notify by mail", "This and all later ones", "Note in the mail"]
    expect(page.locator(".field label")).to_have_text(labels)
    expect(page.locator(".proposal")).to_contain_text(re.compile("4 May.*ana@example.com", re.S), use_inner_text=True)


def test_forms_about_a_mail_offer_no_ids_and_the_heading_follows_the_response(
    visit, model, mails, site, tmp_path, monkeypatch
):
    mail = EmailMessage()
    mail["From"], mail["To"], mail["Subject"] = "ana@example.com", "me@example.com", "Offsite"
    mail.set_content("Please come.")
    mail.add_attachment(INVITATION, subtype="calendar", filename="invite.ics")
    (tmp_path / "a.eml").write_bytes(bytes(mail))
    monkeypatch.setenv("STAFFROOM_HOME", str(site.home))
    assert piped("import", str(tmp_path / "a.eml")).returncode == 0
    id = json.loads(piped("tool", "search_email", '{"query": "Please come"}').stdout)["emails"][0]["id"]

    model.script(
        supervisor=[handoff("assistant", "mail", member="email_agent")],
        email_agent=[call("send_email", to="bo@example.com", forward=id, body="See this.", finished=True)],
    )
    page = visit()
    ask(page, "Forward it to bo@example.com.")
    choose(page, "Edit")
    labels = ["To", "Subject", "Body", "Cc", "Bcc", "Attachments", "invite.ics", "From"]
    expect(page.locator(".field label")).to_have_text(labels)
    page.get_by_label("invite.ics").uncheck()
    assert confirmed(page)["attachments"] == []
    expect(page.locator(".answer")).to_contain_text("Sent")

    propose_event(model, call("respond_to_invitation", mail_id=id, response="accept", finished=True))
    ask(page, "Accept it.")
    choose(page, "Edit")
    labels = ["Response", "Notify by mail", "The whole series", "Note in the mail", "Propose another start"]
    expect(page.locator(".field label")).to_have_text([*labels, "Answer from"])
    page.get_by_label("Response").select_option(label="Decline")
    expect(page.locator(".proposal strong").first).to_have_text("Decline: Offsite")
    expect(page.get_by_text("Before your edit")).to_be_visible()
