"""Finds the tool that `staffroom tool` names: by reading `tools/` if it can, or else by importing the project."""

import sys
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from staffroom import copies
from staffroom.bridge import wait
from staffroom.cli.project import root
from staffroom.errors import BadInput
from staffroom.toolkit import Tool, Toolset, toolset_of
from staffroom.wrapped import adopted


def find_tool(name: str) -> Tool:
    folder = root()
    sys.path.insert(0, str(folder))
    modules = {
        found: path.stem
        for path in sorted(folder.glob("tools/*.py"))
        for found in copies.tools_in(path.read_text(encoding="utf-8"))
    }
    if name in modules:
        return adopted(getattr(import_module(f"tools.{modules[name]}"), name))
    names, faults = set(modules), list[str]()
    for tool in _declared(folder, faults):
        if isinstance(tool, Toolset) and tool.name in (name, toolset_of(name)):
            held = {one.name: one for one in wait(tool.tools())}
        else:
            held = {tool.name: tool}
        if name in held:
            return held[name]
        names |= held.keys()
    raise BadInput(" ".join([f"There is no tool {name!r}. Choose from: {', '.join(sorted(names))}.", *faults]))


def _declared(folder: Path, faults: list[str]) -> Iterator[Tool]:
    """Tools that propose come first: a LangChain tool may also be there bare, and would then act."""
    from langchain_core.tools import BaseTool

    from staffroom.engine.members.member import Member

    values: list[object] = []
    for path in [*sorted(folder.glob("tools/*.py")), *sorted(folder.glob("graphs/*.py"))]:
        try:
            values += vars(import_module(f"{path.parent.name}.{path.stem}")).values()
        except Exception as error:
            faults.append(f"{path.parent.name}/{path.name} could not be imported: {error!r}.")
    members = [one for value in values if isinstance(value, Member) for one in value.everyone()]
    held = [tool for member in members for tool in (*getattr(member, "tools", ()), member.look_up)]
    found = [adopted(value) for value in (*held, *values) if isinstance(value, Tool | BaseTool)]
    yield from sorted(found, key=lambda tool: not tool.act)
