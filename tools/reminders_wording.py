"""Entries as results, lists and cards."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

from staffroom.desk import desk, say
from staffroom.later import presence, wording
from staffroom.later.entries import Entry
from staffroom.markdown import block, plain
from staffroom.toolkit import Result


def label(entry: Entry) -> str:
    return f"{wording.kind(entry)}{say(': ', '：')}{plain(wording.title(entry)[:80])}"


def line(entry: Entry, state: str = "") -> str:
    parts = [wording.kind(entry), f"**{plain(wording.title(entry))}**", plain(wording.when(entry))]
    return " · ".join(filter(None, [*parts, state or wording.state(entry)]))


def made(entry: Entry, verb: str) -> Result:
    return Result(_data(entry), shown=verb + line(entry), refs=_refs([entry]), notice=no_server(entry))


def listing(found: Sequence[Entry], come: Collection[str], more: int) -> Result:
    """`come` are the ids of those that have come due and still wait."""
    states = {id: say("due now", "已到时间") for id in come}
    lines = [f"{number}. {line(entry, states.get(entry.id, ''))}" for number, entry in enumerate(found, 1)]
    lines += [say(f"\n{more} more are on the page.", f"\n另有 {more} 项，见页面。")] * bool(more)
    rows = [_data(entry) | ({"state": "due now"} if entry.id in come else {}) for entry in found]
    return Result(
        {"reminders": rows} | ({"more": more} if more else {}),
        shown="\n".join(lines) or say("You have no reminders, to-dos or routines.", "你没有提醒、待办或例行任务。"),
        refs=_refs(found),
    )


def card(entry: Entry, old: Entry | None = None) -> str:
    kind = wording.kind(entry)
    verbs = {"paused": say("Pause", "暂停"), "cancelled": say("Cancel", "取消"), "done": say("Finish", "完成")}
    verb = verbs.get(entry.state, say("Change", "更改")) if old else say("New", "新建")
    parts = [f"**{verb}{say(' ', '')}{kind.lower()}**", block(wording.title(entry))]
    if entry.state == "active" and entry.schedule and entry.repeats:
        parts.append(say("When: ", "时间：") + plain(wording.repetition(entry.schedule)))
        coming = (f"- {wording.moment(moment)}" for moment in entry.schedule.coming())
        parts.append(
            "\n".join([say(f"Next times ({desk().zone.key}):", f"接下来的时间（{desk().zone.key}）："), *coming])
        )
    elif entry.schedule:
        parts.append(say("When: ", "时间：") + plain(wording.when(entry)))
    if old and (old.text, old.schedule) != (entry.text, entry.schedule):
        parts.append(say("Until now: ", "原为：") + line(old))
    if entry.runs_a_model and entry.state == "active":
        parts.append(
            say(
                "A model will carry this out, which uses tokens. Sending mail or changing the calendar will still "
                "need your approval each time.",
                "届时将由模型执行，会消耗 token。发送邮件或更改日历仍需你每次批准。",
            )
        )
    return "\n\n".join(parts)


def no_server(entry: Entry) -> str:
    if entry.state != "active" or not (entry.schedule or entry.awaited) or presence.is_served():
        return ""
    return say(
        "This comes on time only while `staffroom serve` is running, and it is not running now.",
        "只有在 `staffroom serve` 运行时才会按时执行，而它现在没有运行。",
    )


def _refs(found: Sequence[Entry]) -> dict[str, str]:
    return {entry.id: f"{entry.kind}: {wording.title(entry)[:80]}" for entry in found}


def _data(entry: Entry) -> dict[str, Any]:
    data = {"id": entry.id, "kind": entry.kind, "text": wording.title(entry), "state": entry.state}
    if schedule := entry.schedule:
        moment = datetime.fromtimestamp(entry.due, desk().zone) if entry.due else schedule.first
        data |= {"at": moment.isoformat()} | ({"every": schedule.every} if schedule.every else {})
    return data
