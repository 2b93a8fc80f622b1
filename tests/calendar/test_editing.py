"""Placeholders from a model, edits on a card, and several changes to one event."""

import pytest

from staffroom.desk import Desk, at
from staffroom.errors import BadInput, PartlyDone, ServiceError
from staffroom.services.calendar import saving
from tests.calendar.samples import PEOPLE, do, event, ids, listed, propose, review, standup, starts
from tools.calendar_changes import create_event, delete_event, update_event

WORDED = ["LOCATION:Room 4", "DESCRIPTION:Dial 555-0100"]
NOTES = "Agenda: " + "".join(f"point {number}, " for number in range(150)) + "join at https://meet.example.org/4411"


async def edited(tool, proposal, language="en", **changes):
    with at(Desk(before_edit=proposal.args, language=language)):
        return (await tool.run(proposal.args | changes)).proposal


async def wording():
    return [(each["title"], each.get("location"), each.get("notes")) for each in await listed()]


@pytest.mark.parametrize("nothing", ["", " ", None])
async def test_a_placeholder_is_left_out(files, nothing):
    files.add(review(*WORDED))
    blanks = dict.fromkeys(["end", "location", "notes", "zone"], nothing)
    people = None if nothing is None else [nothing]
    await do(update_event, id=(await ids())[0], start="2027-03-05T16:00", title=nothing, invite=people, **blanks)
    await do(create_event, title="A", start="2027-03-05T18:00", attendees=people, repeat=nothing, **blanks)
    assert await wording() == [("Review", "Room 4", "Dial 555-0100"), ("A", None, None)]


async def test_a_field_is_cleared_by_name_or_by_emptying_it_on_the_card(files):
    files.add(review(*WORDED))
    await do(update_event, id=(await ids())[0], clear=["location"])
    assert await wording() == [("Review", None, "Dial 555-0100")]
    proposal = await propose(update_event, id=(await ids())[0], title="Look", notes="New")
    update_event.act(await edited(update_event, proposal, notes=""))
    assert await wording() == [("Look", None, None)]


@pytest.mark.parametrize("tool", [create_event, update_event])
async def test_changing_only_the_start_on_a_card_keeps_the_length(files, tool):
    files.add(review())
    args = {"id": (await ids())[0]} if tool is update_event else {"title": "A"}
    proposal = await propose(tool, **args, start="2027-03-05T10:00", end="2027-03-05T12:00")
    for changes, end in [
        ({"start": "2027-03-04T10:00"}, "2027-03-04T12:00"),
        ({"start": "2027-03-05T09:00"}, "2027-03-05T11:00"),
        ({"start": "2027-03-05T09:00", "end": "2027-03-05T12:00"}, "2027-03-05T12:00"),
        ({"start": "2027-03-05T09:00", "end": "2027-03-05T09:30"}, "2027-03-05T09:30"),
        ({"end": "2027-03-05T13:00"}, "2027-03-05T13:00"),
    ]:
        assert (await edited(tool, proposal, **changes)).args["end"] == f"{end}:00+08:00"


async def test_a_guest_added_on_the_card_is_mailed(files, smtp):
    proposal = await propose(create_event, title="A", start="2027-03-05T10:00")
    create_event.act(await edited(create_event, proposal, attendees=["ann@example.org"]))
    create_event.act(await edited(create_event, proposal, attendees=["cy@example.org"], notify=False))
    assert [envelope.rcpt_tos for envelope in smtp.envelopes] == [["ann@example.org"]]


@pytest.mark.parametrize(
    ("tool", "changes", "message"),
    [
        (update_event, {"title": " "}, "标题"),
        (create_event, {"title": ""}, "标题"),
        (update_event, {"start": ""}, "开始时间"),
        (update_event, {"uninvite": ["Zed"]}, "参与者"),
        (create_event, {"start": "soon"}, "不是日期"),
        (create_event, {"end": "2027-03-01T10:00"}, "晚于"),
        (create_event, {"repeat": "FREQ=OFTEN"}, "重复规则"),
        (create_event, {"calendar": "Work"}, "可写入"),
        (create_event, {"zone": "Mars"}, "时区"),
    ],
)
async def test_a_bad_edit_is_explained_in_the_users_language(files, tool, changes, message):
    files.add(review())
    args = {"id": (await ids())[0]} if tool is update_event else {}
    with pytest.raises(BadInput, match=message):
        await edited(tool, await propose(tool, **args, title="A", start="2027-03-05T10:00"), "zh", **changes)


async def test_a_proposal_carries_the_version_that_was_read(files):
    files.add(review())
    proposal = await propose(update_event, id=(await ids())[0], title="A")
    assert (await edited(update_event, proposal, title="B")).version == proposal.version
    files.add(review(*PEOPLE))
    assert (await edited(update_event, proposal, title="B")).version != proposal.version


async def test_notes_are_whole_for_a_few_events_and_survive_an_edit_of_a_shortened_copy(files):
    files.add(standup(f"DESCRIPTION:{NOTES}"))
    assert [each["notes"] for each in await listed()] == [NOTES] * 3
    short, *_ = await listed("2027-03-01", "2027-04-01")
    assert short["notes_cut"] and len(short["notes"]) == 301
    result = await update_event.run({"id": short["id"], "notes": short["notes"][:-1]})
    assert "replaces all" in result.caution and not result.final
    await do(update_event, id=short["id"], notes=f"{short['notes']}\nBring slides")
    assert (await listed())[0]["notes"] == f"{NOTES}\nBring slides"


async def test_a_clash_says_who_chose_the_time(files):
    files.add(review())
    lunch = {"title": "Lunch", "start": "2027-03-05T14:00"}
    results = [await create_event.run(lunch | more) for more in ({}, {"picked": True})]
    assert [(each.final, "Review" in each.caution) for each in results] == [(True, True), (False, True)]
    assert results[0].proposal.args == results[1].proposal.args


async def test_a_series_follows_the_clocks_of_its_own_zone(store):
    sync = {"title": "Sync", "start": "2027-03-08T09:00", "repeat": "FREQ=WEEKLY;BYDAY=MO;UNTIL=20270315"}
    assert "give its zone" in (await create_event.run(sync | {"start": "2027-03-08T09:00-05:00"})).caution
    proposal = await propose(create_event, **sync, zone="America/New_York")
    assert (
        "22:00–23:00 (Asia/Shanghai" in proposal.description and "09:00–10:00 (America/New_York" in proposal.description
    )
    assert create_event.act(proposal).endswith("22:00–23:00 (09:00–10:00 America/New_York), whole series.")
    assert await starts("2027-03-01", "2027-04-01") == ["03-08T22:00", "03-15T21:00"]


async def test_a_series_moves_into_another_zone_with_its_exceptions(store):
    own = event("Standup", "20270323T050000Z", "", "RECURRENCE-ID:20270322T020000Z")
    store.add(standup("EXDATE:20270308T020000Z", rule="FREQ=WEEKLY;BYDAY=MO;UNTIL=20270329T020000Z"), own)
    await do(update_event, id=(await ids())[0], start="2027-03-01T09:00", zone="America/New_York", series=True)
    assert await starts("2027-03-01", "2027-05-01") == ["03-01T22:00", "03-15T21:00", "03-23T13:00", "03-29T21:00"]


async def test_utc_is_named_once(files):
    with at(Desk(preferences={"timezone": "UTC"})):
        assert "11:00 (UTC)\n" in (await propose(create_event, title="A", start="2027-03-05T10:00")).description


@pytest.mark.parametrize(("text", "series"), [(review, False), (standup, False), (standup, True)])
async def test_several_changes_to_one_event_are_approved_together(store, smtp, text, series):
    store.add(text(*PEOPLE))
    first, *_ = await listed()
    changes = {"title": "Look"}, {"location": "Here"}, {"start": f"{first['start'][:10]}T16:00"}
    for proposal in [await propose(update_event, id=first["id"], series=series, **each) for each in changes]:
        update_event.act(proposal)
    now, *_ = await listed()
    assert (now["title"], now["location"], now["start"][11:16]) == ("Look", "Here", "16:00")


async def test_a_second_change_builds_on_the_first_that_it_knows_of(store, smtp):
    store.add(review(*PEOPLE))
    (id,) = await ids()
    first = await propose(update_event, id=id, start="2027-03-04T10:00", invite=["cy@example.org"])
    blind = await propose(update_event, id=id, end="2027-03-05T17:00")
    with at(Desk(pending=[("update_event", first.args)])):
        second = await propose(update_event, id=id, end="2027-03-04T12:00")
    update_event.act(first)
    with pytest.raises(ServiceError, match="changed elsewhere"):
        update_event.act(blind)
    assert "cy@example.org" in second.description and "10:00–12:00" in update_event.act(second)
    assert smtp.envelopes[1].rcpt_tos == ["ann@example.org", "cy@example.org"]


async def test_a_guest_whom_the_card_did_not_name_is_not_mailed_unasked(store, smtp):
    store.add(review(*PEOPLE))
    (id,) = await ids()
    move = await propose(update_event, id=id, start="2027-03-05T16:00")
    await do(update_event, id=id, invite=["cy@example.org"], notify=False)
    with pytest.raises(PartlyDone, match=r"Not mailed: cy@example\.org") as partly:
        update_event.act(move)
    assert [envelope.rcpt_tos for envelope in smtp.envelopes] == [["ann@example.org"]] and partly.value.rest


@pytest.mark.parametrize("why", ["elsewhere", "long ago"])
async def test_our_own_change_excuses_no_other(files, monkeypatch, why):
    files.add(review())
    (id,) = await ids()
    cancel = await propose(delete_event, id=id)
    await do(update_event, id=id, location="Here")
    if why == "elsewhere":
        files.put("event", files.text().replace("Here", "There"))
    else:
        monkeypatch.setattr(saving, "ONE_APPROVAL", -1)
    with pytest.raises(ServiceError, match="changed elsewhere"):
        delete_event.act(cancel)


async def test_a_removal_beside_another_change_stands_alone_so_that_it_can_go_first(files):
    files.add(review(*PEOPLE))
    (id,) = await ids()
    with at(Desk(pending=[("update_event", (await propose(update_event, id=id, start="2027-03-05T16:00")).args)])):
        assert "done first" in (await update_event.run({"id": id, "uninvite": ["Ann"]})).caution
        with pytest.raises(BadInput, match="a call of its own"):
            await propose(update_event, id=id, uninvite=["Ann"], title="Secret")
