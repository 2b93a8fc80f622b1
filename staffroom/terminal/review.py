"""Asks the user to approve, edit or reject a request."""

import json
from typing import Any

from rich.console import Console

from staffroom.desk import say
from staffroom.engine.decisions import yes_or_no
from staffroom.terminal.form import Form
from staffroom.terminal.keyboard import typed
from staffroom.terminal.turn import Decision, Request

_WORDS = {"a": "approve", "r": "reject"} | dict.fromkeys(("e", "edit", "改", "修改", "编辑"), "edit")


class Review:
    """An `Answerer` that asks on the terminal."""

    def __init__(self, console: Console) -> None:
        self.console = console
        # An edit that the graph refuses comes back as the original, and the user's typing should not be lost.
        self.forms: dict[str, Form] = {}

    async def __call__(self, request: Request) -> Decision | None:
        offers = {
            "approve": say("y approve", "y 批准"),
            "edit": say("e edit", "e 修改"),
            "reject": say("n reject", "n 拒绝"),
        }
        question = " · ".join(offer for kind, offer in offers.items() if kind in request.allowed)
        try:
            while True:
                kind = _kind(await typed(self.console, f"{question} > "))
                if kind in request.allowed and (decision := await self._completed(kind, request)):
                    return decision
        except EOFError:
            return None

    async def _completed(self, kind: str, request: Request) -> Decision | None:
        if kind == "reject":
            question = say("What should change? (Enter drops it) > ", "需要怎么改？（直接回车则放弃）> ")
            feedback = (await typed(self.console, question)).strip()
            return {"type": kind} | ({"message": feedback} if feedback else {})
        if kind == "edit":
            form = self.forms.setdefault(json.dumps([request.name, request.args]), Form(self.console, request))
            edited: dict[str, Any] = {"name": request.name, "args": form.args}
            return {"type": kind, "edited_action": edited} if await form.fill() else None
        return {"type": kind}


def _kind(answer: str) -> str:
    return _WORDS.get(answer.strip().casefold()) or {True: "approve", False: "reject", None: ""}[yes_or_no(answer)]
