"""Importing, the index and the stored format."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from staffroom.errors import BadInput, ServiceError
from staffroom.services.calendar import import_file, index, reading
from tests.calendar.samples import LONG_UID, PEOPLE, do, event, free, ids, listed, review, standup, starts
from tools.calendar import list_events
from tools.calendar_changes import create_event, update_event


async def test_importing_again_adds_nothing_and_undoes_no_edit(bring):
    parts = review(), event("Bad", "never", ""), event("Nameless", "20270301T060000Z", "").replace("UID:Nameless", "")
    assert bring(*parts) == (2, 0, ["“Bad” in in.ics: 'NEVER' is not a date or a time"])
    await do(update_event, id=(await ids())[1], start="2027-03-05T16:00")
    assert bring(*parts)[:2] == (0, 2)
    assert await starts() == ["03-01T14:00", "03-05T16:00"]


async def test_later_versions_and_single_occurrences_are_taken_in(bring):
    bring(review(), standup())
    moved = event("Standup", "20270303T050000Z", "", "RECURRENCE-ID:20270303T020000Z")
    assert bring(moved) == (1, 0, [])
    assert bring("METHOD:CANCEL", review()) == (1, 0, [])
    assert await starts() == ["03-01T10:00", "03-03T13:00", "03-05T10:00"]


async def test_two_exports_that_both_count_from_one_lose_nothing(bring):
    first, second = event("A", "20270301T060000Z", "", uid="1"), event("B", "20270302T060000Z", "", uid="1")
    assert [bring(first)[:2], bring(second)[:2], bring(second, first)[:2]] == [(1, 0), (1, 0), (0, 2)]
    assert len(await listed()) == 2


def test_a_file_that_is_no_calendar_is_refused(tmp_path):
    (tmp_path / "page.ics").write_text("<html>")
    for name, reason in (("page.ics", "not iCalendar"), ("absent.ics", "No such file")):
        with pytest.raises(BadInput, match=reason):
            import_file(tmp_path / name)


async def test_stored_files_are_private(bring, home):
    bring(review())
    await do(create_event, title="A", start="2027-03-05T12:00")
    assert {path.stat().st_mode & 0o777 for path in home.rglob("*") if path.is_file()} == {0o600}


async def test_a_newer_format_is_refused(home):
    await listed()
    with closing(sqlite3.connect(home / "cache" / "calendar.sqlite3")) as db:
        db.execute(f"PRAGMA user_version = {index.FORMAT + 1}")
    with pytest.raises(ServiceError, match="newer Staffroom"):
        await listed()
    (home / "calendar" / ".format").write_text("2\n")
    with pytest.raises(ServiceError, match="format newer"):
        await listed()


async def test_another_process_gives_the_same_ids_and_leaves_nothing_to_parse(files, monkeypatch, home):
    files.add(standup(), review())
    call = [sys.executable, "-m", "staffroom", "tool", "list_events", '{"start": "2027-03-01", "end": "2027-03-08"}']
    theirs = json.loads(subprocess.run(call, capture_output=True, check=True).stdout)["events"]  # noqa: ASYNC221
    with monkeypatch.context() as patch:
        for module in (index, reading):
            patch.setattr(module, "parse", lambda _: pytest.fail("parsed again"))
        assert await listed() == theirs
    (home / "cache" / "calendar.sqlite3").unlink()
    assert await listed() == theirs


async def test_a_higher_sequence_on_a_counted_uid_replaces_nothing(bring):
    bring(event("Dentist", "20270301T060000Z", "", uid="1"))
    bring(event("Flight", "20270302T060000Z", "", "SEQUENCE:1", uid="1"))
    assert [each["title"] for each in await listed()] == ["Dentist", "Flight"]


async def test_a_later_stamp_counts_only_where_something_changed(bring):
    def later(text):
        return text.replace("DTSTAMP:20270101", "DTSTAMP:20270102")

    bring(review("LOCATION:Room 1"))
    assert bring(later(review("LOCATION:Room 1")))[:2] == (0, 1)
    assert bring(later(review("LOCATION:Room 9")))[:2] == (1, 0)
    assert [each["location"] for each in await listed()] == ["Room 9"]


async def test_a_series_that_has_moved_leaves_no_old_exception_behind(bring):
    bring(standup(), event("Standup", "20270304T050000Z", "", "RECURRENCE-ID:20270303T020000Z"))
    bring(standup("SEQUENCE:2").replace("T02", "T07"))
    assert await starts() == ["03-01T15:00", "03-03T15:00", "03-05T15:00"]


async def test_events_with_no_uid_that_differ_in_length_are_both_kept(bring):
    ends = ("20270301T070000Z", "20270301T090000Z")
    assert bring(*(event("Talk", "20270301T060000Z", end).replace("UID:Talk", "") for end in ends))[0] == 2


@pytest.mark.parametrize("until", ["02T160000Z", "02T183000Z", "03T050000Z", "03T235959Z", "03T155959Z", "04T045959Z"])
async def test_an_all_day_rule_ends_on_its_writers_day(bring, until):
    bring(event("Away", ";VALUE=DATE:20270301", "", f"RRULE:FREQ=DAILY;UNTIL=202703{until}"))
    assert [start[:5] for start in await starts()] == ["03-01", "03-02", "03-03"]


async def test_an_index_in_the_first_format_is_rebuilt_with_the_same_ids(files, home):
    files.add(review(), standup())
    before = await listed()
    with closing(sqlite3.connect(home / "cache" / "calendar.sqlite3")) as db:
        db.executescript("ALTER TABLE series DROP edition; DROP TABLE own_changes; PRAGMA user_version = 1")
    assert await listed() == before


@pytest.mark.parametrize("uid", ["7", LONG_UID])
@pytest.mark.parametrize("numbered", [["SEQUENCE:3"], []])
async def test_a_cancellation_needs_only_the_uid_and_takes_changed_occurrences_too(bring, uid, numbered):
    bring(standup("SEQUENCE:1", *PEOPLE).replace("UID:Standup", f"UID:{uid}"))
    bring(event("Standup", "20270303T050000Z", "", "RECURRENCE-ID:20270303T020000Z", "SEQUENCE:2", uid=uid))
    cancellation = ["METHOD:CANCEL", "BEGIN:VEVENT", f"UID:{uid}", *numbered, *PEOPLE, "END:VEVENT"]
    assert [bring(*cancellation), bring(*cancellation)] == [(1, 0, []), (0, 1, [])]
    assert await listed() == []


async def test_a_cancellation_that_comes_first_counts_until_a_later_invitation(bring):
    assert bring("METHOD:CANCEL", event("", "", "", "SEQUENCE:1", uid=LONG_UID))[2] == []
    bring(review(uid=LONG_UID))
    assert (await list_events.run({"start": "2027-03-01", "end": "2027-03-08"})).data == {"events": []}
    bring(review("SEQUENCE:2", uid=LONG_UID))
    assert await starts() == ["03-05T14:00"]


async def test_a_cancellation_dropped_into_the_folder_counts(files):
    files.add(review(uid=LONG_UID), name="1")
    files.add("METHOD:CANCEL", event("", "", "", "SEQUENCE:1", uid=LONG_UID), name="2")
    assert await listed() == []


@pytest.mark.parametrize("stamp", ["LAST-MODIFIED:20270103T000000Z", "DTSTAMP:20270103T000000Z"])
async def test_a_later_export_replaces_an_event_whose_title_and_time_both_changed(bring, stamp):
    old = event("Dentist", "20270301T060000Z", "", uid=LONG_UID)
    new = event("Dentist (moved)", "20270302T060000Z", "", uid=LONG_UID).replace("DTSTAMP:20270101T000000Z", stamp)
    assert [bring(each)[:2] for each in (old, new, old)] == [(1, 0), (1, 0), (0, 1)]
    assert [each["title"] for each in await listed()] == ["Dentist (moved)"]


async def test_a_file_edited_by_hand_replaces_its_event_though_no_stamp_changed(bring):
    bring(review(uid=LONG_UID))
    bring(review(uid=LONG_UID).replace("20270305", "20270304"))
    assert await starts() == ["03-04T14:00"]


@pytest.mark.parametrize("order", [1, -1])
async def test_cancelling_all_later_occurrences_takes_changed_ones_too(bring, order):
    bring(standup())
    moved = [event("Standup", "20270305T050000Z", "", "RECURRENCE-ID:20270305T020000Z", "SEQUENCE:1")]
    cut = [
        "METHOD:CANCEL",
        event("Standup", "", "", "RECURRENCE-ID;RANGE=THISANDFUTURE:20270303T020000Z", "SEQUENCE:2"),
    ]
    for parts in [moved, cut][::order]:
        bring(*parts)
    assert bring(*moved) == (0, 1, [])
    assert await starts() == ["03-01T10:00"]


async def test_guests_replies_are_imported_and_listed(bring):
    invitation = review(*PEOPLE, "ATTENDEE:mailto:bo@example.org", "ATTENDEE:mailto:cy@example.org")
    bring(invitation)
    bring("METHOD:REPLY", review("ATTENDEE;PARTSTAT=DECLINED:mailto:bo@example.org"))
    bring(invitation)
    result = await list_events.run({"start": "2027-03-01", "end": "2027-03-08"})
    assert result.data["events"][0]["replies"] == {
        "accepted": ["Ann Lee <ann@example.org>"],
        "declined": ["bo@example.org"],
        "no answer": ["cy@example.org"],
    }
    assert "Review (bo@example.org declined)" in result.shown


async def test_an_imported_almanac_blocks_nothing(bring):
    bring("METHOD:PUBLISH", event("初一", ";VALUE=DATE:20270305", ";VALUE=DATE:20270306"), review())
    assert await free() == ["09:00-14:00", "15:30-18:00"]
