"""One server's settings, as Claude Desktop, Cursor, Cline or VS Code write them."""

import os
import re
from collections.abc import Mapping
from functools import cached_property
from itertools import pairwise
from typing import Annotated, Any
from urllib.parse import parse_qsl, unquote, urlsplit
from zlib import crc32

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError, field_validator

from staffroom import settings
from staffroom.errors import BadInput
from staffroom.toolkit import explain

Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]

_VARIABLE = re.compile(r"\$\{(?:env:)?([^{}]+?)(?::-([^{}]*))?\}")
_SECRET_NAME = re.compile(r"(?i)key|token|secret|pass|pwd|auth|credential|cookie")
_SECRET_WORD = r"(?:key|token|secret|password|authorization)"
_SECRET_FLAG = re.compile(rf"(?i)--?[\w-]*{_SECRET_WORD}")
_SECRET_INSIDE = re.compile(rf"(?i)(?:://[^/:@\s]*:(?=[^/@\s]+@)|{_SECRET_WORD}(?:=|: ?)(?:bearer |basic )?)([^@&\s]+)")
# Results are full of such values, and would be useless without them: a word, a number, a path, a site.
_HARMLESS = re.compile(r"[a-z]{1,12}|\d{1,5}|(?:[/~]|[A-Za-z]:[\\/]).*|https?://[\w.:-]+/?|(?:text|application)/.*")
_SHORTEST_SECRET = 4


class Entry(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, hide_input_in_errors=True)

    command: str = ""
    args: list[str] = Field(default=[], repr=False)
    env: dict[str, str] = Field(default={}, repr=False)
    cwd: str = ""
    url: str = Field(default="", repr=False, validation_alias=AliasChoices("url", "serverUrl", "httpUrl"))
    headers: dict[str, str] = Field(default={}, repr=False)
    transport: str = Field(default="", validation_alias=AliasChoices("transport", "type"))
    description: str = ""
    read_only: list[str] = []
    disabled_tools: list[str] = Field(default=[], validation_alias=AliasChoices("disabled_tools", "disabledTools"))
    timeout: Seconds = 60
    start_timeout: Seconds = 30

    @field_validator("timeout")
    @classmethod
    def _in_seconds(cls, value: float) -> float:
        """Some programs count it in milliseconds."""
        return value / 1000 if value >= 1000 else value

    @field_validator("env", "headers", mode="before")
    @classmethod
    def _as_text(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {name: str(value).lower() if isinstance(value, bool) else value for name, value in given.items()}

    @property
    def uses_sse(self) -> bool:
        return self.transport == "sse" or (not self.transport and urlsplit(self.url).path.endswith("/sse"))

    @property
    def place(self) -> str:
        """Changes when calls would go elsewhere, and not when a key is renewed."""
        address = urlsplit(self.url)
        parts = [self.command, self.args, self.cwd, address.netloc.rpartition("@")[2], address.path]
        return f"{crc32(ascii(self.hidden(parts)).encode()):08x}"

    @cached_property
    def _secrets(self) -> list[str]:
        address = urlsplit(self.url)
        named = [*self.env.items(), *self.headers.items(), *parse_qsl(address.query)]
        found = {value for name, value in named if _SECRET_NAME.search(name) or not _HARMLESS.fullmatch(value)}
        found |= {value.partition(" ")[2] for value in self.headers.values() if value in found}
        found |= {self.url if address.query or len(address.path) > 20 else ""}
        # A key is as often on the command line, or the password in a database's address.
        found |= {value for flag, value in pairwise(self.args) if _SECRET_FLAG.fullmatch(flag) and value[:1] != "-"}
        for text in (self.url, *self.args, *self.env.values()):
            found |= {form for inner in _SECRET_INSIDE.findall(text) for form in (inner, unquote(inner))}
        return sorted((value for value in found if len(value) >= _SHORTEST_SECRET), key=len, reverse=True)

    def hidden(self, said: Any) -> Any:
        """What a server said, as text or JSON, without the secrets that it was given."""
        if isinstance(said, dict):
            return {self.hidden(key): self.hidden(value) for key, value in said.items()}
        if isinstance(said, list):
            return list(map(self.hidden, said))
        for secret in self._secrets if isinstance(said, str) else ():
            said = said.replace(secret, "***")
        return said


KEYS = {
    str(key) for name, field in Entry.model_fields.items() for key in getattr(field.validation_alias, "choices", [name])
}


def read(given: Mapping[str, Any]) -> Entry:
    """No message quotes a value, which may be a secret."""
    filled = {key: value for key, value in given.items() if value is not None}
    for key in filled.keys() & {"command", "args", "env", "cwd", "url", "serverUrl", "httpUrl", "headers"}:
        filled[key] = _expanded(filled[key])
    try:
        entry = Entry.model_validate(filled)
    except ValidationError as error:
        raise BadInput(explain(error)) from None
    if bool(entry.command) == bool(entry.url):
        raise BadInput('give either a "command" or a "url"')
    if entry.url and not re.match(r"(?i)https?://(?:[^/\s\[\]]+|\[[\da-f:]+\](?::\d+)?)(?:/|$)", entry.url):
        raise BadInput('"url" must be an address that begins with http:// or https://')
    if wrong := [name for name, value in entry.headers.items() if not re.fullmatch(r"[ -~]*", name + value)]:
        raise BadInput(f"the header {wrong[0]} may hold only ASCII characters, on one line")
    return entry


def _expanded(given: Any) -> Any:
    if isinstance(given, Mapping):
        return {key: _expanded(value) for key, value in given.items()}
    if isinstance(given, list | tuple):
        return list(map(_expanded, given))
    if isinstance(given, os.PathLike):
        return os.fspath(given)
    return _VARIABLE.sub(_value, given) if isinstance(given, str) else given


def _value(variable: re.Match[str]) -> str:
    name, default = variable.groups()
    if (value := os.path.expanduser("~") if name == "userHome" else settings.text(name) or default) is None:
        raise BadInput(f"it uses the variable {name}, which is not set")
    return value
