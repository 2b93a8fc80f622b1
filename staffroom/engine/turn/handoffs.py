"""The handoff tools that a supervisor is shown, and the plan that its calls to them make."""

from collections.abc import Sequence
from typing import Annotated, Any

from langchain_core.messages import ToolCall
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from staffroom.engine.members.member import Member
from staffroom.engine.members.tasks import check_order
from staffroom.engine.members.team import Team
from staffroom.engine.state import USABLE, Step, fresh_id
from staffroom.engine.step.tools import HANDOFF
from staffroom.errors import BadInput
from staffroom.models.call import function
from staffroom.toolkit import Toolset, explain

MAX_STEPS = 40
MAX_OFFERED = 16
"""Past this many specialists, whole teams are offered in their place, so the prompt stops growing."""
_MAX_NAMED = 8
_PLACEHOLDERS = ("", "none", "null", "n/a", "[]")


def _names(given: Any) -> list[str]:
    names = [str(name).strip() for name in (given if isinstance(given, list) else [given])]
    return [name for name in names if name.casefold() not in _PLACEHOLDERS]


class _Handoff(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)

    task: str = Field(min_length=1)
    id: str = Field("", max_length=60)
    after: Annotated[list[str], BeforeValidator(_names)] = []
    member: str = ""
    look_up: Any = None
    data_only: bool = False
    hide: bool = False
    review: bool = False


def offered(team: Team) -> list[Member]:
    """Each specialist, as far as there is room. The smallest teams are opened first."""
    groups = {seat.member.name: [seat.member] for seat in team.seats}
    # An agent for an MCP server must not cost the other teams their short cut.
    room = MAX_OFFERED + sum(any(isinstance(tool, Toolset) for tool in seat.member.own_tools()) for seat in team.seats)
    for name, (member,) in sorted(groups.items(), key=lambda group: len(group[1][0].specialists())):
        inside = member.specialists()
        if inside != [member]:
            opened = [member] * (isinstance(member, Team) and member.plans_its_own_way) + inside
            if sum(map(len, groups.values())) - 1 + len(opened) <= room:
                groups[name] = opened
    return list({member.name: member for group in groups.values() for member in group}.values())


def tools(team: Team) -> list[dict[str, Any]]:
    members = offered(team)
    return [_tool(member, [one.name for one in member.specialists() if one not in members]) for member in members]


def _tool(member: Member, unlisted: list[str]) -> dict[str, Any]:
    text, flag = {"type": "string"}, {"type": "boolean"}
    fields: dict[str, Any] = {"task": text}
    description = member.description
    if 0 < len(unlisted) <= _MAX_NAMED:
        fields["member"] = text | {"enum": unlisted}
    if tool := member.look_up:
        description += f" Its look-up: {tool.description}"
        own = tool.parameters["properties"]
        fields |= own if own.keys().isdisjoint(_Handoff.model_fields) else {"look_up": tool.parameters}
        fields |= {} if member.cites else {"data_only": flag}
    fields |= {"after": {"type": "array", "items": text}, "hide": flag, "review": flag, "id": text}
    return function(HANDOFF + member.name, description, {"type": "object", "properties": fields, "required": ["task"]})


def read_step(name: str, args: dict[str, Any], team: Team) -> Step:
    """One handoff as it was written: its id and `after` are the model's own names."""
    member = team.named(name.removeprefix(HANDOFF))
    if not name.startswith(HANDOFF) or member in (None, team):
        known = ", ".join(HANDOFF + one.name for one in offered(team))
        raise BadInput(f"There is no tool {name}. Hand work over with: {known}.")
    assert member
    given = {key: value for key, value in args.items() if value not in (None, "", [])}
    try:
        handoff = _Handoff.model_validate(given)
    except ValidationError as error:
        raise BadInput(f"{name}: {explain(error)}") from None
    look_up = handoff.look_up if isinstance(handoff.look_up, dict) else None
    member = _specialist(member, handoff.member, look_up)
    step = Step(id=handoff.id, purpose="handoff", member=member.name, task=handoff.task, after=handoff.after)
    for flag in ("data_only", "hide", "review"):
        if getattr(handoff, flag):
            step[flag] = True
    if member.look_up:
        own = member.look_up.parameters["properties"].keys() - _Handoff.model_fields.keys()
        flat = {key: value for key, value in given.items() if key in own}
        if flat or look_up is not None or handoff.data_only:
            step["look_up"] = flat | (look_up or {})
    return step


def _specialist(member: Member, named: str, look_up: dict[str, Any] | None) -> Member:
    """A team that is told who is meant passes the step on with no call of its own."""
    fitting = member.specialists()
    if named and named != member.name:
        if not (fitting := [one for one in fitting if one.name == named]):
            raise BadInput(f"{member.name} has no member {named}.")
    elif look_up and len(fitting) > 1:
        fitting = [
            one for one in fitting if one.look_up and look_up.keys() <= one.look_up.parameters["properties"].keys()
        ]
    return fitting[0] if len(fitting) == 1 else member


def read_plan(calls: Sequence[ToolCall], team: Team, earlier: list[Step], scope: str) -> list[Step]:
    """The steps that one reply asks for. `scope` goes before their ids, to keep nested plans apart."""
    if len(calls) > MAX_STEPS:
        raise BadInput(f"A plan has at most {MAX_STEPS} steps.")
    steps = [read_step(call["name"], call["args"], team) | {"call_id": call["id"] or ""} for call in calls]
    named = {step["id"]: step for step in steps if step["id"]}
    if len(named) < sum(bool(step["id"]) for step in steps):
        raise BadInput("Two steps have the same id.")
    done = [step for step in earlier if step.get("status") in USABLE and step["purpose"] != "reply"]
    named = {step["id"].removeprefix(scope).rstrip("'"): step for step in done} | named
    for place, step in enumerate(steps):
        step["id"] = fresh_id(scope + (step["id"] or step["member"]), [*earlier, *steps[:place]])
    reviewed = [step["id"] for step in done if step.get("review")]
    for place, step in enumerate(steps):
        groups = [steps[:place], done, steps[place + 1 :]]
        waits = [id for name in step["after"] for id in _meant(name, step, named, groups, team)]
        step["after"] = list(dict.fromkeys([*reviewed, *waits]))
    check_order({step["id"]: step["after"] for step in steps})
    return steps


def _meant(name: str, step: Step, named: dict[str, Step], groups: list[list[Step]], team: Team) -> list[str]:
    """A member's name stands for its steps: those listed before this one, or failing that, any other."""
    if name in named and named[name]["member"] != name:
        return [named[name]["id"]]
    member = team.named(name.removeprefix(HANDOFF))
    for group in groups:
        if ids := [one["id"] for one in group if member and member.named(one["member"])]:
            return ids
    if member and member.named(step["member"]):
        return []
    raise BadInput(f"A step comes after {name}, which has no planned or finished step in this turn.")
