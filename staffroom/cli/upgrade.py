"""`staffroom init --upgrade`: renews a project's copied files, and keeps what the user wrote."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from staffroom import copies
from staffroom.cli import additions, copied
from staffroom.cli.project import configuration
from staffroom.errors import BadInput, ServiceError

_STAMPED = "tools/__init__.py"
_LOAD_ALL = """
from staffroom.cli import project
for name in project.configuration(project.root()).get("graphs", {}):
    project.load_graph(name)
"""


@dataclass(frozen=True)
class Change:
    name: str
    content: bytes | None
    """None removes the file."""
    report: str = ""


def upgrade(project: Path) -> int:
    configuration(project)
    found, current = copies.format_of(project / "tools"), copies.format_of(copies.shipped() / "tools")
    if found and current and found > current:
        copies.check(project / "tools")
    changes = _plan(project) if found else []
    if not any(change.report for change in changes):
        print(f"{project} holds no outdated copy of Staffroom's files. Nothing was changed.")
        return 0
    backup = _back_up(project, changes)
    for change in changes:
        _apply(project / change.name, change.content)
        if change.report:
            print(change.report)
    print(f"The earlier files are in {backup}.", flush=True)
    _check_loads(project)
    print("Every graph loads.")
    return 0


def _plan(project: Path) -> list[Change]:
    new, as_copied = copied.shipped_files(), copied.recorded(project)
    now = {name: (project / name).read_bytes() for name in sorted({*new, *as_copied}) if (project / name).is_file()}
    edited = {name for name, content in now.items() if copied.digest(content) != as_copied.get(name)}
    changes = [Change(name, None, f"Removed {name}.") for name in sorted(now.keys() - new.keys() - edited)]
    for name, content in new.items():
        is_tool, renewed = name.startswith("tools/"), copied.digest(content) != as_copied.get(name)
        if name not in now:
            # A graph that the user deleted stays deleted. The tools import each other, so all must be there.
            changes += [Change(name, content, f"Added {name}.")] if is_tool or name not in as_copied else []
        elif copied.digest(now[name]) == copied.digest(content):
            continue
        elif name not in edited:
            changes.append(Change(name, content, f"Renewed {name}."))
        elif renewed and is_tool:
            changes.append(_merged(project, name, new))
        elif renewed:
            changes.append(Change(f"{name}.new", content, f"Kept your {name}. The new version is {name}.new."))
    changes += _requirements(project)
    # The stamp and the record go last, so that an upgrade that was cut short is done again.
    changes.sort(key=lambda change: change.name == _STAMPED)
    return [*changes, Change(copied.RECORD, copied.record_of(new))]


def _merged(project: Path, name: str, new: dict[str, bytes]) -> Change:
    old = (project / name).read_bytes()
    if name == _STAMPED:
        stamp = new[name].decode()
        kept = [line for line in old.decode("utf-8-sig").splitlines() if line not in stamp.splitlines()]
        text = "".join(f"{line}\n" for line in kept if not copies.STAMP.match(line))
        return Change(name, (text + stamp).encode(), f"Stamped your {name}.")
    ours = {tool for content in new.values() for tool in copies.tools_in(content.decode())}
    try:
        used = additions.imported(name.removesuffix(".py").replace("/", "."), _own_sources(project))
        content, own = additions.carried(old, new[name], used, ours)
    except (SyntaxError, UnicodeDecodeError) as error:
        raise BadInput(f"{project / name} is not valid UTF-8 Python: {error}. Nothing was changed.") from None
    moved = f" Your {', '.join(own)} went with it." if own else ""
    return Change(name, content, f"Renewed {name}, which you had edited.{moved} Any other edit is in the backup.")


def _own_sources(project: Path) -> list[bytes]:
    """The project's modules that the user wrote or edited."""
    sources, as_copied = [], set(copied.recorded(project).values())
    for path in (*project.glob("*.py"), *project.glob("graphs/**/*.py"), *project.glob("tools/**/*.py")):
        with suppress(SyntaxError):
            compile(source := path.read_bytes(), path, "exec")
            sources += [] if copied.digest(source) in as_copied else [source]
    return sources


def _requirements(project: Path) -> list[Change]:
    """An image must not be built from the new tools and the old Staffroom."""
    path = project / "requirements.txt"
    old = path.read_bytes() if path.is_file() else b""
    source = copied.origin().encode()
    new = re.sub(rb"(?m)^(staffroom(?:\[.*?\])?)(?: @ |==)\S+", lambda line: line[1] + source, old)
    return [] if new == old else [Change(path.name, new, f"Pointed {path.name} at this Staffroom.")]


def _back_up(project: Path, changes: list[Change]) -> Path:
    backup = Path(tempfile.mkdtemp(prefix=f"backup-{datetime.now(UTC):%Y-%m-%d}-", dir=project))
    for change in changes:
        if (project / change.name).is_file():
            (backup / change.name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(project / change.name, backup / change.name)
    return backup


def _apply(path: Path, content: bytes | None) -> None:
    if content is None:
        return path.unlink()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.part")
    draft.write_bytes(content)
    draft.replace(path)


def _check_loads(project: Path) -> None:
    # -P keeps a project's own module from being taken for Staffroom's.
    command, env = [sys.executable, "-P", "-c", _LOAD_ALL], os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    loading = subprocess.run(command, cwd=project, env=env, capture_output=True, text=True, errors="replace")
    if loading.returncode:
        files = re.findall(rf'File "{re.escape(str(project.resolve()))}.([^"]+)", (line \d+)', loading.stderr)
        where = ", ".join(files[-1]) if files else "langgraph.json"
        reason = loading.stderr.strip().rpartition("\n")[2]
        raise ServiceError(f"The files are upgraded, but {where} needs a change from you: {reason}")
