"""What an ideal model replies in each system. It knows the workload, and reads how far a turn is from the prompt."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from benchmarks.peers import direct, marks, prompts, stand_ins
from benchmarks.peers.workload import BenchmarkError, Call, Step, Turn, Workload
from staffroom import Agent, Team
from staffroom.engine.members.member import Member
from staffroom.engine.memory import summary
from staffroom.engine.turn import handoffs

ToolCall = tuple[str, dict[str, Any]]
_SUMMARY_TOKENS = 330
_QUERIES = 10


@dataclass
class Reply:
    text: str = ""
    calls: list[ToolCall] = field(default_factory=list)


class IdealModel:
    def __init__(self, workload: Workload, team: Team, forgetful: bool = False) -> None:
        """A forgetful model gives a handoff only its task, and `calculate` only its expression."""
        self.workload, self.team, self.forgetful = workload, team, forgetful
        self.closing = {tool.name for tool in stand_ins.tools(*stand_ins.agents(team)) if direct.ends_turn(tool)}
        self.closing -= {"calculate"} if forgetful else set()
        self.members = {member.name: member for member in team.everyone()}
        self.openings = {name: member.prompt or "" for name, member in self.members.items()}
        self.openings |= {"summary": summary.PROMPT, prompts.FRONT_DESK: prompts.GENERALIST}

    def reply(self, system: str, messages: Sequence[dict[str, Any]]) -> tuple[str, Turn, Reply]:
        """Who is asking, in which turn, and the reply."""
        texts = [text_of(message) for message in messages]
        role = next(name for name, opening in self.openings.items() if texts[0].startswith(opening))
        seen = marks.read("\n".join(texts))
        turns = [self.workload.turns[id] for id in seen["turn"]]
        turns += [self.workload.turn_of[id] for id in seen["task"] | seen["said"] | seen["done"]]
        if len({turn.conversation for turn in turns}) != 1:
            raise BenchmarkError(f"{role} was not shown exactly one conversation.")
        turn = max(turns, key=lambda turn: turn.id)
        if role == "summary":
            return role, turn, Reply(marks.padded("So far:", _SUMMARY_TOKENS))
        asked = next(text for text, m in zip(texts[::-1], messages[::-1], strict=True) if m["role"] == "user")
        if system == "staffroom":
            # A step's own task comes last. An earlier step's result may quote another.
            asked = "".join(asked.rpartition("task_")[1:])
        view = _View(self, self.members.get(role), turn, seen, marks.read(asked)["task"])
        return role, turn, getattr(view, system)()


def text_of(message: Mapping[str, Any]) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


class _View:
    """One prompt as the model understands it. Each public method is the best reply in the system of that name."""

    def __init__(
        self, model: IdealModel, me: Member | None, turn: Turn, seen: dict[str, set[int]], tasks: set[int]
    ) -> None:
        self.model, self.me, self.turn, self.seen = model, me, turn, seen
        self.top, self.direct = me is model.team, False
        self.specialists = model.team.specialists()
        briefed = [step for step in turn.steps if step.id in tasks]
        self.mine = briefed or (_held_by(me, turn.steps) if me else turn.steps)
        self.answered = {step for step in turn.steps if step.id in seen["done"] | seen["told"] | seen["said"]}
        self.visible = self.answered | {step for step in turn.steps if not step.owed and not self._due(step)}
        # A brief is taken to carry the results that its steps wait for.
        self.settled = self.visible | (set(turn.steps) - set(briefed) if briefed else set())

    def staffroom(self) -> Reply:
        if self.top:
            if self.answered and not self.model.forgetful:
                raise BenchmarkError("The supervisor was asked to plan again.")
            return Reply(calls=[self._handoff(step) for step in self.turn.steps if step not in self.answered])
        (step,) = self.mine
        if not self.visible.issuperset(step.after):
            if self.model.forgetful:
                return Reply(calls=[("hand_back", {"reason": "It needs another step's result."})])
            raise BenchmarkError(f"{step.agent} was not given the results that it waits for.")
        calls = self._next_round(step, closes=True)
        assert isinstance(self.me, Agent)
        asking = {tool.name for tool in stand_ins.tools(self.me) if tool.ends_step}
        for call, (name, args) in zip(self._due(step), calls, strict=True):
            if name in asking:
                args["finished"] = call == step.calls[-1]
        return Reply(calls=calls) if calls else _answer("said" if step.owed else "done", [step])

    def supervisor_nested(self) -> Reply:
        if not isinstance(self.me, Team):
            return self._work("done")
        return self._transfer([seat.member for seat in self.me.seats]) or self._retell()

    def supervisor_flat(self) -> Reply:
        if not self.top:
            return self._work("said")
        # Earlier answers of the turn already stand in the thread, so only the last is forwarded.
        return self._transfer(self.specialists) or Reply(
            calls=[("forward_message", {"from_agent": self.turn.steps[-1].agent})]
        )

    def tools_nested(self) -> Reply:
        if not isinstance(self.me, Team):
            return self._work("done")
        return self._delegate([seat.member for seat in self.me.seats]) or self._retell()

    def tools_flat(self) -> Reply:
        return (self._delegate(self.specialists) or self._retell()) if self.top else self._work("done")

    def swarm(self) -> Reply:
        reply = self._work("said", shares_results=True) if self.me else Reply()
        if not reply.calls:
            self.settled |= set(self._reach(self.mine) if self.me else ())
            # An agent answers and hands over in one reply.
            reply.calls = (self._transfer(self.specialists, self.turn.steps) or Reply()).calls
        return reply

    openai_agents = swarm

    def one_agent(self) -> Reply:
        return self._work("said", shares_results=True)

    def swarm_direct(self) -> Reply:
        self._return_directly()
        return self.swarm()

    def one_agent_direct(self) -> Reply:
        self._return_directly()
        return self.one_agent()

    def _return_directly(self) -> None:
        self.direct = True
        shown = {step for step in self.turn.steps if self._closes(step) and not self._due(step)}
        self.answered, self.settled = self.answered | shown, self.settled | shown

    def _closes(self, step: Step) -> bool:
        """Whether the wording of the step's last tool can be its answer."""
        return bool(step.calls) and step.calls[-1].tool in self.model.closing

    def _due(self, step: Step) -> list[Call]:
        return next((calls for calls in step.rounds if any(call.id not in self.seen["got"] for call in calls)), [])

    def _next_round(self, step: Step, closes: bool = False) -> list[ToolCall]:
        calls = [(call.tool, stand_ins.arguments(call.tool, [call], step.written_tokens)) for call in self._due(step)]
        if closes and self._closes(step) and step.calls[-1] in self._due(step) and calls[-1][0] == "calculate":
            calls[-1][1]["say"] = marks.padded(f"said_{step.id} {{1}}", step.answer_tokens)
        return calls

    def _reach(self, steps: Sequence[Step]) -> list[Step]:
        """Those of `steps` that can be done now, one after another, with nobody else's help."""
        found: list[Step] = []
        for step in steps:
            if step not in self.settled and self.settled.union(found).issuperset(step.after):
                found.append(step)
        return found

    def _work(self, kind: str, shares_results: bool = False) -> Reply:
        """The next round of all my steps at once, or else their answers."""
        worked, calls = set(self.settled), []
        for step in self._reach(self.mine):
            if worked.issuperset(step.after):
                calls += (due := self._next_round(step, closes=self.direct))
                worked |= set() if due else {step}
        finished = self.direct and self._finishes(calls, worked)
        for name, args in calls:
            if self.direct and (name in self.model.closing or name == "calculate"):
                args["finished"] = finished
        if calls and not finished:
            return Reply(calls=calls)
        fresh = [step for step in self.mine if step in worked - self.answered]
        return Reply(_answer(kind, [step for step in fresh if step.owed or not shares_results]).text, calls)

    def _finishes(self, calls: Sequence[ToolCall], worked: set[Step]) -> bool:
        """Whether these calls all return directly, and give every answer that cannot be written beside them."""
        return all(name in self.model.closing for name, _ in calls) and all(
            step in self.mine
            and worked.issuperset(step.after)
            and self._closes(step)
            and step.calls[-1] in self._due(step)
            for step in set(self.turn.steps) - worked
        )

    def _transfer(self, members: Sequence[Member], steps: Sequence[Step] | None = None) -> Reply | None:
        """One handoff a reply, first to a member that can finish in a single visit."""
        left = {
            member: _held_by(member, [s for s in steps or self.mine if s not in self.settled]) for member in members
        }
        ready = [member for member in members if self._reach(left[member])]
        if not ready:
            return None
        best = min(ready, key=lambda member: (self._reach(left[member]) != left[member], left[member][0].id))
        return Reply(calls=[(f"transfer_to_{best.name}", {})])

    def _delegate(self, members: Sequence[Member]) -> Reply | None:
        """Every delegate that can start, in one reply. A specialist gets a call for each independent chain."""
        calls = []
        for member in members:
            steps = self._reach(_held_by(member, self.mine))
            for group in [steps] if steps and isinstance(member, Team) else _chains(steps):
                calls.append((member.name, {"task": self._brief(group)}))
        return Reply(calls=calls) if calls else None

    def _retell(self) -> Reply:
        if self.top:
            return _answer("said", [step for step in self.mine if step.owed])
        fresh = [step for step in self.mine if step.id in self.seen["done"] - self.seen["told"]]
        wanted = [step for step in fresh if step.owed or not set(fresh).issuperset(step.feeds)]
        return Reply(marks.padded(marks.marked("told", (s.id for s in fresh)), sum(s.answer_tokens for s in wanted)))

    def _brief(self, steps: Sequence[Step]) -> str:
        return marks.padded(marks.marked("task", (step.id for step in steps)), self.model.workload.brief_tokens)

    def _handoff(self, step: Step) -> ToolCall:
        name = f"transfer_to_{step.agent}"
        if not any(member.name == step.agent for member in handoffs.offered(self.model.team)):
            seat = self.model.team.seat_of(step.agent)
            assert seat
            named = {"member": step.agent, "after": list(map(self._id, step.after))}
            return f"transfer_to_{seat.member.name}", {"task": self._brief([step])} | named
        if self.model.forgetful:
            # With no `after`, results reach a step only in its task, once the supervisor has seen them.
            told = marks.marked("told", (each.id for each in step.after if each in self.answered))
            return name, {"task": marks.padded(f"task_{step.id} {told}", self.model.workload.brief_tokens)}
        args: dict[str, Any] = {"task": self._brief([step])}
        if self._id(step) != step.agent:
            args["id"] = self._id(step)
        look_up = None if step.after else self._look_up(step)
        args |= look_up or {}
        if step.after:
            args["after"] = list(map(self._id, step.after))
        if not step.owed:
            args |= {"hide": True} | ({"data_only": True} if look_up and len(step.rounds) == 1 else {})
        return name, args

    def _id(self, step: Step) -> str:
        alone = sum(each.agent == step.agent for each in self.turn.steps) == 1
        return step.agent if alone else f"step{self.turn.steps.index(step) + 1}"

    def _look_up(self, step: Step) -> dict[str, Any] | None:
        """The first round as one call of the specialist's look-up, where it is exactly that."""
        tool = self.model.members[step.agent].look_up
        if not tool or not step.rounds:
            return None
        first, covered = step.rounds[0], stand_ins.covered(tool.name)
        fits = len(first) <= (_QUERIES if tool.name == "web_search" else 1)
        return stand_ins.arguments(tool.name, first) if fits and all(c.tool in covered for c in first) else None


def _held_by(member: Member, steps: Sequence[Step]) -> list[Step]:
    names = {specialist.name for specialist in member.specialists()}
    return [step for step in steps if step.agent in names]


def _chains(steps: Sequence[Step]) -> list[list[Step]]:
    chains: list[list[Step]] = []
    for step in steps:
        joined = [chain for chain in chains if set(chain).intersection(step.after)]
        chains = [chain for chain in chains if chain not in joined]
        chains.append([*(each for chain in joined for each in chain), step])
    return chains


def _answer(kind: str, steps: Sequence[Step]) -> Reply:
    parts = (marks.padded(f"{kind}_{s.id}" + f" {marks.FIGURE}" * bool(s.calls), s.answer_tokens) for s in steps)
    return Reply("\n".join(parts))
