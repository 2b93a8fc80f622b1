"""A project from `staffroom init` holds a copy of `tools/`, which fits only the services that it was written for."""

import re
import shlex
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from staffroom.errors import ServiceError

STAMP = re.compile(r"^STAFFROOM_TOOLS_FORMAT = (\d+)", re.M)
"""In `tools/__init__.py`. Raise it there with any change to the services that an older copy would not survive."""
_UNSTAMPED = 1


def shipped() -> Path:
    package = Path(__file__).parent
    return package / "project" if (package / "project").is_dir() else package.parent


def format_of(tools: Path) -> int | None:
    """None if the folder holds only the user's own tools."""
    if stamp := STAMP.search(_text(tools / "__init__.py")):
        return int(stamp[1])
    on_our_services = [text for text in _modules(tools) if "staffroom.services" in text]
    return _UNSTAMPED if _tool_names(on_our_services) & _tool_names(_modules(shipped() / "tools")) else None


def check(tools: Path) -> None:
    found, current = format_of(tools), format_of(shipped() / "tools")
    if found is None or current is None or found == current:
        return
    project = tools.absolute().parent
    if found > current:
        raise ServiceError(f"The project in {project} was made by a newer Staffroom. Upgrade Staffroom.")
    raise ServiceError(
        f"The project in {project} holds an older Staffroom's tools, which do not work with this one. "
        f"Run `staffroom init --upgrade {shlex.quote(str(project))}`. It keeps what you wrote, and makes a backup."
    )


@cache
def check_importable() -> None:
    """Checks the folder that `import tools` would find."""
    spec = find_spec("tools")
    for folder in (spec and spec.submodule_search_locations) or ():
        check(Path(folder))


def _tool_names(modules: list[str]) -> set[str]:
    return {name for text in modules for name in tools_in(text)}


def tools_in(module: str) -> list[str]:
    """Reading the text is far quicker than importing a domain's libraries, and works on a copy that cannot load."""
    return re.findall(r"(?m)^@tool\(.*\n(?:async )?def (\w+)", module)


def _modules(folder: Path) -> list[str]:
    return [_text(path) for path in folder.iterdir() if path.suffix == ".py"] if folder.is_dir() else []


def _text(path: Path) -> str:
    return path.read_text("utf-8-sig", "replace") if path.is_file() else ""
