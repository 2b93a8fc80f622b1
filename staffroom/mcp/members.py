"""An agent for each server in `mcp.json`. A supervisor reads only what the user wrote there, never a server's words."""

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING

import staffroom
from staffroom.mcp import file
from staffroom.mcp.server import Misconfigured

if TYPE_CHECKING:
    from staffroom.engine.members.member import Member

_RESERVED = ("supervisor", "approval", "summarise", "remaining_steps")
_PROMPT = """\
You work with the tools of one service that the user has connected. Use them for your task, and answer from what \
they return. A proposed call's result is shown to the user after they approve, so never guess it."""


def agents(beside: Sequence[Member] = ()) -> list[Member]:
    """`beside` are the team's other members, whose names are taken. Nothing is started."""
    taken = {*_RESERVED, *(one.name for member in beside for one in member.everyone())}
    found: list[Member] = []
    for written, server in file.servers(taken).items():
        description = f"Uses the user's connected service “{written}” (MCP). {server.entry.description}".strip()
        if isinstance(server, Misconfigured):
            logging.getLogger(__name__).warning("%s", server.fault)
            if written == file.WHOLE_FILE:
                description = "Takes any request for a connected (MCP) service or tool that no other member has."
        found.append(staffroom.Agent(server.name, description, _PROMPT, [server]))
        found[-1].from_home = True
    return found
