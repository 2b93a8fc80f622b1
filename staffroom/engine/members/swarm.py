"""Peers that hand the conversation to each other. One is active, and stays so until it hands over."""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any

from staffroom.engine.members.agent import Agent
from staffroom.engine.members.check import Check
from staffroom.engine.members.member import Budget
from staffroom.engine.members.seat import Seat
from staffroom.engine.members.team import Team
from staffroom.engine.state import Step, Turn


class Swarm(Team):
    supervised = nests = False

    def __init__(
        self,
        name: str,
        description: str,
        peers: Sequence[Agent | Team],
        *,
        check: Check | None = None,
        budget: Budget = Budget(),  # noqa: B008
        response_format: Any = None,
        context_schema: type | None = None,
    ) -> None:
        """The first peer is active when a thread begins."""
        if len({peer.name for peer in peers}) < max(2, len(peers)):
            raise ValueError(f"{name} needs two or more peers, each with its own name.")
        self.peers, seats = peers, []
        for peer in peers:
            seated = copy(peer)
            seated.other_peers = [other for other in peers if other is not peer]
            seats.append(Seat(seated, sees="conversation" if isinstance(peer, Agent) else None))
        super().__init__(
            name,
            description,
            seats,
            check=check,
            budget=budget,
            response_format=response_format,
            context_schema=context_schema,
        )
        self.prompt = None  # type: ignore[assignment]

    def open(self, turn: Turn, request: str, state: Mapping[str, Any], scope: str) -> None:
        names = [peer.name for peer in self.peers]
        active = state["active_agent"] if state.get("active_agent") in names else names[0]
        turn["steps"].append(Step(id=active, purpose="speak", member=active, task=request, after=[]))
