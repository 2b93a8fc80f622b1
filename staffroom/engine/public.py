"""The declarations as users meet them: each can be compiled to a graph of its own."""

from typing import Any

from langgraph.pregel import Pregel

from staffroom.engine import graph
from staffroom.engine.members import agent, swarm, tasks, team


class _Compiles:
    def compile(self, **options: Any) -> Pregel:
        """The outermost graph. It takes `checkpointer` and `store`, which then serve every member."""
        assert isinstance(self, team.Team | agent.Agent)
        return graph.compile_team(self if isinstance(self, team.Team) else team.Solo(self), options)


class Agent(_Compiles, agent.Agent):
    """A specialist."""


class Team(_Compiles, team.Team):
    """Members under a supervisor."""


class Tasks(_Compiles, tasks.Tasks):
    """Members with a fixed plan."""


class Swarm(_Compiles, swarm.Swarm):
    """Peers that hand the conversation to each other."""
