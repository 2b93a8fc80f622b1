"""Reads `mcp.json` in the home folder. A fault in it becomes a server that tells of the fault, and stops nothing."""

import json
import os
import re
from collections.abc import Collection
from typing import Any
from zlib import crc32

from staffroom import settings
from staffroom.errors import BadInput
from staffroom.mcp.entry import KEYS
from staffroom.mcp.server import Misconfigured, Server

WHOLE_FILE = "mcp.json"
_FIT = r"[A-Za-z][A-Za-z0-9_-]{0,51}"


def servers(taken: Collection[str] = ()) -> dict[str, Server]:
    """By the names that the user wrote. Each server's own name is one that a member can have, and not in `taken`."""
    path = settings.PROCESS.home().absolute() / WHOLE_FILE
    try:
        entries = _entries(path.read_bytes())
    except FileNotFoundError, NotADirectoryError:
        return {}
    except (OSError, BadInput) as error:
        why = error.strerror if isinstance(error, OSError) else error
        return {WHOLE_FILE: Misconfigured(_free("mcp", taken), fault=f"{path}: {why}")}
    found: dict[str, Server] = {}
    for written, given in entries.items():
        if isinstance(given, dict) and (given.get("disabled") is True or given.get("enabled") is False):
            continue
        others = {*taken, *(entries.keys() - {written}), *(server.name for server in found.values())}
        name = _free(_as_member_name(written), others)
        try:
            if not isinstance(given, dict):
                raise ValueError('its entry must be an object with a "command" or a "url"')
            if given.get("disabled") not in (None, False):
                raise ValueError('"disabled" must be true or false')
            # Other programs' keys are ignored, those that waive approval among them.
            server = found[written] = Server(name, **{key: given[key] for key in given.keys() & KEYS})
            # What runs must not depend on the folder in which Staffroom happened to be started.
            server.entry.cwd = os.path.join(path.parent, os.path.expanduser(server.entry.cwd))
        except ValueError as error:
            found[written] = Misconfigured(name, fault=f"{path}: {written}: {error}")
    return found


def _entries(content: bytes) -> dict[str, Any]:
    if not content.strip(b"\xef\xbb\xbf \r\n\t"):
        return {}
    try:
        whole = json.loads(content)
    except UnicodeDecodeError:
        raise BadInput("it must be saved as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise BadInput(f"it is not valid JSON: {error}") from None
    entries = whole.get("mcpServers", whole.get("servers", None if whole else {})) if isinstance(whole, dict) else None
    if not isinstance(entries, dict):
        raise BadInput('it must have the form {"mcpServers": {NAME: {...}}}')
    return entries


def _as_member_name(written: str) -> str:
    if re.fullmatch(_FIT, written):
        return written
    name = re.sub(r"[^A-Za-z0-9-]+", "_", written).strip("_-")[:36]
    # The name must stay the same whatever else is in the file: a waiting proposal finds its server by it.
    name = name if name and written.isascii() else f"{name}_{crc32(written.encode(errors='replace')):08x}".lstrip("_")
    return name if name[0].isalpha() and written[:1].isascii() else f"mcp_{name}"


def _free(name: str, taken: Collection[str]) -> str:
    choices = (f"{name[:44]}_mcp{number if number > 1 else ''}" for number in range(1, len(taken) + 2))
    return next(choice for choice in (name, *choices) if choice not in taken)
