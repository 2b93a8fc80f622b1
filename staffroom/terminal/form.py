"""Edits a request's arguments, one field at a time."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import Any

from prompt_toolkit.key_binding import KeyBindings
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from staffroom.desk import say
from staffroom.replies import yes_or_no
from staffroom.terminal.conventions import table
from staffroom.terminal.keyboard import typed
from staffroom.terminal.text import harmless, one_line
from staffroom.terminal.turn import Request

_FORMS = table("forms")
_KINDS = {str: "string", bool: "boolean", list: "array"}
_ENTRY = re.compile(r'(?:"[^"]*"|[^,;，；、])+')
_DAY = timedelta(days=1)

_SAVE = KeyBindings()
_SAVE.add("c-s")(lambda event: event.current_buffer.validate_and_handle())


class Form:
    def __init__(self, console: Console, request: Request) -> None:
        self.console, self.proposed, self.args = console, request.args, dict(request.args)
        self.wrapped = bool(request.schema.get("x-wrapped"))
        tool: Any = {} if self.wrapped else _FORMS["tools"].get(request.name, {})
        self.times: list[str] = tool.get("times", [])
        hidden = [*tool.get("hidden", []), *([] if self.args.get(files := tool.get("files")) else [files])]
        offered = {name: {} for name in self.args} | request.schema.get("properties", {})
        self.fields: Mapping[str, Any] = {
            # `true` is a schema too.
            name: field if isinstance(field, dict) else {}
            for name, field in offered.items()
            if name not in hidden
        }
        ours = set() if self.wrapped else {"title", "start", "end"} & self.args.keys()
        self.needed = {*request.schema.get("required", []), *ours}

    async def fill(self) -> bool:
        """Whether the user approved the arguments as they now stand."""
        question = say(
            "number or name of a field to change · y approve as shown · n back > ",
            "输入要修改的字段编号或名称 · y 按此批准 · n 返回 > ",
        )
        while True:
            names = {
                key.casefold(): name
                for place, name in enumerate(self.fields, 1)
                for key in (str(place), name, self._label(name))
            }
            self.console.print(self._table())
            answer = (await typed(self.console, question)).strip().casefold()
            if answer in names:
                with suppress(KeyboardInterrupt, EOFError):
                    await self._change(names[answer])
            elif (verdict := yes_or_no(answer)) is not None:
                return verdict

    def edited(self) -> dict[str, Any]:
        """The calendar moves an end that comes back letter for letter, so one that is meant to stay is written anew."""
        moved, end = self.args.get("start") != self.proposed.get("start"), self.args.get("end")
        if self.times and moved and end and end == self.proposed.get("end"):
            return self.args | {"end": end.replace("-", "", 2)}
        return self.args

    def _table(self) -> Table:
        columns = Column(style="dim", justify="right"), Column(style="bold", no_wrap=True), Column(overflow="fold")
        rows = Table(*columns, box=None, show_header=False)
        for place, name in enumerate(self.fields, 1):
            rows.add_row(str(place), Text(self._label(name)), Text(self._written(name)))
        return rows

    async def _change(self, name: str) -> None:
        before = text = self._written(name)
        choices = " / ".join(map(str, self.fields[name].get("enum", [])))
        question, options = one_line(f"{self._label(name)} {choices and f'({choices})'}") + ": ", {}
        if name in _FORMS["long"] or "\n" in text:
            question = say(
                "Ctrl-S keeps · Ctrl-C discards · Ctrl-X Ctrl-E opens your editor\n",
                "Ctrl-S 保存 · Ctrl-C 放弃 · Ctrl-X Ctrl-E 打开编辑器\n",
            )
            options = {"multiline": True, "key_bindings": _SAVE, "enable_open_in_editor": True, "erase_when_done": True}
        while (text := await typed(self.console, question, text, **options)) != before:
            try:
                self._set(name, text)
                return
            except (ValueError, OverflowError) as error:
                self.console.print(Text(str(error), "red"))

    def _set(self, name: str, text: str) -> None:
        if name in self.needed and not text.strip():
            raise ValueError(say("This cannot be empty.", "此项不能为空。"))
        if self.wrapped and not text.strip() and self._kind(name) != "string":
            self.args.pop(name, None)
            return
        if name not in self.times or not text.strip():
            self.args[name] = _read(text, self._kind(name))
            return
        moment, start, end = _moment(text), self.args.get("start"), self.args.get("end")
        if name == "start" and start and end:
            first, last = _moment(start[:16]), _moment(end[:16])
            if type(moment) is type(first) is type(last):
                self.args["end"] = (moment + (last - first)).isoformat()
        self.args[name] = (moment + _DAY if name == "end" and type(moment) is date else moment).isoformat()

    def _is_last_day(self, name: str) -> bool:
        """The tools' ends are exclusive, and people think of the last day."""
        return name == "end" and name in self.times and len(self.args.get(name) or "") == len("2027-03-05")

    def _label(self, name: str) -> str:
        if self.wrapped:
            return one_line(name)
        words = ("Last day", "最后一天") if self._is_last_day(name) else _FORMS["labels"].get(name, (name, name))
        return one_line(say(*words))

    def _kind(self, name: str) -> str:
        value, field = self.args.get(name), self.fields[name]
        if isinstance(value, list) and not all(isinstance(entry, str) for entry in value):
            return "json"
        shape = field.get("anyOf", [field])[0]
        declared = shape.get("type") if isinstance(shape, dict) else None
        kind = declared if value is None else _KINDS.get(type(value))
        # Commas may be part of an entry in somebody else's list, and its entries need not be text.
        return str(kind) if kind in _KINDS.values() and not (self.wrapped and kind == "array") else "json"

    def _written(self, name: str) -> str:
        if (value := self.args.get(name)) is None:
            return ""
        if self._is_last_day(name):
            return (date.fromisoformat(value) - _DAY).isoformat()
        if name in self.times:
            # With no offset, because another day may have another. The card names the zone.
            return harmless(value[:16].replace("T", " "))
        match self._kind(name):
            case "string":
                return harmless(value)
            case "array":
                return harmless(", ".join(value))
            case "boolean":
                return say("yes", "是") if value else say("no", "否")
        return harmless(json.dumps(value, ensure_ascii=False))


def _moment(text: str) -> date:
    text = text.strip()
    try:
        return date.fromisoformat(text) if len(text) <= len("2027-03-05") else datetime.fromisoformat(text)
    except ValueError:
        raise ValueError(say("Write a time like 2027-03-05 14:00.", "时间请写成 2027-03-05 14:00 的形式。")) from None


def _read(text: str, kind: str) -> Any:
    match kind:
        case "string":
            return text
        case "array":
            return [entry.strip() for entry in _ENTRY.findall(text) if entry.strip()]
        case "boolean":
            if (value := yes_or_no(text)) is None:
                raise ValueError(say("Write yes or no.", "请输入“是”或“否”。"))
            return value
    try:
        return json.loads(text)
    except ValueError:
        raise ValueError(say("Write this field as JSON.", "该字段请用 JSON 填写。")) from None
