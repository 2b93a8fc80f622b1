"""MCP servers as agents and as tools. The protocol's library is loaded only when a server is first used."""

from staffroom.mcp.members import agents
from staffroom.mcp.server import Server

__all__ = ["Server", "agents"]
