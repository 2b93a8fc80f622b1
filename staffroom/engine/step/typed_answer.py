"""Gets a typed answer from a model, and sends back one that does not fit."""

from collections.abc import Awaitable, Callable
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, SystemMessage, ToolMessage

from staffroom.desk import say
from staffroom.engine import job as jobs
from staffroom.engine.members.response_format import ResponseFormat
from staffroom.engine.state import Typed
from staffroom.errors import BadInput, ServiceError
from staffroom.markdown import plain

TYPED = "typed"
"""The mark that holds the answer, on a specialist's last message."""
_TRIES = 3


def does_not_fit(wanted: ResponseFormat, why: str = "") -> str:
    told = say(f"No answer in the form {wanted.name} was given.", f"未能给出符合 {wanted.name} 格式的回答。")
    return plain(f"{told} {why[:300]}".strip())


class Asking:
    """The replies that did not fit, each with what the model was told of it."""

    def __init__(self, wanted: ResponseFormat) -> None:
        self.wanted, self.tries = wanted, 0
        self.sent_back: list[AnyMessage] = []

    @property
    def rule(self) -> str:
        return f"Give your final answer by calling {self.wanted.name}, alone in its reply, and not as text."

    def read(self, reply: AIMessage) -> Typed | None:
        """None: ask again. The last try raises."""
        name, calls = self.wanted.name, reply.tool_calls
        try:
            if [call["name"] for call in calls] != [name]:
                raise BadInput(say(f"It takes one call to {name}, and no other.", f"需要单独调用一次 {name}。"))
            return self.wanted.from_call(calls[0]["args"])
        except BadInput as error:
            self.tries += 1
            if self.tries == _TRIES:
                raise ServiceError(does_not_fit(self.wanted, str(error))) from None
            told = f"Error: your answer was not taken, and nothing was run. {error}"
            answers: list[AnyMessage] = [ToolMessage(told, tool_call_id=call["id"], status="error") for call in calls]
            self.sent_back += [reply, *(answers or [HumanMessage(f"({told})")])]
            return None


class TypedAnswer(AgentMiddleware):
    """It does nothing where neither the agent nor its task has a `response_format`."""

    def wrap_model_call(self, request: ModelRequest, handler: Callable[[ModelRequest], ModelResponse]) -> ModelResponse:
        if not (wanted := jobs.current().format):
            return handler(request)
        asking = Asking(wanted)
        while not (response := _taken(handler(_offered(request, asking)), asking)):
            pass
        return response

    async def awrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], Awaitable[ModelResponse]]
    ) -> ModelResponse:
        if not (wanted := jobs.current().format):
            return await handler(request)
        asking = Asking(wanted)
        while not (response := _taken(await handler(_offered(request, asking)), asking)):
            pass
        return response


def _offered(request: ModelRequest, asking: Asking) -> ModelRequest:
    if any(getattr(tool, "name", "") == asking.wanted.name for tool in request.tools):
        raise ServiceError(f"A tool and a response_format are both named {asking.wanted.name}. Rename one.")
    added = request.system_message.text if request.system_message else ""
    return request.override(
        tools=[*request.tools, asking.wanted.tool],
        messages=[*request.messages, *asking.sent_back],
        system_message=SystemMessage(f"{added}\n\n{asking.rule}".strip()),
    )


def _taken(response: ModelResponse, asking: Asking) -> ModelResponse | None:
    reply = response.result[-1]
    assert isinstance(reply, AIMessage)
    if reply.tool_calls and all(call["name"] != asking.wanted.name for call in reply.tool_calls):
        return response
    if not (typed := asking.read(reply)):
        return None
    text = "\n\n".join(filter(None, [reply.text.strip(), listed(typed["data"])]))
    return ModelResponse([AIMessage(text, id=reply.id, name=reply.name, response_metadata={TYPED: typed})])


def listed(data: Any) -> str:
    """The object as a Markdown list, for the person who reads the thread."""
    if isinstance(data, bool):
        return say("yes", "是") if data else say("no", "否")
    if data in (None, "", [], {}):
        return "—"
    if isinstance(data, dict):
        items = [f"{name.replace('_', ' ')}:{_gap(value)}{listed(value)}" for name, value in data.items()]
    elif isinstance(data, list):
        items = [listed(value) for value in data]
    else:
        return str(data)
    marks = [f"{place}. " if isinstance(data, list) else "- " for place in range(1, len(items) + 1)]
    return "\n".join(mark + item.replace("\n", "\n" + " " * len(mark)) for mark, item in zip(marks, items, strict=True))


def _gap(value: Any) -> str:
    return "\n" if value and isinstance(value, dict | list) else " "
