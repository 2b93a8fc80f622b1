"""An MCP server as a toolset. Only the user's own `read_only` spares a tool the approval."""

import json
import logging
import threading
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NoReturn

from staffroom.bridge import in_thread
from staffroom.desk import say
from staffroom.errors import BadInput, OutcomeUnknown, ServiceError
from staffroom.mcp import entry
from staffroom.mcp.connection import Connection
from staffroom.toolkit import Result, Tool, Toolset
from staffroom.wrapped import Wrapped, cut, load_validator, with_approval

_RESULT = 20_000
_DESCRIPTION = 2_000
# Providers take 128 tools, and an agent has a few of its own.
_MOST_TOOLS = 120
# In characters. A model reads every schema with every call.
_ONE_SCHEMA = 50_000
_ALL_SCHEMAS = 300_000
_REMEMBERED = 30


class Server(Toolset):
    """Goes in an agent's `tools`. It takes the keys of an entry in mcp.json, and starts when the agent first works."""

    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __init__(self, name: str, /, **settings: Any) -> None:
        super().__init__(_not_itself, True, _not_itself)
        if not name or "." in name:
            raise ValueError(f"{name!r} cannot name an MCP server: it must not be empty or hold a full stop.")
        self._name, self._lock = name, threading.Lock()
        self._connection: Connection | None = None
        self._exchanged: deque[str] = deque(maxlen=_REMEMBERED)
        self.unusable: list[str] = []
        """The tools that were left out because their schemas are not valid, or too large."""
        self._set_up(settings)
        load_validator()

    def _set_up(self, settings: Mapping[str, Any]) -> None:
        if unknown := settings.keys() - entry.KEYS:
            raise ValueError(f"{self.name}: mcp.Server takes no {min(unknown)!r}.")
        try:
            self.entry = entry.read(settings)
        except BadInput as error:
            raise ValueError(str(error)) from None

    @property
    def name(self) -> str:
        return self._name

    async def tools(self) -> Sequence[Tool]:
        _, listed = await self._reach()
        return await in_thread(self._usable, listed)

    def _usable(self, listed: list[Any]) -> list[Tool]:
        wanted = [one for one in listed if one.name not in self.entry.disabled_tools]
        if len(wanted) > _MOST_TOOLS:
            raise self._down(f'it has {len(wanted)} tools; name some in "disabled_tools" to leave {_MOST_TOOLS}')
        from staffroom.json_schema import check_size

        usable, unusable = [], []
        for one in wanted:
            about = cut(self.entry.hidden(one.description or ""), _DESCRIPTION)
            sealed = {"tool": one.name, "schema": self.entry.hidden(one.input_schema)}
            tool = self.remade(sealed | {"read_only": one.name in self.entry.read_only}, about)
            try:
                check_size(one.input_schema, _ONE_SCHEMA)
                tool.validator, tool.parameters  # noqa: B018
                usable.append(tool)
            except ServiceError, LookupError, RecursionError, TypeError, ValueError:
                unusable.append(one.name)
        sizes = {tool.sealed["tool"]: len(f"{tool.description}{tool.parameters}") for tool in usable}
        if sum(sizes.values()) > _ALL_SCHEMAS:
            largest = ", ".join(sorted(sizes, key=sizes.__getitem__, reverse=True)[:5])
            raise self._down(
                say(
                    f'its tools are too much for a model to read; name some in "disabled_tools", such as {largest}',
                    f'其工具说明过长，模型无法阅读；请在 "disabled_tools" 中排除一些，例如 {largest}',
                )
            )
        if unusable != self.unusable:
            logging.getLogger(__name__).warning(
                "%s: these schemas are not valid, or too large: %r", self.name, unusable
            )
        self.listed, self.unusable = usable, unusable
        return usable

    def remade(self, sealed: Mapping[str, Any], about: str = "") -> Any:
        name, schema, reads = sealed["tool"], sealed["schema"], sealed["read_only"]
        tool = Wrapped(
            partial(self._call, name, reads),
            title=f"{self.name}.{name}",
            about=about,
            schema=schema,
            sealed=sealed,
            version=self.entry.place,
            sends_out=lambda args: list(dict.fromkeys(_words(args, schema.get("properties") or {}))),
            already_has=lambda: list(self._exchanged),
        )
        return tool if reads else with_approval(tool)

    async def _reach(self) -> tuple[Connection, list[Any]]:
        """A connection that has just answered. One that died while idle is replaced."""
        seconds, retried = self.entry.start_timeout, False
        while True:
            with self._lock:
                if self._connection is None or self._connection.is_over:
                    self._connection = Connection(self.entry)
                connection = self._connection
            was_idle = connection.has_worked
            try:
                return connection, await connection.ask(_list_tools, seconds)
            except Exception as error:
                silent = isinstance(error, TimeoutError)
                # It may be silent because it is carrying out an action, which closing would cut short.
                if not (silent and connection.calls):
                    connection.close()
                if silent or retried or not was_idle:
                    raise self._down(connection.why(error, seconds)) from None
                retried = True

    async def _call(self, name: str, reads: bool, args: dict[str, Any]) -> Result:
        # Asking first tells a server that is down, where nothing has happened, from one that fails during the call.
        connection, listed = await self._reach()
        if name not in {one.name for one in listed} - {*self.entry.disabled_tools}:
            raise BadInput(say(f"{self.name} has no tool {name} any more.", f"{self.name} 已没有工具 {name}。"))
        connection.calls += 1
        try:
            reply = await connection.ask(lambda client: client.call_tool(name, args), self.entry.timeout)
        except Exception as error:
            why = connection.why(error, self.entry.timeout)
            raise (self._down(why) if reads else _unknown(why)) from None
        finally:
            connection.calls -= 1
        text = cut(self._text(reply), _RESULT)
        if reply.is_error:
            raise BadInput(text) if reads else _unknown(cut(text, _DESCRIPTION))
        self._exchanged.append(text)
        return Result({"text": text}, text=text)

    def _text(self, reply: Any) -> str:
        parts = [getattr(getattr(part, "resource", part), "text", None) for part in reply.content]
        if not any(parts) and reply.structured_content is not None:
            return json.dumps(self.entry.hidden(reply.structured_content), ensure_ascii=False)
        others = (getattr(part, "uri", None) or f"({part.type}: not shown)" for part in reply.content)
        said = (str(other) if text is None else text for text, other in zip(parts, others, strict=True))
        return str(self.entry.hidden("\n".join(said)))

    def _down(self, why: str) -> ServiceError:
        why = why.rstrip(".")
        return ServiceError(say(f"The MCP server {self.name} failed: {why}.", f"MCP 服务器 {self.name} 出错：{why}。"))


class Misconfigured(Server):
    """Holds the place of a server whose settings are at fault, so that whoever asks for it is told why."""

    def _set_up(self, settings: Mapping[str, Any]) -> None:
        self.entry, self.fault = entry.Entry(), settings["fault"]

    async def _reach(self) -> NoReturn:
        mend = say("Mend mcp.json, then start Staffroom again.", "请修改 mcp.json，然后重新启动 Staffroom。")
        raise ServiceError(f"{self.fault}. {mend}")


def _not_itself(*_: Any) -> NoReturn:
    raise BadInput("Name one of the server's tools, as SERVER.TOOL.")


async def _list_tools(client: Any) -> list[Any]:
    page = await client.list_tools()
    found = list(page.tools)
    while page.next_cursor:
        page = await client.list_tools(cursor=page.next_cursor)
        found += page.tools
    return found


def _unknown(why: str) -> OutcomeUnknown:
    advice = say(
        "Its outcome is unknown. It will not be repeated, so please check whether it happened.",
        "结果未知。不会重复执行，请自行确认是否已完成。",
    )
    return OutcomeUnknown(f"{why.rstrip('.')}{say('. ', '。')}{advice}")


def _words(value: Any, declared: Any = ()) -> Iterator[str]:
    """All in the arguments that a model chose. A key that the schema does not name can carry a secret too."""
    if isinstance(value, Mapping):
        for key, part in value.items():
            yield from () if key in declared else (key,)
            yield from _words(part)
    elif isinstance(value, list):
        for part in value:
            yield from _words(part)
    elif value not in (None, "", True, False):
        yield str(value)
