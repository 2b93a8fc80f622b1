"""`staffroom init`: a project of one's own, its upgrade, and the configuration for a hosted deployment."""

import json
from argparse import Namespace
from pathlib import Path

from staffroom.cli import copied
from staffroom.cli.project import configuration
from staffroom.cli.upgrade import upgrade
from staffroom.errors import BadInput

HOSTED = "langgraph.hosted.json"


def run(options: Namespace) -> int:
    folder = Path(options.folder)
    try:
        if options.upgrade:
            return upgrade(folder)
        if options.hosted:
            _write_hosted(folder)
            print(f"Wrote {folder / HOSTED}.")
        else:
            _copy_project(folder)
            print(f"Copied the project to {folder}. There, run `staffroom serve`.")
    except OSError as error:
        raise BadInput(f"{error.filename or folder}: {error.strerror}.") from None
    return 0


def _copy_project(folder: Path) -> None:
    if taken := [name for name in (*copied.COPIED, "requirements.txt") if (folder / name).exists()]:
        raise BadInput(f"{folder} already has {', '.join(taken)}. Nothing was copied.")
    files = copied.shipped_files()
    for name, content in (files | {copied.RECORD: copied.record_of(files)}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    (folder / "requirements.txt").write_text(f"staffroom[postgres]{copied.origin()}\n", encoding="utf-8")
    if not (test := folder / "tests/test_team.py").exists():
        test.parent.mkdir(exist_ok=True)
        test.write_bytes(Path(__file__).with_name("first_test.txt").read_bytes())
    # Keys and thread text belong in neither a repository nor an image.
    for name in (".gitignore", ".dockerignore"):
        with (folder / name).open("a") as ignored:
            ignored.write("\n.env\n.langgraph_api/\n__pycache__/\n")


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
