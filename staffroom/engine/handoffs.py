"""The handoff tools that a supervisor is shown, and the plan that its calls to them make."""

from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any

from langchain_core.messages import ToolCall
from langchain_core.tools import StructuredTool
from langgraph_supervisor.handoff import METADATA_KEY_HANDOFF_DESTINATION
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from staffroom.engine.member import Member
from staffroom.engine.records import Step
from staffroom.errors import BadInput
from staffroom.toolkit import explain

PREFIX = "transfer_to_"
MAX_STEPS = 40


class _Handoff(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)

    id: str = Field(min_length=1, max_length=60)
    task: str = Field(min_length=1)
    after: Annotated[
        list[str], BeforeValidator(lambda ids: ids if isinstance(ids, list) else [ids] if ids else [])
    ] = []
    member: str = ""
    look_up: Any = None
    data_only: bool = False
    hide: bool = False
    review: bool = False


def schema_only(
    name: str, description: str, fields: dict[str, Any], required: list[str], **more: Any
) -> StructuredTool:
    """A tool for the supervisor. Code reads all of a reply's calls together, so none has a function of its own."""
    parameters = {"type": "object", "properties": fields, "required": required}
    return StructuredTool(name=name, description=description, args_schema=parameters, **more)


def handoff_tool(member: Member) -> StructuredTool:
    text, flag = {"type": "string"}, {"type": "boolean"}
    fields: dict[str, Any] = {"id": text, "task": text, "after": {"type": "array", "items": text}}
    specialists = member.specialists()
    lines = [member.description]
    if specialists != [member]:
        fields["member"] = {"type": "string", "enum": [specialist.name for specialist in specialists]}
        lines += [f"- {specialist.name}: {specialist.description}" for specialist in specialists]
    look_ups: dict[str, Any] = {}
    for specialist in specialists:
        if tool := specialist.look_up:
            lines.append(
                f"look_up for {specialist.name} ({', '.join(tool.parameters['properties'])}): {tool.description}"
            )
            for name, field in tool.parameters["properties"].items():
                if look_ups.setdefault(name, field).get("type") != field.get("type"):
                    raise ValueError(f"Two look-ups in {member.name} give the field {name!r} different types.")
    if any(specialist.look_up for specialist in specialists):
        fields["look_up"] = {"type": "object", "properties": look_ups}
    if any(specialist.look_up and not specialist.cites for specialist in specialists):
        fields["data_only"] = flag
    fields |= {"hide": flag, "review": flag}
    metadata = {METADATA_KEY_HANDOFF_DESTINATION: member.name}
    return schema_only(PREFIX + member.name, "\n".join(lines), fields, ["id", "task"], metadata=metadata)


def read_plan(calls: Sequence[ToolCall], members: Sequence[Member], earlier: Sequence[Step], scope: str) -> list[Step]:
    """The steps that one reply asks for. `scope` goes before their ids, to keep nested plans apart."""
    if len(calls) > MAX_STEPS:
        raise BadInput(f"A plan has at most {MAX_STEPS} steps.")
    by_tool = {PREFIX + member.name: member for member in members}
    steps = [_step(call, by_tool) for call in calls]
    if len({step["id"] for step in steps}) < len(steps):
        raise BadInput("Two steps have the same id.")
    done = [step for step in earlier if step["report"]["status"] in ("done", "moved")]
    ids = {step["id"].removeprefix(scope).rstrip("'"): step["id"] for step in done}
    for step in steps:
        ids[step["id"]] = fresh_id(scope + step["id"], earlier)
    reviewed = [step["id"] for step in done if step.get("review")]
    for step in steps:
        if unknown := [id for id in step["after"] if id not in ids]:
            raise BadInput(
                f"Step {step['id']} comes after {unknown[0]}, which is not a planned or finished step of this turn."
            )
        step["after"] = list(dict.fromkeys([*reviewed, *(ids[id] for id in step["after"])]))
        step["id"] = ids[step["id"]]
    check_order({step["id"]: step["after"] for step in steps})
    return steps


def fresh_id(id: str, taken: Sequence[Step]) -> str:
    while any(step["id"] == id for step in taken):
        id += "'"
    return id


def check_order(waits: dict[str, list[str]]) -> None:
    try:
        TopologicalSorter(waits).prepare()
    except CycleError as error:
        raise BadInput(f"These wait for each other in a cycle: {' -> '.join(error.args[1])}.") from None


def _step(call: ToolCall, members: dict[str, Member]) -> Step:
    if call["name"] not in members:
        raise BadInput(f"There is no tool {call['name']}. Hand work over with: {', '.join(members)}.")
    try:
        handoff = _Handoff.model_validate({key: value for key, value in call["args"].items() if value is not None})
    except ValidationError as error:
        raise BadInput(f"{call['name']}: {explain(error)}") from None
    member = members[call["name"]]
    look_up = handoff.look_up if isinstance(handoff.look_up, dict) else None
    specialists = member.specialists()
    if handoff.member and handoff.member != member.name:
        specialists = [specialist for specialist in specialists if specialist.name == handoff.member]
        if not specialists:
            raise BadInput(f"{member.name} has no member {handoff.member}.")
    elif look_up and len(specialists) > 1:
        specialists = [
            s for s in specialists if s.look_up and look_up.keys() <= s.look_up.parameters["properties"].keys()
        ]
    step = Step(
        id=handoff.id,
        member=specialists[0].name if len(specialists) == 1 else member.name,
        task=handoff.task,
        after=handoff.after,
        call_id=call["id"] or "",
        data_only=handoff.data_only,
        hide=handoff.hide,
        review=handoff.review,
    )
    if look_up is not None:
        step["look_up"] = look_up
    return step
