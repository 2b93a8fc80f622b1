"""Finding a time with other people. The people and their mails are made up."""

from datetime import date, timedelta
from email.message import EmailMessage

import pytest

from staffroom.desk import Desk, at
from staffroom.services import mail
from staffroom.services.calendar import remarks
from staffroom.services.calendar.correspondence import Written
from tests.calendar.samples import ME, PEOPLE, calendar, ids, review
from tools import guesses
from tools.calendar import find_free_slots, look_at_days
from tools.calendar_changes import create_event, update_event

WEEK = {"day": "2027-03-01", "days": 7, "minutes": 60}
MONDAY = date(2027, 2, 22)


@pytest.fixture
def writes(tmp_path):
    def writes(body, subject="Plans", sender="Raj Patel <raj@example.org>"):
        message = EmailMessage()
        message["From"], message["To"], message["Subject"] = sender, ME, subject
        message["Date"] = "Mon, 22 Feb 2027 08:00:00 +0800"
        message["Auto-Submitted"] = "auto-replied" if "自动" in subject else "no"
        message.set_content(body)
        (tmp_path / "mail.eml").write_bytes(bytes(message))
        mail.import_file(tmp_path / "mail.eml")

    return writes


def begins(spans):
    return [each["start"][8:16] for each in spans]


@pytest.mark.parametrize(
    ("text", "days"),
    [
        ("I'm away on Tuesday 2 March.", [2]),
        ("I am out of the office from 2 March to 4 March.", [2, 3, 4]),
        ("On holiday March 2-4, sorry.", [2, 3, 4]),
        ("I'm travelling 2–4 March.", [2, 3, 4]),
        ("I'm travelling from Tuesday 2 March until Thursday 4 March.", [2, 3, 4]),
        ("I'm on leave between the 2nd and the 4th of March.", [2, 3, 4]),
        ("I'm off Mon-Wed next week.", [1, 2, 3]),
        ("I'm away all next week.", [1, 2, 3, 4, 5, 6, 7]),
        ("Next week I'm away on Monday and Thursday.", [1, 4]),
        ("I am away until March 3rd.", [1, 2, 3]),
        ("I am on vacation. I will be back on Wednesday, March 3.", [1, 2]),
        ("I can't do next Tuesday.", [2]),
        ("I'm away 2027-03-02 to 2027-03-03.", [2, 3]),
        ("I'm away 26 Feb - 2 Mar.", [1, 2]),
        ("I'm out 3/2-3/4.", [2, 3, 4]),
        ("I'm away the week of 1 March.", [*range(1, 8)]),
        ("I'm away for a week from Friday.", [1, 2, 3, 4]),
        ("I'm travelling for the next ten days, until the end of next week.", [*range(1, 8)]),
        ("I'm on leave in March.", [*range(1, 15)]),
        ("Just so you know, I'm in Berlin on 2 March.", [2]),
        ("I'm in Shanghai on 2 March, so we could meet.", []),
        ("I'm not in on 3 March.", [3]),
        ("I will send it on 3 March.", []),
        ("3月1日起休假三天。", [1, 2, 3]),
        ("我下周三请假一天。", [3]),
        ("下周一到下周三我在北京。", [1, 2, 3]),
        ("我会在3月3日前发给你。", []),
        ("I'm away tomorrow.", []),
        ("I was away last week.", []),
        ("The report is due on 2 March. I'll send it right away.", []),
        ("> I'm away next week.\nEnjoy!", []),
        ("我下周二到周四出差。", [2, 3, 4]),
        ("我3月1日到3日出差，周五下午可以。", [1, 2, 3]),
        ("I'm away 1-3 March, but 5 March works for me.", [1, 2, 3]),
        ("I'm away on 1 March; 2 March isn't free either.", [1, 2]),
        ("我3月1日出差，3月2日也不可以。", [1, 2]),
        ("我3月2日至4日休假。", [2, 3, 4]),
        ("我3月2-4日休假。", [2, 3, 4]),
        ("三月二号、三号我不在公司。", [2, 3]),
        ("下周一和周三我没空。", [1, 3]),
        ("我正在休假。3月3日（周三）返岗。", [1, 2]),
        ("我下周都在外地出差。", [1, 2, 3, 4, 5, 6, 7]),
    ],
)
def test_the_days_that_someone_is_away(text, days):
    first = date(2027, 3, 1)
    found = remarks.bearing_on([Written("id", MONDAY, "Hello", text, [])], first, date(2027, 3, 14), MONDAY)
    fortnight = [first + timedelta(days=offset) for offset in range(14)]
    assert [day.day for day in fortnight if any(each.away and each.names(day, day) for each in found)] == days


@pytest.mark.parametrize(
    ("text", "away"),
    [("Happy holidays!", False), ("问题不在这里。", False), ("I'm on parental leave.", True), ("我最近在出差。", True)],
)
def test_what_names_no_day_must_be_plainly_an_absence(text, away):
    found = remarks.bearing_on([Written("id", MONDAY, "Hello", text, [])], MONDAY, MONDAY, MONDAY)
    assert any(each.away for each in found) is away


async def test_days_away_are_marked_and_not_offered(store, writes):
    writes("The figures are fine. I'm away Monday to Wednesday next week. Afternoons suit me best.")
    writes("I'm away on 4 March.", sender="Other <raj@example.org.test>")
    result = await look_at_days.run(WEEK | {"meet": "Raj Patel"})
    assert begins(result.data["best"]) == ["04T10:00", "04T14:00", "05T14:00"]
    assert [bool(each.get("said_away")) for each in result.data["slots"]] == [True] * 3 + [False] * 2
    assert "Afternoons suit me" in result.for_model() and "figures" not in result.for_model()
    assert "away Monday to Wednesday" in result.notice and "unknown for Raj Patel" in result.notice
    assert result.shown.count("\n- ") == 3
    assert "away Monday" not in result.for_model() and '"said_away"' not in result.for_model()
    assert result.for_model().count("-03-01") == 1


async def test_a_new_time_for_a_meeting_comes_with_that_meeting(files):
    files.add(review(*PEOPLE))
    result = await look_at_days.run(WEEK | {"meet": "ann@example.org", "query": "review"})
    assert list(result.refs) == [result.data["events"][0]["id"]] and len(result.data["best"]) == 3


async def test_an_absence_with_no_days_is_told_and_an_unknown_name_spoils_nothing(files, writes):
    writes("感谢来信，回复可能较慢。", "自动回复：计划", "王芳 <fang@example.org>")
    with at(Desk("zh")):
        result = await look_at_days.run(WEEK | {"meet": "王芳、Nobody"})
        booking = await create_event.run({"title": "周会", "start": "2027-03-02T10:00", "attendees": ["王芳"]})
    assert "回复可能较慢" in result.notice and "看不到王芳、Nobody的日历" in result.notice
    assert len(result.data["best"]) == 3 and "Nobody" in result.data["no_address"][0]
    assert "回复可能较慢" in booking.notice


async def test_a_booking_or_a_move_onto_a_day_away_is_warned_of(files, writes):
    writes("I am on leave on 2 March.", sender="Ann Lee <ann@example.org>")
    files.add(review(*PEOPLE))
    booking = {"title": "Talk", "start": "2027-03-02T10:00", "attendees": ["Ann"]}
    fixed, picked = await create_event.run(booking), await create_event.run(booking | {"picked": True})
    assert "on leave on 2 March" in fixed.caution and (fixed.final, picked.final) == (True, False)
    assert "on leave" in (await update_event.run({"id": (await ids())[0], "start": "2027-03-02"})).caution
    assert not (await update_event.run({"id": (await ids())[0], "start": "2027-03-03"})).caution


async def test_the_servers_free_busy_is_used_and_whom_it_lacks_is_named(account, scheduling):
    scheduling.busy["ann@example.org"] = [
        "FREEBUSY:20270305T010000Z/20270305T030000Z,20270305T060000Z/PT1H30M",
        "FREEBUSY;FBTYPE=BUSY-TENTATIVE:20270305T090000Z/PT1H",
        "FREEBUSY;FBTYPE=FREE:20270305T030000Z/PT3H",
    ]
    friday = {"start": "2027-03-05", "end": "2027-03-06", "duration_minutes": 30}
    data = (await find_free_slots.run(friday | {"people": ["ann@example.org", "cy@example.org", ME]})).data
    assert [(each["start"][11:16], each["end"][11:16]) for each in data["slots"]] == [
        ("11:00", "14:00"),
        ("15:30", "17:00"),
    ]
    assert data["time_unknown"] == ["cy@example.org"]
    account.put("a", calendar(review(*PEOPLE)))
    assert not (await update_event.run({"id": (await ids())[0], "start": "2027-03-05T14:30"})).caution
    assert "Ann Lee is busy" in (await update_event.run({"id": (await ids())[0], "start": "2027-03-05T16:00"})).caution


@pytest.mark.parametrize("answer", [(403, b"", {}), (200, b"<html>", {})])
async def test_a_server_that_gives_no_free_busy_leaves_their_time_unknown(account, scheduling, answer):
    scheduling.busy, scheduling.before = None, lambda request: request.command == "POST" and answer
    result = await look_at_days.run(WEEK | {"meet": "ann@example.org"})
    assert result.data["time_unknown"] == ["ann@example.org"] and "free/busy" in result.notice
    assert len(result.data["slots"]) == 5


@pytest.mark.parametrize(
    ("task", "wanted"),
    [
        ("Find a time with Raj next week and book it", {"meet": "Raj"}),
        ("Find an hour next week with Raj Patel and Priya and book it", {"meet": "Raj Patel and Priya", "minutes": 60}),
        ("下周找个时间和王芳开会，45分钟", {"meet": "王芳", "minutes": 45}),
    ],
)
def test_a_handoff_without_a_look_up_gets_one(task, wanted):
    assert guesses.calendar(task) == {"day": "mon+1w", "days": 7} | wanted
