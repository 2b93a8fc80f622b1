"""What `staffroom doctor` tries for each server. No tool is called."""

from collections.abc import Callable
from functools import partial

from staffroom.bridge import wait
from staffroom.errors import ServiceError
from staffroom.mcp import file
from staffroom.mcp.server import Server


def checks() -> dict[str, Callable[[], str]]:
    return {f"MCP {written}": partial(_diagnose, server) for written, server in file.servers().items()}


def _diagnose(server: Server) -> str:
    tools = wait(server.tools())
    names = {tool.sealed["tool"] for tool in tools} | {*server.entry.disabled_tools}
    if server.unusable:
        left_out = ", ".join(server.unusable)
        raise ServiceError(f"These tools are left out, as their schemas are not valid or too large: {left_out}.")
    if unknown := [name for name in server.entry.read_only if name not in names]:
        raise ServiceError(f'"read_only" names {", ".join(unknown)}, but its tools are: {", ".join(sorted(names))}.')
    asking = ", ".join(tool.sealed["tool"] for tool in tools if tool.act)
    return f"It answers, with {len(tools)} tool(s). These need approval: {asking or 'none'}."
