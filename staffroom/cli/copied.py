"""The files that `staffroom init` copies, and the record by which an upgrade tells which of them were edited."""

import hashlib
import json
from importlib.metadata import distribution
from pathlib import Path

from staffroom.copies import shipped
from staffroom.errors import BadInput

COPIED = ("graphs", "tools", "langgraph.json", ".env.example")
RECORD = ".staffroom-copy.json"


def shipped_files() -> dict[str, bytes]:
    source = shipped()
    paths = (path for name in COPIED for path in (source / name, *sorted((source / name).rglob("*"))))
    return {
        path.relative_to(source).as_posix(): path.read_bytes()
        for path in paths
        if path.is_file() and "__pycache__" not in path.relative_to(source).parts
    }


def digest(content: bytes) -> str:
    # Git changes line endings on Windows, and that is no edit.
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:16]


def record_of(files: dict[str, bytes]) -> bytes:
    return json.dumps({name: digest(content) for name, content in files.items()}, indent=2).encode() + b"\n"


def recorded(project: Path) -> dict[str, str]:
    """Each file's digest as it was copied. The first release wrote no record, so its own is kept here."""
    path = project / RECORD if (project / RECORD).is_file() else Path(__file__).with_name("first_copy.json")
    try:
        return dict(json.loads(path.read_bytes()))
    except ValueError, TypeError:
        raise BadInput(f"{path} is damaged. Restore it or delete it.") from None


def origin() -> str:
    """Where Staffroom came from, as the end of a requirement: the bare name could fetch somebody else's package."""
    installed = distribution("staffroom")
    source = json.loads(installed.read_text("direct_url.json") or "{}")
    if repository := source.get("vcs_info"):
        return f" @ {repository['vcs']}+{source['url']}@{repository['commit_id']}"
    return f" @ {source['url']}" if source else f"=={installed.version}"
