"""Meetings with other people, from `supervisor`. The people are made up."""

import asyncio
import re
from datetime import UTC, datetime
from email.message import EmailMessage

import pytest
from langgraph.store.memory import InMemoryStore

from graphs import supervisor
from staffroom import settings
from staffroom.desk import Desk
from staffroom.services import mail
from tests.calendar.samples import attached, calendar, event, starts
from tests.servers.deepseek import call, handoff, text_of
from tests.talk import Talk, decide, edit

RAJ = ["ORGANIZER:mailto:me@example.com", "ATTENDEE;CN=Raj Patel:mailto:raj@example.com"]
ANN = "ATTENDEE;CN=Ann Lee:mailto:ann@example.com"
FRIDAY = handoff("calendar_agent", "cal", day="2027-03-05")


@pytest.fixture(autouse=True)
def week(home, smtp, tmp_path, monkeypatch):
    monkeypatch.setattr(Desk, "now", lambda self: datetime(2027, 2, 22, 1, tzinfo=UTC).astimezone(self.zone))
    put(meeting("Review", 10, *RAJ, ANN), meeting("Budget", 14, *RAJ))
    (tmp_path / "raj.eml").write_text(
        "From: Raj Patel <raj@example.com>\nTo: me@example.com\nSubject: Trip\n"
        "Date: Mon, 22 Feb 2027 08:00:00 +0800\n\nI'm away Monday to Wednesday next week.\n"
    )
    mail.import_file(tmp_path / "raj.eml")


def meeting(title, hour, *lines):
    return event(title, f"20270305T{hour}0000", f"20270305T{hour + 1}0000", *lines)


def put(*events):
    (settings.folder("calendar") / "week.ics").write_text(calendar(*events))


def booked(*span):
    return asyncio.run(starts(*span))


def on(title, tool, **args):
    return lambda request: call(tool, id=ids(title, request)[0], finished=True, **args)


def ids(title, request):
    return re.findall(rf'"id":"([\w-]+)","title":"{title}', text_of(request))


def together(*replies):
    return lambda request: [reply(request) for reply in replies]


def edited(talk, place, **changes):
    card = talk.pause["action_requests"][place]
    return edit(card["name"], card["args"] | changes)


def book_the_best(request):
    start = re.search(r'"best":\[\{"start":"([^"]+)"', text_of(request))[1]
    return call("create_event", title="Catch-up", start=start, attendees=["Raj"], picked=True, finished=True)


@pytest.mark.parametrize(
    ("words", "unknown"), [("Find a time with Raj next week and book it", "unknown"), ("下周和 Raj 约个时间", "未知")]
)
def test_finding_a_time_and_booking_it_takes_two_calls(model, talk, smtp, words, unknown):
    plan = handoff("calendar_agent", "cal", day="2027-03-01", days=7, meet="Raj")
    model.script(supervisor=[plan], calendar_agent=[book_the_best])
    answer = talk.say(words)
    assert "away Monday to Wednesday" in text_of(model.requests[1]) and "away Monday" in answer and unknown in answer
    talk.resume("yes")
    assert booked()[0] == "03-04T10:00" and len(smtp.received) == 1 and len(model.requests) == 2


def test_offering_times_takes_one_call(model, talk):
    model.script(supervisor=[handoff("calendar_agent", "cal", day="2027-03-01", days=7, meet="Raj", data_only=True)])
    answer = talk.say("When can I meet Raj next week?")
    assert len(re.findall(r"(?m)^- (?:Thursday|Friday)", answer)) == 3 == answer.count("\n- ")


def test_a_remembered_link_is_the_usual_one(model):
    talk = Talk(supervisor.team, InMemoryStore())
    link = "https://meet.example/mei"
    booking = call("create_event", title="Call", start="2027-03-04T10:00", video="usual", finished=True)
    model.script(
        supervisor=[call("remember", key="zoom link", value=link, finished=True), handoff("calendar_agent", "cal")],
        calendar_agent=[booking],
    )
    talk.say(f"Remember my Zoom link: {link}")
    assert link in talk.say("Book a video call on Thursday next week at ten")


def arrives(tmp_path, method, *events):
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = "Raj Patel <raj@example.com>", "me@example.com", "Plans"
    message["Date"] = "Mon, 22 Feb 2027 08:30:00 +0800"
    message.set_content("See attached.")
    message.add_attachment(calendar(f"METHOD:{method}", *events), subtype="calendar", filename="plans.ics")
    (tmp_path / "plans.eml").write_bytes(bytes(message))
    mail.import_file(tmp_path / "plans.eml")


def test_both_legs_of_a_ticket_are_read_with_their_times_and_added(model, talk, tmp_path):
    legs = [event(f"Flight {day}", f";TZID=Asia/Tokyo:2027030{day}T090000", "") for day in (1, 3)]
    arrives(tmp_path, "PUBLISH", *legs)

    def add(request):
        assert "2027-03-03T08:00:00+08:00" in text_of(request)
        mail_id = re.search(r'"id":"([\w-]+)"', text_of(request))[1]
        return call("respond_to_invitation", mail_id=mail_id, response="accept", finished=True)

    find = handoff("email_agent", "mail", query="Plans", data_only=True, hide=True)
    model.script(supervisor=[[find, handoff("calendar_agent", "cal", after=["mail"])]], calendar_agent=[add])
    talk.say("Put my flights in the calendar")
    talk.resume("yes")
    assert booked()[:2] == ["03-01T08:00", "03-03T08:00"]


def test_taking_the_time_that_a_guest_proposed_takes_two_calls(model, talk, smtp, tmp_path):
    arrives(tmp_path, "COUNTER", meeting("Budget", 16, *RAJ))

    def take(request):
        mail_id = re.search(r'"mail_id":"([\w-]+)"', text_of(request))[1]
        return call("respond_to_invitation", mail_id=mail_id, response="accept", finished=True)

    model.script(supervisor=[handoff("calendar_agent", "cal", query="budget", replies=True)], calendar_agent=[take])
    assert re.search("同意改期.*16:00.*原时间.*14:00", talk.say("预算会就按 Raj 建议的时间改"), re.DOTALL)
    talk.resume("好")
    assert booked() == ["03-05T10:00", "03-05T16:00"] and len(smtp.received) == 1


def test_a_notice_that_could_not_be_mailed_is_offered_again_and_sent_in_a_later_turn(model, talk, smtp):
    smtp.fault = "reject_data"
    model.script(supervisor=[FRIDAY], calendar_agent=[on("Budget", "delete_event", message="I am ill.")])
    talk.say("Cancel the budget meeting, I'm ill")
    assert "Partly done" in talk.resume("yes")
    assert [card["name"] for card in talk.pause["action_requests"]] == ["send_event_notices"]
    talk.resume("no")
    smtp.fault = ""
    model.script(supervisor=[FRIDAY], calendar_agent=[call("send_event_notices", finished=True)])
    talk.say("Send that notice now")
    assert "**Done:** Mailed Raj Patel." in talk.resume("yes")
    assert ["I am ill." in each.get_body("plain").get_content() for each in smtp.received] == [True]


def test_one_bounced_guest_does_not_drop_the_mail_that_follows(model, talk, smtp):
    smtp.refuse = {"ann@example.com"}
    model.script(
        supervisor=[[FRIDAY, handoff("email_agent", "mail", after=["cal"])]],
        calendar_agent=[on("Review", "update_event", start="2027-03-05T16:00")],
        email_agent=[call("send_email", to="Raj", subject="Slides", body="Bring them at four.", finished=True)],
    )
    talk.say("Move the review to four and ask Raj for the slides")
    assert "Not mailed: Ann Lee" in talk.resume("yes")
    assert [each["Subject"] for each in smtp.received] == ["Updated invitation: Review", "Slides"]


def test_an_edit_does_not_hold_back_an_unrelated_cancellation(model, talk):
    both = together(on("Review", "update_event", start="2027-03-05T16:00"), on("Budget", "delete_event"))
    model.script(supervisor=[FRIDAY], calendar_agent=[both])
    talk.say("Move the review and cancel the budget meeting")
    talk.resume(decide(edited(talk, 0, start="2027-03-05T17:00"), "approve"))
    assert booked() == ["03-05T17:00"] and talk.pause is None


def test_an_edit_is_shown_again_if_the_event_changed_meanwhile(model, talk):
    model.script(supervisor=[FRIDAY], calendar_agent=[on("Review", "update_event", start="2027-03-05T16:00")])
    talk.say("Move the review")
    put(meeting("Review", 10, *RAJ, "LOCATION:Elsewhere"))
    talk.resume(decide(edited(talk, 0, start="2027-03-05T17:00")))
    assert booked() == ["03-05T10:00"] and "Elsewhere" in talk.pause["action_requests"][0]["description"]
    talk.resume("yes")
    assert booked() == ["03-05T17:00"]


def test_an_edit_is_shown_again_if_it_clashes_with_another_card(model, talk):
    moves = [
        on(title, "update_event", start=f"2027-03-05T{hour}:00") for title, hour in (("Review", 12), ("Budget", 16))
    ]
    model.script(supervisor=[FRIDAY], calendar_agent=[together(*moves)])
    talk.say("Move both")
    talk.resume(decide(edited(talk, 0, start="2027-03-05T16:30"), "approve"))
    assert "03-05T10:00" in booked() and "Clashes" in talk.pause["action_requests"][0]["description"]


@pytest.mark.parametrize("second", [{"location": "Room 4"}, {"alarm": 10}, {"invite": ["ann@example.com"]}])
def test_two_changes_to_one_event_go_through_in_one_approval(model, talk, second):
    both = together(on("Budget", "update_event", start="2027-03-05T16:00"), on("Budget", "update_event", **second))
    model.script(supervisor=[FRIDAY], calendar_agent=[both])
    talk.say("Move the budget meeting and change it")
    assert talk.resume("yes").count("**Done:**") == 2 and booked() == ["03-05T10:00", "03-05T16:00"]


def test_cancelling_the_next_meeting_with_someone_takes_two_calls(model, talk):
    model.script(supervisor=[handoff("calendar_agent", "cal", guest="Raj")], calendar_agent=[on("", "delete_event")])
    talk.say("Cancel my next meeting with Raj")
    talk.resume("yes")
    assert booked() == ["03-05T14:00"] and len(model.requests) == 2


def test_cancelling_all_future_reviews_takes_two_calls_and_keeps_the_past(model, talk):
    put(event("Review", "20270212T100000", "20270212T110000", "RRULE:FREQ=WEEKLY", *RAJ))
    plan = handoff("calendar_agent", "cal", query="reviews")
    model.script(supervisor=[plan], calendar_agent=[on("Review", "delete_event", later=True)])
    talk.say("Cancel all future reviews")
    talk.resume("yes")
    assert booked("2027-01-01", "2028-01-01") == ["02-12T10:00", "02-19T10:00"] and len(model.requests) == 2


def test_a_clash_at_a_time_that_the_user_fixed_takes_two_calls(model, talk):
    model.script(supervisor=[FRIDAY], calendar_agent=[on("Review", "update_event", start="2027-03-05T14:00")])
    assert "Clashes with Budget" in talk.say("Move the review to two") and len(model.requests) == 2


def test_a_sick_days_five_cancellations_give_the_reason_and_five_short_lines(model, talk, smtp):
    put(*(meeting(f"Meeting {hour}", hour, *RAJ, ANN) for hour in range(10, 15)))
    cancel = [on(f"Meeting {hour}", "delete_event", message="I am ill today.") for hour in range(10, 15)]
    model.script(supervisor=[FRIDAY], calendar_agent=[together(*cancel)])
    talk.say("I'm ill. Cancel Friday and tell them why")
    lines = talk.resume("yes").splitlines()
    assert len(lines) == 5 and max(map(len, lines)) <= 110 and len(model.requests) == 2
    assert sum("I am ill today." in each.get_body("plain").get_content() for each in smtp.received) == 5


def test_a_guest_who_is_removed_after_a_move_never_hears_the_new_time(model, talk, smtp):
    move, remove = (
        on("Review", "update_event", **args) for args in ({"start": "2027-03-05T16:00"}, {"uninvite": ["Ann"]})
    )
    model.script(supervisor=[FRIDAY], calendar_agent=[together(move, remove)])
    talk.say("Move the review to four, and take Ann off it")
    talk.resume("yes")
    (told,) = (each for each in smtp.received if "ann@" in each["To"])
    assert told["Subject"] == "Cancelled: Review" and "T10" in attached(told) and "T16" not in attached(told)
    assert "T16" in attached(smtp.received[-1]) and booked() == ["03-05T14:00", "03-05T16:00"]
