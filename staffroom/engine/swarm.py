"""Peers that hand the conversation to each other. One is active, and stays so until it hands over."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, NotRequired

from langgraph.graph import END
from langgraph.pregel import Pregel
from langgraph.types import Command
from langgraph_swarm import create_swarm

from staffroom.engine import lead, peers, supervisor, thread
from staffroom.engine.agent import Agent
from staffroom.engine.checks import Check
from staffroom.engine.member import Member, check_name, node
from staffroom.engine.records import Conversation, TeamState
from staffroom.engine.team import Budget, Solo, Team, all_actions, outermost


class SwarmState(TeamState):
    active_agent: str


class SwarmConversation(Conversation):
    active_agent: NotRequired[str]


@dataclass(eq=False)
class Swarm(Member):
    name: str
    description: str
    peers: Sequence[Agent | Team]
    """The first is active when a thread begins."""
    _: KW_ONLY
    check: Check | None = None
    """For the peers that have no check of their own."""
    budget: Budget = Budget()  # noqa: RUF009

    def __post_init__(self) -> None:
        check_name(self.name)
        if len({peer.name for peer in self.peers}) < max(2, len(self.peers)):
            raise ValueError(f"{self.name} needs two or more peers, each with its own name.")

    @property
    def graph(self) -> Pregel:
        raise ValueError(f"{self.name} is a swarm, whose peers speak to the user, so it cannot be a team's member.")

    def everyone(self) -> Iterator[Member]:
        for peer in self.peers:
            yield from peer.everyone()

    def compile(self, **options: Any) -> Pregel:
        """It takes `checkpointer` and `store`, which then serve every peer."""
        names = [peer.name for peer in self.peers]
        state: Any = SwarmState
        builder = create_swarm(
            [self._peer(peer) for peer in self.peers], default_active_agent=names[0], state_schema=state
        )
        actions = all_actions(self.peers)
        if actions:
            lead.add_approval(builder, actions, lambda state: state["active_agent"], names)
        for name in names:
            builder.nodes[name].ends = (
                *(other for other in names if other != name),
                *([lead.APPROVAL] * bool(actions)),
                END,
            )
        return outermost(builder, self, SwarmConversation, options)

    def _peer(self, peer: Agent | Team) -> Pregel:
        others = [other for other in self.peers if other is not peer]
        if isinstance(peer, Agent):
            team: Team = Solo.of(replace(peer, tools=[*peer.tools, *map(peers.agent_handover_tool, others)]))
        else:
            team = copy(peer)
        team.budget, team.check = self.budget, team.check or self.check

        async def leave(state: Any) -> Command:
            active = state.get("active_agent", peer.name)
            turn, asked = state.get("turn", {}), thread.last_asked(state["messages"])
            # A message that was refused leaves the turn before it as it was.
            pauses = turn.get("phase") == "approve" and asked >= 0 and turn["heard"] == state["messages"][asked].id
            # Only this turn's messages go back: older ones may have been summarised in the meantime.
            update = {key: state[key] for key in ("turn", "aside") if key in state} | {
                "messages": state["messages"][max(0, asked) :],
                "active_agent": active,
            }
            goto = active if active != peer.name else lead.APPROVAL if pauses else END
            return Command(graph=Command.PARENT, update=update, goto=goto)

        builder = team.builder(leads=True, others=others, base=SwarmState)
        builder.add_node(supervisor.LEAVE, node(leave))
        return builder.compile(name=peer.name)
