"""Runs one of a specialist's tools and says what came of it. It also holds the tools that every specialist has."""

import logging
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from langchain_core.tools import StructuredTool
from langgraph.errors import GraphBubbleUp

from staffroom.bridge import in_thread, wait
from staffroom.desk import at, say
from staffroom.engine import job as jobs
from staffroom.engine import run
from staffroom.engine.approval import proposals
from staffroom.engine.job import Background, Job
from staffroom.engine.marks import outside
from staffroom.engine.members.member import Member
from staffroom.engine.state import Call, Failed, Found, Status, ToolOutcome, Worked
from staffroom.errors import BadInput, StaffroomError
from staffroom.private import private_tokens
from staffroom.toolkit import Result, Tool, toolset_of

HANDOFF = "transfer_to_"
FINISHED = {
    "type": "boolean",
    "description": "false if you need another reply. true ends your step: the user sees the result and your text",
}


@dataclass
class Ending(Tool):
    """A tool that ends the step with this status."""

    status: Status = "failed"
    peer: str = ""


def ask_user(question: str) -> str:
    """End your step with a question, when only the user can supply what is missing."""
    return question


def hand_back(reason: str) -> str:
    """Give the task back, when you cannot do it or it is not your kind of work."""
    return reason


def withdraw_proposal(id: str) -> str:
    """Take back a proposal that you made in this step."""
    return id


ENDINGS = (Ending(ask_user, status="asked"), Ending(hand_back, status="failed"))
WITHDRAW = Tool(withdraw_proposal)


def handover(peer: Member) -> Ending:
    def hand_over(task: str) -> str:
        return task

    hand_over.__name__ = HANDOFF + peer.name
    hand_over.__doc__ = f"Hand the conversation to this peer. {peer.description}"
    return Ending(hand_over, status="moved", peer=peer.name)


async def use(tool: Tool, args: Mapping[str, Any], job: Job) -> ToolOutcome:
    started = time.monotonic()
    finished = tool.ends_step and args.get(tool.finished_flag) in (True, "true")
    given = {name: value for name, value in args.items() if name != tool.finished_flag or not tool.ends_step}
    sent: list[str] = []
    with at(job.background.desk()):
        try:
            given = tool.without_placeholders(given)
            outcome = await _outcome(tool, given, finished, job, sent)
        except GraphBubbleUp:
            raise
        except Exception as error:
            outcome = failed(tool.name, given, error)
    outcome["sent"] = sent
    outcome["seconds"] = round(time.monotonic() - started, 3)
    return outcome


async def _outcome(tool: Tool, args: dict[str, Any], finished: bool, job: Job, sent: list[str]) -> ToolOutcome:
    """It adds to `sent` before the call, since a search that fails has left the machine all the same."""
    if isinstance(tool, Ending):
        text = tool.function(**tool.checked({name: args.get(name) for name in tool.parameters["properties"]}))
        return {**_call(tool.name, args, text), "kind": "stopped", "status": tool.status, "peer": tool.peer}
    if tool is WITHDRAW:
        return {**_call(tool.name, args, "Withdrawn."), "kind": "withdrew", "id": tool.checked(args)["id"]}
    queries = proposals.queries(tool, args)
    take_tool_calls(1 if toolset_of(tool.name) else max(1, len(queries)))
    if queries and await _would_leak(queries, job.background, tool):
        result, finished = proposals.search(tool, args), True
    else:
        if job.background.evidence["private"]:
            own = " ".join([job.background.request, *job.background.preferences.values(), *tool.already_has()])
            own = own.casefold()
            sent += [query for query in queries if query.casefold() not in own]
        result = await tool.run(args)
    worked = _worked(tool.name, args, result, finished and (result.final or not result.caution))
    if result.proposal:
        pending = proposals.pending(tool.name, result, job.background.turn, job.step["member"], job.step["task"])
        if pending["id"] in job.background.settled:
            raise BadInput("The user has already decided on exactly this, so it cannot be proposed again.")
        return {**worked, "kind": "proposed", "proposal": pending}
    if tool.ends_step:
        return {**worked, "kind": "made", "shown": result.shown}
    # A correction must give the whole answer again, which one tool's sentence is not.
    worked["ends_step"] = result.final and not job.step.get("corrects")
    return {**worked, "kind": "found", "shown": result.shown, "sources": dict(result.sources), "private": tool.private}


def _call(name: str, args: dict[str, Any], text: str, notice: str = "") -> Call:
    return Call(name=name, args=args, seconds=0, text=text, notice=notice, sent=[])


def _worked(name: str, args: dict[str, Any], result: Result, ends_step: bool) -> Worked:
    call = _call(name, args, result.for_model(), result.notice)
    return {**call, "refs": dict(result.refs), "caution": result.caution, "ends_step": ends_step}


async def _would_leak(queries: list[str], background: Background, tool: Tool) -> bool:
    private, public = background.evidence["private"], [*background.evidence["public"], *tool.already_has()]
    return bool(private and await in_thread(private_tokens, " \n ".join(queries), private, public))


def take_tool_calls(count: int) -> None:
    if not (left := run.allowance()).take_tool_calls(count):
        most = left.budget.tool_calls
        raise StaffroomError(
            say(
                f"This turn reached its limit of {most} tool calls, so some were not made.",
                f"本轮的工具调用已达 {most} 次上限，部分调用未执行。",
            )
        )


def failed(name: str, args: dict[str, Any], error: Exception) -> Failed:
    text = str(error)
    if not isinstance(error, StaffroomError):
        # The text of an unexpected error may hold anything, a key included, so only its kind goes into the thread.
        logging.getLogger(__name__).error("The tool %s failed", name, exc_info=error)
        text = f"{name} failed with {type(error).__name__}; the log has the details."
    return {**_call(name, args, text, "" if isinstance(error, BadInput) else text), "kind": "failed"}


def found(name: str, args: dict[str, Any], text: str) -> Found:
    """What a tool that is not ours returned."""
    worked = _worked(name, args, Result({}, text), ends_step=False)
    return {**worked, "kind": "found", "shown": "", "sources": {}, "private": True}


def for_model(outcome: ToolOutcome) -> str:
    if outcome["kind"] == "failed":
        return f"Error: mend the call as this says, or else tell or ask the user.\n{outside(outcome['text'])}"
    text = outside("\n".join(filter(None, [outcome["text"], str(outcome.get("caution", "")), outcome["notice"]])))
    if outcome["kind"] == "proposed":
        text += f"\nRecorded as proposal {outcome['proposal']['id']}. The user will see it, with any clash, and decide."
    return text


class _Whole(StructuredTool):
    """Passes the arguments as one mapping. As keywords, one named `config` or `self` would be lost."""

    def _to_args_and_kwargs(self, tool_input: Any, tool_call_id: str | None) -> tuple[tuple[Any], dict[str, Any]]:
        return (tool_input,), {}


def for_langchain(tool: Tool, name: str = "") -> StructuredTool:
    parameters, description = dict(tool.parameters), tool.description
    if toolset_of(tool.name):
        parameters, description = _marked(parameters), outside(description)
    if tool.ends_step:
        parameters["properties"] = parameters["properties"] | {tool.finished_flag: FINISHED}
        parameters["required"] = [*parameters.get("required", []), tool.finished_flag]

    async def call(args: dict[str, Any]) -> tuple[str, ToolOutcome]:
        outcome = await use(tool, args, jobs.current())
        return for_model(outcome), outcome

    return _Whole(
        name=name or tool.name,
        description=description,
        args_schema=parameters,
        func=lambda args: wait(call(args)),
        coroutine=call,
        response_format="content_and_artifact",
    )


def _marked(schema: Any, key: str = "") -> Any:
    """A toolset's descriptions are written by whoever runs its source."""
    if isinstance(schema, dict):
        return {name: _marked(part, name) for name, part in schema.items()}
    if isinstance(schema, list):
        return [_marked(part) for part in schema]
    return outside(schema) if key == "description" and isinstance(schema, str) else schema
