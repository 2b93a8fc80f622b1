"""Asks the user to approve, edit or reject each request, or all at once."""

import json
import re
from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from staffroom.desk import say
from staffroom.replies import yes_or_no
from staffroom.terminal.form import Form
from staffroom.terminal.keyboard import typed
from staffroom.terminal.text import one_line
from staffroom.terminal.turn import Decision, Request

_WORDS = {"a": "approve", "r": "reject"} | dict.fromkeys(("e", "edit", "改", "修改", "编辑"), "edit")
_FOR_ALL = {
    **dict.fromkeys(("all", "approve all", "yes to all", "全部", "全部批准", "全部同意"), "approve"),
    **dict.fromkeys(("none", "reject all", "no to all", "都不要", "全部拒绝"), "reject"),
}


class Review:
    """An `Answerer` that asks on the terminal."""

    def __init__(self, console: Console) -> None:
        self.console = console
        # An edit that the graph refuses comes back as the original, and the user's typing should not be lost.
        self.forms: dict[str, Form] = {}
        self.answered = False

    async def __call__(self, requests: Sequence[Request]) -> list[Decision] | None:
        if self.answered and not any(request.again for request in requests):
            self.forms.clear()
        self.answered = False
        decisions: list[Decision] = []
        try:
            while left := requests[len(decisions) :]:
                if len(requests) > 1:
                    heading = f"{len(decisions) + 1}/{len(requests)} {_heading(left[0])}"
                    self.console.print(Text(heading, "yellow", no_wrap=True, overflow="ellipsis"))
                decisions += await self._next(left, some_decided=bool(decisions))
        except EOFError:
            return None
        self.answered = True
        return decisions

    def _is_changed(self, request: Request) -> bool:
        form = self.forms.get(_key(request))
        return form is not None and form.args != request.args

    async def _next(self, left: Sequence[Request], some_decided: bool) -> list[Decision]:
        """The decision on the first of those that are left, or on them all."""
        while True:
            question, for_all = self._offers(left, some_decided)
            answer = " ".join((await typed(self.console, f"{question} > ")).casefold().split())
            if _FOR_ALL.get(answer) in for_all:
                return [{"type": _FOR_ALL[answer]} for _ in left]
            if (kind := _kind(answer)) in left[0].allowed and (decision := await self._completed(kind, left[0])):
                return [decision]

    def _offers(self, left: Sequence[Request], some_decided: bool) -> tuple[str, list[str]]:
        """The question, and the decisions that may be given for all. None of those drops a change unsaid."""
        request, changed = left[0], self._is_changed(left[0])
        kinds = ["reject"] if any(map(self._is_changed, left)) else ["approve", "reject"]
        for_all = [kind for kind in kinds if left[1:] and all(kind in each.allowed for each in left)]
        offers = {
            "approve": say("y approve", "y 批准") + say(" without your changes", "（不含你的修改）") * changed,
            "edit": say("e back to them", "e 继续修改") if changed else say("e edit", "e 修改"),
            "reject": say("n reject", "n 拒绝"),
        }
        them = say("the rest", "其余各项") if some_decided else say(f"all {len(left)}", f"全部 {len(left)} 项")
        offers_for_all = {
            "approve": say(f"all approve {them}", f"all 批准{them}"),
            "reject": say(f"none reject {them}", f"none 拒绝{them}"),
        }
        offered = [offer for kind, offer in offers.items() if kind in request.allowed]
        return " · ".join([*offered, *(offers_for_all[kind] for kind in for_all)]), for_all

    async def _completed(self, kind: str, request: Request) -> Decision | None:
        if kind == "reject":
            question = say("What should change? (Enter drops it) > ", "需要怎么改？（直接回车则放弃）> ")
            feedback = (await typed(self.console, question)).strip()
            return {"type": kind} | ({"message": feedback} if feedback else {})
        if kind == "edit":
            form = self.forms.setdefault(_key(request), Form(self.console, request))
            approved = await form.fill()
            return {"type": kind, "edited_action": {"name": request.name, "args": form.edited()}} if approved else None
        return {"type": kind}


def _key(request: Request) -> str:
    return json.dumps([request.name, request.args])


def _heading(request: Request) -> str:
    first = request.description.partition("\n")[0]
    heading = re.sub(r"\\(.)", r"\1", first[2:-2]) if re.fullmatch(r"\*\*.+\*\*", first) else request.name
    return one_line(f"{heading}  {request.args.get('subject', '')}")


def _kind(answer: str) -> str:
    return _WORDS.get(answer) or {True: "approve", False: "reject", None: ""}[yes_or_no(answer)]
