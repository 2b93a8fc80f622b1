"""The declaration of a specialist."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from langchain.agents.middleware import AgentMiddleware
from langchain_core.tools import BaseTool

from staffroom.engine.members.member import Member, check_name
from staffroom.engine.members.response_format import declared
from staffroom.models.clients import Model
from staffroom.toolkit import Tool
from staffroom.wrapped import adopted


@dataclass(eq=False)
class Agent(Member):
    name: str
    description: str = ""
    prompt: str = ""
    tools: Sequence[Tool | BaseTool | Callable[..., Any]] = ()
    _: KW_ONLY
    look_up: Tool | None = None
    """A read-only tool whose arguments the supervisor can put on the handoff, to save this agent a model call."""
    guess_look_up: Callable[[str], dict[str, Any] | None] | None = None
    """From the task to the look-up's arguments, for a handoff that gives none."""
    model: Model | None = None
    cites: bool = False
    """Its results are sources to be read, never plain data, and without one it has no answer."""
    preferences: bool = True
    """Whether its model is told the user's long-term memory."""
    middleware: Sequence[AgentMiddleware] = ()
    response_format: Any = None
    """A Pydantic model, a dataclass, a TypedDict or a JSON schema that its answer must fit."""
    context_schema: type | None = None
    """The fields of a run's context that its tools read."""
    role: str = ""
    goal: str = ""
    backstory: str = ""

    def __post_init__(self) -> None:
        check_name(self.name)
        self.format = declared(self.response_format, self.name)
        self.tools = [tool if isinstance(tool, BaseTool) else adopted(tool) for tool in self.tools]
        self.look_up = self.look_up and adopted(self.look_up)
        if self.look_up and self.look_up.ends_step:
            raise ValueError(f"{self.name}: a look-up must be read-only, and {self.look_up.name} is not.")
        held = [tool for tool in (*self.tools, self.look_up) if tool]
        acting = {tool.name for tool in held if isinstance(tool, Tool) and tool.act}
        if bare := acting & {tool.name for tool in held if not (isinstance(tool, Tool) and tool.act)}:
            raise ValueError(f"{self.name} holds {min(bare)} both with approval and without it.")
        self.description = self.description or ": ".join(filter(None, [self.role, self.goal]))
        if not self.description:
            raise ValueError(
                f"{self.name} needs a description, or a role and a goal, so that a supervisor can pick it."
            )
        persona = [self.role and f"You are {self.role}.", self.backstory, self.goal and f"Your goal: {self.goal}"]
        self.prompt = self.prompt or " ".join(filter(None, persona)) or self.description

    def own_tools(self) -> list[Tool]:
        return [tool for tool in (*self.tools, self.look_up) if isinstance(tool, Tool)]

    def has_other_tools(self) -> bool:
        return not all(isinstance(tool, Tool) for tool in self.tools)

    @property
    def proposes(self) -> bool:
        return any(tool.act for tool in self.own_tools())
