"""Finds the project: the current folder's `langgraph.json`, or else the one that ships with the package."""

import json
import runpy
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

from staffroom import copies
from staffroom.copies import shipped
from staffroom.errors import BadInput


def root() -> Path:
    if not Path("langgraph.json").is_file():
        return shipped()
    copies.check(Path("tools"))
    return Path.cwd()


def configuration(folder: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((folder / "langgraph.json").read_bytes()))
    except ValueError as error:
        raise BadInput(f"{folder / 'langgraph.json'} is not valid JSON: {error}") from None


def anchored(folder: Path) -> dict[str, Any]:
    """The configuration with full paths to its graphs, to be served from any working folder."""

    def full(path: str) -> str:
        file, _, variable = path.rpartition(":")
        return f"{(folder / file).as_posix()}:{variable}" if file.endswith(".py") else path

    found = configuration(folder)
    found["graphs"] = {
        name: full(entry) if isinstance(entry, str) else entry | {"path": full(entry["path"])}
        for name, entry in found.get("graphs", {}).items()
    }
    found["dependencies"] = [str(folder / name) if name[:1] == "." else name for name in found.get("dependencies", [])]
    if (app := found.get("http", {}).get("app")) is not None:
        found["http"]["app"] = full(app)
    # The current folder's .env is loaded already. Read by the server, it would override the shell.
    if found.get("env") == ".env":
        del found["env"]
    return found


def load_graph(name: str, folder: Path | None = None) -> Any:
    folder = folder or root()
    graphs = configuration(folder).get("graphs", {})
    if name not in graphs:
        raise BadInput(f"There is no graph {name!r}. Choose from: {', '.join(graphs)}.")
    entry = graphs[name]
    path, _, variable = (entry if isinstance(entry, str) else entry["path"]).rpartition(":")
    sys.path.insert(0, str(folder))
    return (runpy.run_path(str(folder / path)) if path.endswith(".py") else vars(import_module(path)))[variable]
