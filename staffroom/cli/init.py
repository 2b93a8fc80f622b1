"""`staffroom init`: a project of one's own, and the configuration for a hosted deployment."""

import json
import shutil
from argparse import Namespace
from importlib.metadata import distribution
from pathlib import Path

from staffroom.cli.project import configuration, shipped
from staffroom.errors import BadInput

HOSTED = "langgraph.hosted.json"
_COPIED = ("graphs", "tools", "langgraph.json", ".env.example")


def run(options: Namespace) -> int:
    folder = Path(options.folder)
    try:
        if options.hosted:
            _write_hosted(folder)
            print(f"Wrote {folder / HOSTED}.")
        else:
            _copy_project(folder)
            print(f"Copied the project to {folder}. There, copy .env.example to .env and run `staffroom serve`.")
    except OSError as error:
        raise BadInput(f"{error.filename}: {error.strerror}.") from None
    return 0


def _copy_project(folder: Path) -> None:
    if taken := [name for name in (*_COPIED, "requirements.txt") if (folder / name).exists()]:
        raise BadInput(f"{folder} already has {', '.join(taken)}. Nothing was copied.")
    folder.mkdir(parents=True, exist_ok=True)
    for name in _COPIED:
        if (source := shipped() / name).is_dir():
            shutil.copytree(source, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copyfile(source, folder / name)
    (folder / "requirements.txt").write_text(f"staffroom[postgres]{_origin()}\n", encoding="utf-8")
    # Keys and thread text belong in neither a repository nor an image.
    for name in (".gitignore", ".dockerignore"):
        with (folder / name).open("a") as ignored:
            ignored.write("\n.env\n.langgraph_api/\n__pycache__/\n")


def _origin() -> str:
    """Where this copy came from: the bare name could fetch somebody else's package."""
    installed = distribution("staffroom")
    source = json.loads(installed.read_text("direct_url.json") or "{}")
    if repository := source.get("vcs_info"):
        return f" @ {repository['vcs']}+{source['url']}@{repository['commit_id']}"
    return f" @ {source['url']}" if source else f"=={installed.version}"


def _write_hosted(folder: Path) -> None:
    """A custom checkpointer or store would replace the deployment's own database with a file in its container."""
    hosted = configuration(folder)
    for key in ("checkpointer", "store"):
        if hosted.get(key, {}).get("path", "").startswith("staffroom.server."):
            del hosted[key]
    for graph in hosted.get("graphs", {}).values():
        # `langgraph dockerfile` puts the graphs between single quotes and escapes nothing.
        if isinstance(graph, dict) and "description" in graph:
            graph["description"] = graph["description"].replace("'", "’")
    (folder / HOSTED).write_text(json.dumps(hosted, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
