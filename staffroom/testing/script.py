"""What each role's model replies, in order. A call that has no reply is a fault, and so is a reply that is not used."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic_core import to_jsonable_python

from staffroom.engine.members.response_format import PURPOSE
from staffroom.engine.step.tools import HANDOFF

Call = tuple[str, Any]
Request = dict[str, Any]
"""`role`, and `messages` and `tools` in OpenAI's form."""

_ANSWER = "<answer>"


@dataclass
class Reply:
    """Text and calls together."""

    text: str = ""
    calls: list[Call] = field(default_factory=list)


def call(name: str, /, **args: Any) -> Call:
    return name, args


def handoff(member: str, /, task: str = "Do it.", **fields: Any) -> Call:
    """A step of a supervisor's plan. `fields` are such as `after`, and the arguments of the member's look-up."""
    return call(HANDOFF + member, task=task, **fields)


def answer(whole: Any = None, /, **fields: Any) -> Call:
    """A typed answer: an object, or its fields."""
    data = to_jsonable_python(fields if whole is None else whole)
    return _ANSWER, data if isinstance(data, dict) else {"value": data}


def text_of(request: Request) -> str:
    return "\n".join(message["content"] or "" for message in request["messages"])


def offered(request: Request) -> dict[str, dict[str, Any]]:
    return {tool["function"]["name"]: tool["function"] for tool in request.get("tools") or () if "function" in tool}


def _is_one_call(replies: Sequence[Any]) -> bool:
    return len(replies) == 2 and isinstance(replies[1], dict)


class Script:
    def __init__(self) -> None:
        self.scripts: dict[str, list[Any]] = defaultdict(list)
        self.requests: list[Request] = []
        self.complaints: list[str] = []
        self._lock = threading.Lock()

    def script(self, /, **roles: Sequence[Any]) -> None:
        """Each reply is text, a call, a list of calls, a Reply, or a function from the request to one of those."""
        for role, replies in roles.items():
            if isinstance(replies, str) or not isinstance(replies, Sequence) or _is_one_call(replies):
                raise TypeError(f"{role} takes a list of replies: write {role}=[...].")
            self.scripts[role] += replies

    def asked(self, role: str) -> list[Request]:
        return [request for request in self.requests if request["role"] == role]

    def reply_to(self, request: Request) -> Reply | None:
        """None, with a complaint, if the role has no reply left."""
        with self._lock:
            if not (left := self.scripts[request["role"]]):
                told = request["messages"][-1]["content"] or ""
                self.complaints.append(f"There is no reply for {request['role']}, who was last told:\n{told[-1500:]}")
                return None
            reply = left.pop(0)
        reply = reply(request) if callable(reply) else reply
        if not isinstance(reply, Reply):
            reply = (
                Reply(reply) if isinstance(reply, str) else Reply(calls=reply if isinstance(reply, list) else [reply])
            )
        forms = (name for name, tool in offered(request).items() if tool.get("description", "").startswith(PURPOSE))
        form = next(forms, _ANSWER)
        return replace(reply, calls=[(form if name == _ANSWER else name, args) for name, args in reply.calls])

    def raise_complaints(self) -> None:
        complaints, self.complaints = self.complaints, []
        if complaints:
            raise AssertionError("\n\n".join(complaints))

    def check(self) -> None:
        """Every reply was used, and nothing else was asked."""
        left, self.scripts = self.scripts, defaultdict(list)
        self.complaints += [f"{role} was never asked for: {replies}" for role, replies in left.items() if replies]
        self.raise_complaints()
