"""The messages that a turn leaves in the thread for the user, each with its record."""

from collections.abc import Iterable
from typing import Any
from urllib.parse import quote
from uuid import uuid4

from langchain_core.messages import AIMessage, BaseMessage

from staffroom.desk import say
from staffroom.engine import links
from staffroom.engine.approval import proposals
from staffroom.engine.members.member import Member
from staffroom.engine.memory.thread import record, said_in
from staffroom.engine.state import FORMAT, Evidence, Pending, Receipt, Report, Turn, new_report, pooled
from staffroom.markdown import plain

_REFS = 60


def answer(turn: Turn, whole: Report, team: Member, evidence: Evidence, note: str = "") -> AIMessage:
    told = turn.get("told", ())
    # An answer that failed always says why.
    news = [notice for notice in whole["notices"] if notice not in told or whole["status"] == "broken"]
    notices = [links.only_given(notice, evidence["links"]) for notice in news]
    said = _joined([whole["text"], "" if turn["pause"] else note, _sources(whole), *notices])
    said = _joined([said, receipts(one for id, one in turn["receipts"].items() if id not in told)])
    # The note goes with the proposals, and so is gone once they are decided.
    waiting = (
        _joined([note, _waiting(turn["pause"]["question_open"]), listed(turn["pause"]["proposals"])])
        if turn["pause"]
        else ""
    )
    text = _joined([said, waiting]) or say("There was nothing to do.", "没有需要处理的事项。")
    given = {links.same(link) for link in evidence["links"]}
    touched = bool(whole["evidence"]["private"] or whole["proposals"] or whole["refs"] or turn.get("unreported"))
    facts: dict[str, Any] = {
        "format": FORMAT,
        "failed": whole["status"] == "broken",
        "waiting_from": len(text) - len(waiting),
        "receipts": len(turn["receipts"]),
        "model_calls": turn["spent"]["calls"],
        "tokens": turn["spent"]["tokens"],
        "seconds": round(turn["spent"]["seconds"], 3),
        "steps": whole["timeline"],
        "refs": dict(list(whole["refs"].items())[:_REFS]),
        "links": list(whole["sources"]),
        "given_links": [
            link for link in links.find(said) if links.same(link) in given and link not in whole["sources"]
        ],
        "coined_links": whole["evidence"]["coined"],
        "unchecked": whole["unchecked"],
        "private": touched or bool(turn["receipts"]),
        "outside": touched or bool(whole["evidence"]["public"] or turn["receipts"]),
    }
    return AIMessage(text, id=turn["answer_id"] or str(uuid4()), name=team.name, response_metadata={"staffroom": facts})


def refusal(why: str, turn: Turn, team: Member) -> AIMessage:
    """The answer to a message that opened no turn."""
    return answer(turn, new_report("", "broken", why), team, pooled())


def nothing_done(but_what_is_shown: bool = False) -> str:
    if but_what_is_shown:
        return say(
            "Apart from any draft, note or receipt shown here, nothing was sent or changed.",
            "除这里显示的草稿、记录或回执外，没有发送或更改任何内容。",
        )
    return say("Nothing was sent or changed in this turn.", "本轮没有发送或更改任何内容。")


def _waiting(question_open: bool) -> str:
    how = say(
        ' Say "approve", as a plain yes would answer the question above.',
        "请回复“批准”；只说“好”会被当作回答上面的问题。",
    )
    return say("**Waiting for your approval.**", "**等待你的批准。**") + how * question_open


def listed(waiting: Iterable[Pending]) -> str:
    return _joined(map(proposals.described, waiting))


def receipts(given: Iterable[Receipt]) -> str:
    return "\n".join(map(proposals.receipt_line, given))


def no_longer_waiting(message: BaseMessage, waiting: Iterable[Pending]) -> BaseMessage:
    """An answer that stays in the thread after the user has spoken to its proposals."""
    text = _joined([said_in(message), say("**Proposed:**", "**提议：**"), listed(waiting)])
    return message.model_copy(update={"content": text})


def under_way(message: BaseMessage, stays: bool) -> AIMessage:
    """Stands in the thread from the decision until the receipts, so that a stop or a crash leaves nothing untrue."""
    note = say(
        "Your decision is being carried out. If no receipt follows, it may have been done: any message will tell.",
        "正在执行你的决定。如果随后没有回执，操作也可能已经完成：发送任意消息即可查明。",
    )
    text = note if stays else _joined([said_in(message), note])
    facts = {**record(message), "waiting_from": len(text)} | ({"passes_on": True} if stays else {})
    return AIMessage(text, id=str(uuid4()), name=message.name, response_metadata={"staffroom": facts})


def _sources(report: Report) -> str:
    lines = [
        f"- [{plain(title or link)}]({quote(link, safe=':/?#@!$&*+,;=%~')})"
        for link, title in report["sources"].items()
        if link not in report.get("listed", ())
    ]
    return "\n".join([say("Sources:", "来源："), *lines]) if lines else ""


def _joined(parts: Iterable[str]) -> str:
    return "\n\n".join(filter(None, parts))
