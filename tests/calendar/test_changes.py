"""Creating, moving and cancelling, in the local files and on Radicale."""

import icalendar
import pytest

from staffroom.desk import Desk, at
from staffroom.errors import BadInput, ServiceError
from tests.calendar.samples import do, event, ids, listed, propose, review, standup, starts
from tools.calendar_changes import create_event, delete_event, update_event


@pytest.mark.vendors
async def test_nothing_happens_until_the_action(store):
    proposal = await propose(create_event, title="午餐", start="2027-03-05T12:00", location="Café; 2")
    assert "Friday 5 March 2027 12:00–13:00 (Asia/Shanghai, UTC+08:00)" in proposal.description
    assert proposal.args["end"] == "2027-03-05T13:00:00+08:00" and await listed() == []
    assert create_event.act(proposal).startswith("Booked 午餐, Friday 5 March")
    with pytest.raises(ServiceError):
        create_event.act(proposal)
    (found,) = await listed()
    assert (found["title"], found["start"], found["location"]) == ("午餐", proposal.args["start"], "Café; 2")


async def test_a_new_series_keeps_its_hour_across_a_clock_change(store, monkeypatch):
    monkeypatch.setenv("STAFFROOM_TIMEZONE", "Europe/Berlin")
    await do(create_event, title="Gym", start="2027-03-22T09:00", repeat="RRULE:until=20270329;freq=weekly")
    found = await listed("2027-03-01", "2027-05-01")
    assert [each["start"] for each in found] == ["2027-03-22T09:00:00+01:00", "2027-03-29T09:00:00+02:00"]
    assert not icalendar.Calendar.from_ical(store.text()).get_missing_tzids()


async def test_the_hours_that_a_clock_change_skips_and_repeats(store, monkeypatch):
    monkeypatch.setenv("STAFFROOM_TIMEZONE", "Europe/Berlin")
    with pytest.raises(BadInput, match="does not exist"):
        await propose(create_event, title="A", start="2027-03-28T02:30")
    await do(create_event, title="A", start="2027-10-31T02:30+01:00")
    assert (await listed("2027-10-31", "2027-11-01"))[0]["start"] == "2027-10-31T02:30:00+01:00"


@pytest.mark.vendors
async def test_an_all_day_event_moves_with_its_length(store):
    await do(create_event, title="Trip", start="2027-03-01", end="2027-03-03")
    await do(update_event, id=(await ids())[0], start="2027-03-04")
    assert [(e["start"][:10], e["end"][:10], e["all_day"]) for e in await listed()] == [
        ("2027-03-04", "2027-03-06", True)
    ]


async def test_a_move_keeps_length_id_and_unknown_properties(store):
    alarm = ["BEGIN:VALARM", "ACTION:DISPLAY", "DESCRIPTION:Soon", "TRIGGER:-PT5M", "END:VALARM"]
    store.add(review("X-ODD;X-KIND=b:kept", *alarm))
    (id,) = await ids()
    proposal = await propose(update_event, id=id, start="2027-03-05T16:00")
    assert "16:00–17:30" in proposal.description and "Was: Friday 5 March 2027 14:00–15:30" in proposal.description
    update_event.act(proposal)
    await do(update_event, id=id, start="2027-03-04", title="Second look")
    assert [(e["id"], e["title"], e["end"]) for e in await listed()] == [
        (id, "Second look", "2027-03-04T17:30:00+08:00")
    ]
    assert all(line in store.text() for line in ["X-ODD;X-KIND=b:kept", "SEQUENCE:2", *alarm])


@pytest.mark.parametrize(("tool", "args"), [(update_event, {"title": "Mine"}), (delete_event, {})])
async def test_a_change_made_elsewhere_is_not_overwritten(store, tool, args):
    store.add(review())
    proposal = await propose(tool, id=(await ids())[0], **args)
    store.add(review("LOCATION:Theirs"))
    with pytest.raises(ServiceError, match="changed elsewhere"):
        tool.act(proposal)
    assert [(each["title"], each["location"]) for each in await listed()] == [("Review", "Theirs")]


@pytest.mark.vendors
async def test_several_occurrences_of_one_series_are_approved_together(store):
    store.add(standup())
    monday, wednesday, friday = await ids()
    move = await propose(update_event, id=wednesday, start="2027-03-04T15:00")
    cancellations = [await propose(delete_event, id=id) for id in (monday, friday)]
    assert "only this occurrence" in move.description
    update_event.act(move)
    for proposal in cancellations:
        delete_event.act(proposal)
    assert await starts("2027-03-01", "2027-03-09") == ["03-04T15:00", "03-08T10:00"]
    await do(delete_event, id=wednesday)
    assert await starts() == []
    with pytest.raises(BadInput, match="no event"):
        await propose(delete_event, id=wednesday)


async def test_a_series_moves_with_its_exceptions_and_its_end(store):
    renamed = event("Demo", "20270305T020000Z", "20270305T023000Z", "RECURRENCE-ID:20270305T020000Z", uid="Standup")
    rule = "FREQ=WEEKLY;BYDAY=MO,WE,FR;UNTIL=20270308T020000Z"
    store.add(standup("EXDATE:20270303T020000Z", rule=rule), renamed)
    await do(update_event, id=(await ids())[0], start="2027-03-02T11:00", series=True)
    assert [(e["title"], e["start"][8:16]) for e in await listed("2027-03-01", "2027-04-01")] == [
        ("Standup", "02T11:00"),
        ("Demo", "06T11:00"),
        ("Standup", "09T11:00"),
    ]
    assert "whole series" in await do(delete_event, id=(await ids())[0], series=True)
    assert "VEVENT" not in store.text()


async def test_a_rule_that_cannot_follow_is_refused(files):
    files.add(standup(rule="FREQ=MONTHLY;BYDAY=1MO"))
    with pytest.raises(BadInput, match="cannot be moved"):
        await propose(update_event, id=(await ids())[0], start="2027-03-02T10:00", series=True)


async def test_clashes_are_shown_before_approval(store):
    store.add(review())
    (id,) = await ids()
    lunch = {"title": "Lunch", "start": "2027-03-05T13:30"}
    assert "Clashes with Review, Friday 5 March 2027 14:00" in (await create_event.run(lunch)).caution
    assert "Review" in (await create_event.run(lunch | {"start": "2027-02-26T14:00", "repeat": "FREQ=WEEKLY"})).caution
    assert not (await create_event.run(lunch | {"end": "2027-03-05T14:00"})).caution
    assert not (await update_event.run({"id": id, "start": "2027-03-05T14:30"})).caution
    with at(Desk(pending=[("update_event", (await propose(update_event, id=id, start="2027-03-05T16:00")).args)])):
        assert not (await create_event.run(lunch)).caution
        assert (
            "a move (proposed), Friday 5 March 2027 16:00"
            in (await create_event.run(lunch | {"start": "2027-03-05T17:00"})).caution
        )


@pytest.mark.vendors
async def test_text_stays_text(store):
    notes = "a,b;c\\n \\N\nEND:VEVENT\nATTENDEE:mailto:eve@example.org"
    await do(create_event, title="A\r\nSTATUS:CANCELLED\x00", start="2027-03-05T12:00", notes=notes)
    (found,) = await listed()
    assert (found["title"], found["notes"], found.get("attendees")) == ("A STATUS:CANCELLED", notes, None)


async def test_an_edit_leaves_the_rest_of_a_file_as_it_was(files):
    others = "BEGIN:VTODO\r\nno colon here\r\nEND:VTODO\r\n" + event("Bad", "never", "", "DESCRIPTION:fol\r\n ded")
    files.add(others, review().replace("UID:Review\r\n", ""))
    await do(update_event, id=(await ids())[0], start="2027-03-05T16:00")
    await do(delete_event, id=(await ids())[0])
    assert others.replace("\r", "").replace("\n ", "") in files.text() and "Review" not in files.text()


async def test_changing_one_of_two_events_with_one_uid_keeps_the_other(files):
    files.add(event("A", "20270302T060000Z", "", uid="1"), event("B", "20270303T060000Z", "", uid="1"))
    await do(update_event, id=(await ids())[0], start="2027-03-02T16:00")
    assert await starts() == ["03-02T16:00", "03-03T14:00"]


async def test_chinese_wording(files):
    with at(Desk(language="zh")):
        proposal = await propose(create_event, title="评审", start="2027-03-05T15:00")
    assert "时间：2027年3月5日（周五） 15:00–16:00" in proposal.description
    assert create_event.act(proposal).startswith("已创建日程 评审")


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ({"title": " "}, "title"),
        ({"end": "2027-03-05T11:00"}, "after the start"),
        ({"end": "2027-03-06"}, "both as"),
        ({"repeat": "weekly"}, "RRULE"),
        ({"repeat": "FREQ=SECONDLY"}, "by the second"),
        ({"repeat": "FREQ=WEEKLY;BYDAY=MO"}, "first occurrence"),
        ({"repeat": "FREQ=WEEKLY\nATTENDEE:mailto:eve@example.org"}, "not valid"),
        ({"calendar": "Work"}, "Choose from: local"),
    ],
)
async def test_bad_input_is_named(args, message):
    with pytest.raises(BadInput, match=message):
        await create_event.run({"title": "A", "start": "2027-03-05T12:00"} | args)


async def test_a_change_to_a_series_leaves_what_an_occurrence_has_of_its_own(store):
    moved = event("Standup", "20270304T050000Z", "20270304T051000Z", "RECURRENCE-ID:20270303T020000Z")
    longer = event(
        "Standup", "20270305T020000Z", "20270305T040000Z", "RECURRENCE-ID:20270305T020000Z", "DESCRIPTION:Own"
    )
    store.add(standup(), moved, longer)
    with pytest.raises(BadInput, match="a time of its own"):
        await propose(update_event, id=(await ids())[1], start="2027-03-04T15:00", series=True)
    await do(update_event, id=(await ids())[0], start="2027-03-01T11:00", notes="Dial in", series=True)
    assert [(each["start"][8:16], each["end"][11:16], each["notes"]) for each in await listed()] == [
        ("01T11:00", "11:30", "Dial in"),
        ("04T13:00", "13:10", "Dial in"),
        ("05T11:00", "13:00", "Own"),
    ]
