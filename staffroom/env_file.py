"""Reads `.env` into the environment, as editors save it and without changing a password."""

import io
import logging
import os
import re
from pathlib import Path

import webencodings
from dotenv import dotenv_values
from dotenv.parser import parse_stream

from staffroom.errors import ServiceError


def load(path: Path) -> None:
    """What is in the environment already comes first."""
    # A virtual environment is often called .env too.
    if os.environ.get("PYTHON_DOTENV_DISABLED", "").lower() in ("1", "true", "t", "yes", "y") or path.is_dir():
        return
    try:
        # A byte order mark overrides UTF-8. Bytes of another encoding do no harm in a comment.
        text = webencodings.decode(path.read_bytes(), "utf-8")[0]
    except FileNotFoundError:
        return
    except OSError as error:
        raise ServiceError(f"{path.absolute()} cannot be read: {error.strerror}.") from None
    if "\0" in text:
        raise ServiceError(f"{path.absolute()} is not UTF-8 text. Save it as UTF-8. 请将它另存为 UTF-8 编码。")
    # Plain `langgraph dev` has loaded the file already, and has expanded every ${...}, in passwords too.
    expanded = dotenv_values(stream=io.StringIO(text)) if "${" in text else {}
    for name, value in _values(text, path).items():
        if os.environ.get(name) in (None, expanded.get(name)):
            os.environ[name] = value


def _values(text: str, path: Path) -> dict[str, str]:
    values: dict[str, str] = {}

    def expand(reference: re.Match[str]) -> str:
        default = reference[0] if reference[2] is None else reference[2]
        return os.environ.get(reference[1], values.get(reference[1], default))

    for line in parse_stream(io.StringIO(text, newline=None)):
        if line.error:
            logging.getLogger(__name__).warning("Line %d of %s is not NAME=value.", line.original.line, path)
        elif line.key and line.value is not None:
            if "\ufffd" in line.key + line.value:
                raise ServiceError(
                    f"{line.key} in {path.absolute()} is not UTF-8 text. Save the file as UTF-8. "
                    "请将该文件另存为 UTF-8 编码。"
                )
            literal = line.original.string.partition("=")[2].lstrip().startswith("'")
            values[line.key] = line.value if literal else re.sub(r"\$\{(\w+)(?::-([^}]*))?\}", expand, line.value)
    return values
