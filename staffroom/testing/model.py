"""A chat model that takes its replies from the script that is being played."""

from collections.abc import Sequence
from typing import Any
from uuid import uuid4

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, ToolCall, convert_to_openai_messages
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import Runnable

from staffroom.engine.memory import summary
from staffroom.engine.step.tools import FINISHED, HANDOFF
from staffroom.models.call import schema
from staffroom.testing.script import Reply, Request, Script, offered

playing: list[Script] = []
"""The last is the one in force. It is no context variable, so that no thread can miss it."""


class ScriptedModel(BaseChatModel):
    """Agents and teams are given one by `scripted`. Give one yourself to a graph that brings its own model."""

    role: str

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, tools: Sequence[Any], **_: Any) -> Runnable[Any, AIMessage]:
        return self.bind(tools=[schema(tool) for tool in tools])

    def _generate(self, messages: list[BaseMessage], *_: Any, **options: Any) -> ChatResult:
        if not playing:
            raise RuntimeError("A ScriptedModel replies only inside `with scripted(...)`.")
        script, role = playing[-1], "summary" if messages[0].text == summary.PROMPT else self.role
        request = {"role": role, "messages": convert_to_openai_messages(messages), "tools": options.get("tools", [])}
        script.requests.append(request)
        try:
            reply = script.reply_to(request)
        except Exception as error:
            # The engine would word it as a model's failure, and the test would go on.
            script.complaints.append(f"A reply of {role} raised {error!r}")
            reply = None
        # An error here would wake any fallback model, which is a real one.
        reply = reply or Reply("The script has no reply.")
        calls = [_call(name, args, request, script) for name, args in reply.calls]
        return ChatResult(generations=[ChatGeneration(message=AIMessage(reply.text, tool_calls=calls))])


def _call(name: str, args: dict[str, Any], request: Request, script: Script) -> ToolCall:
    tools = offered(request)
    # A supervisor may hand work to a member that it is not offered, such as a whole team.
    if name not in tools and not (name.startswith(HANDOFF) and any(one.startswith(HANDOFF) for one in tools)):
        script.complaints.append(f"{request['role']} has no tool {name}. It has: {', '.join(tools) or 'none'}.")
    fields = tools.get(name, {}).get("parameters", {}).get("properties", {})
    args = {field: True for field, described in fields.items() if described == FINISHED} | args
    return ToolCall(name=name, args=args, id=f"call_{uuid4().hex}")
