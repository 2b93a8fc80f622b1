"""The sample desk of `sample.toml`, written into a home folder as any mail or calendar program would write it."""

import mailbox
import tomllib
from datetime import date, timedelta
from email.message import EmailMessage
from email.utils import format_datetime, formataddr
from pathlib import Path
from typing import Any

import icalendar

from benchmarks.tasks import days, documents

SAMPLE = tomllib.loads(Path(__file__).with_name("sample.toml").read_text(encoding="utf-8"))


def address(person: str) -> str:
    """The address of one of the sample's people. An address stands for itself."""
    return person if "@" in person else SAMPLE["people"][person][1]


def named(person: str) -> str:
    return formataddr(tuple(SAMPLE["people"][person]))


def message_id(mail: str) -> str:
    return f"<{mail}@sample.example>"


def fill(home: Path, today: date) -> None:
    (home / "calendar").mkdir(parents=True)
    for number, event in enumerate(SAMPLE["events"]):
        (home / "calendar" / f"{number}.ics").write_bytes(_calendar(f"event-{number}", event, today).to_ical())
    documents.fill(home / "files")
    inbox = mailbox.Maildir(home / "mail")
    sent = inbox.add_folder("Sent")
    for mail in SAMPLE["mails"]:
        message = mailbox.MaildirMessage(bytes(_message(mail, today)))
        if not mail.get("unread"):
            message.set_subdir("cur")
            message.set_flags("S")
        (sent if mail["from"] == "me" else inbox).add(message)


def _calendar(uid: str, given: dict[str, Any], today: date) -> icalendar.Calendar:
    event, start = icalendar.Event(), days.moment(given["start"], today)
    lines = {"uid": uid, "summary": given["title"], "dtstamp": days.moment("-60 09:00", today)}
    lines |= {"dtstart": start, "dtend": start + timedelta(minutes=given["minutes"])}
    lines |= {"location": given.get("location"), "description": given.get("notes")}
    lines["rrule"] = {"freq": "weekly", "count": given["weeks"]} if "weeks" in given else None
    for name, value in lines.items():
        if value:
            event.add(name, value)
    if guests := given.get("guests"):
        for line, person in [("organizer", given.get("organiser", "me")), *(("attendee", each) for each in guests)]:
            event.add(line, f"mailto:{address(person)}", {"CN": SAMPLE["people"][person][0]})
    calendar = icalendar.Calendar({"version": "2.0", "prodid": "-//Staffroom//Sample//EN"})
    calendar.add_component(event)
    return calendar


def _message(given: dict[str, Any], today: date) -> EmailMessage:
    message = EmailMessage()
    message["From"], message["Subject"] = named(given["from"]), given["subject"]
    message["To"] = ", ".join(map(named, given.get("to", ["me"])))
    if "cc" in given:
        message["Cc"] = ", ".join(map(named, given["cc"]))
    message["Date"] = format_datetime(days.moment(given["date"], today))
    message["Message-ID"] = message_id(given["id"])
    if "answers" in given:
        message["In-Reply-To"] = message["References"] = message_id(given["answers"])
    if given.get("bulk"):
        message["List-Unsubscribe"] = f"<mailto:{address(given['from'])}>"
    message.set_content(days.filled(given["body"], today))
    for name, text in given.get("attachments", {}).items():
        message.add_attachment(days.filled(text, today), filename=name)
    for name in given.get("documents", []):
        message.add_attachment(documents.content(name), "application", "octet-stream", filename=name)
    if "invitation" in given:
        calendar = _calendar(given["id"], given["invitation"], today)
        calendar.add("method", "REQUEST")
        text = calendar.to_ical().decode()
        message.add_attachment(text, subtype="calendar", filename="invite.ics", params={"method": "REQUEST"})
    if "calendar" in given:
        text = _about_events(given, today).to_ical().decode()
        method = {"method": given["calendar"]["method"]}
        message.add_attachment(text, subtype="calendar", filename="events.ics", params=method)
    return message


def _about_events(mail: dict[str, Any], today: date) -> icalendar.Calendar:
    """An event with the title of one in the calendar is that event, as the mail's sender answers it."""
    uids = {event["title"]: f"event-{number}" for number, event in enumerate(SAMPLE["events"])}
    calendar, *others = (
        _calendar(uids.get(each["title"], f"{mail['id']}-{number}"), each, today)
        for number, each in enumerate(mail["calendar"]["events"])
    )
    calendar.add("method", mail["calendar"]["method"])
    calendar.subcomponents += [event for each in others for event in each.subcomponents]
    if answer := mail["calendar"].get("answer"):
        calendar.subcomponents[0]["attendee"].params["PARTSTAT"] = answer
    return calendar
