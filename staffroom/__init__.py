"""A supervised team of agents that does one person's desk work."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from staffroom.engine.as_tool import Approvals, as_tool
    from staffroom.engine.members.check import Check
    from staffroom.engine.members.member import Budget
    from staffroom.engine.members.rounds import Rounds
    from staffroom.engine.members.seat import Seat
    from staffroom.engine.members.tasks import Finished, Task, Written
    from staffroom.engine.public import Agent, Swarm, Tasks, Team
    from staffroom.wrapped import with_approval

__all__ = [
    "Agent",
    "Approvals",
    "Budget",
    "Check",
    "Finished",
    "Rounds",
    "Seat",
    "Swarm",
    "Task",
    "Tasks",
    "Team",
    "Written",
    "as_tool",
    "with_approval",
]

_MODULES = {
    "Approvals": "as_tool",
    "Budget": "members.member",
    "Check": "members.check",
    "Finished": "members.tasks",
    "Rounds": "members.rounds",
    "Written": "members.tasks",
    "Seat": "members.seat",
    "Task": "members.tasks",
    "as_tool": "as_tool",
}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that the command line starts without LangChain.
    if name not in __all__:
        raise AttributeError(f"module 'staffroom' has no attribute {name!r}")
    if name == "with_approval":
        return import_module("staffroom.wrapped").with_approval
    # Every graph's first import, so a project with outdated tools stops here and not at one of them.
    import_module("staffroom.copies").check_importable()
    return getattr(import_module(f"staffroom.engine.{_MODULES.get(name, 'public')}"), name)
