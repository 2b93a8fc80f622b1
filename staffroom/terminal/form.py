"""Edits a request's arguments, one field at a time."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from prompt_toolkit.key_binding import KeyBindings
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from staffroom.desk import say
from staffroom.engine.decisions import yes_or_no
from staffroom.terminal.keyboard import typed
from staffroom.terminal.text import harmless, one_line
from staffroom.terminal.turn import Request

_LONG = ("body", "notes")
_KINDS = {str: "string", bool: "boolean", list: "array"}
_ENTRY = re.compile(r'(?:"[^"]*"|[^,;，；、])+')
_CHINESE = {
    "to": "收件人",
    "cc": "抄送",
    "bcc": "密送",
    "subject": "主题",
    "body": "正文",
    "attachments": "附件",
    "reply_to": "回复邮件",
    "reply_all": "回复全部",
    "forward": "转发邮件",
    "quote": "附上原文",
    "draft": "草稿",
    "title": "标题",
    "start": "开始",
    "end": "结束",
    "attendees": "参加者",
    "invite": "邀请",
    "uninvite": "取消邀请",
    "series": "整个系列",
    "response": "答复",
    "notify": "通知参加者",
    "location": "地点",
    "notes": "备注",
    "repeat": "重复",
    "free": "不占用时间",
    "calendar": "日历",
}

_SAVE = KeyBindings()
_SAVE.add("c-s")(lambda event: event.current_buffer.validate_and_handle())


class Form:
    def __init__(self, console: Console, request: Request) -> None:
        self.console, self.args = console, dict(request.args)
        self.fields: Mapping[str, Any] = {name: {} for name in self.args} | request.schema.get("properties", {})

    async def fill(self) -> bool:
        """Whether the user approved the arguments as they now stand."""
        names = {key: name for place, name in enumerate(self.fields, 1) for key in (str(place), name, _label(name))}
        question = say(
            "number or name of a field to change · y approve as shown · n back > ",
            "输入要修改的字段编号或名称 · y 按此批准 · n 返回 > ",
        )
        while True:
            self.console.print(self._table())
            answer = (await typed(self.console, question)).strip()
            if answer in names:
                with suppress(KeyboardInterrupt, EOFError):
                    await self._change(names[answer])
            elif (verdict := yes_or_no(answer)) is not None:
                return verdict

    def _table(self) -> Table:
        columns = Column(style="dim", justify="right"), Column(style="bold", no_wrap=True), Column(overflow="fold")
        table = Table(*columns, box=None, show_header=False)
        for place, name in enumerate(self.fields, 1):
            table.add_row(str(place), Text(_label(name)), Text(self._written(name)))
        return table

    async def _change(self, name: str) -> None:
        before = text = self._written(name)
        question, options = f"{_label(name)}: ", {}
        if name in _LONG or "\n" in text:
            question = say(
                "Ctrl-S keeps · Ctrl-C discards · Ctrl-X Ctrl-E opens your editor\n",
                "Ctrl-S 保存 · Ctrl-C 放弃 · Ctrl-X Ctrl-E 打开编辑器\n",
            )
            options = {"multiline": True, "key_bindings": _SAVE, "enable_open_in_editor": True, "erase_when_done": True}
        while (text := await typed(self.console, question, text, **options)) != before:
            try:
                self.args[name] = _read(text, self._kind(name))
                return
            except ValueError as error:
                self.console.print(Text(str(error), "red"))

    def _kind(self, name: str) -> str:
        value, field = self.args.get(name), self.fields[name]
        if isinstance(value, list) and not all(isinstance(entry, str) for entry in value):
            return "json"
        if value is not None:
            return _KINDS.get(type(value), "json")
        kind = field.get("anyOf", [field])[0].get("type")
        return kind if kind in _KINDS.values() else "json"

    def _written(self, name: str) -> str:
        if (value := self.args.get(name)) is None:
            return ""
        match self._kind(name):
            case "string":
                return harmless(value)
            case "array":
                return harmless(", ".join(value))
            case "boolean":
                return say("yes", "是") if value else say("no", "否")
        return harmless(json.dumps(value, ensure_ascii=False))


def _label(name: str) -> str:
    return one_line(say(name, _CHINESE.get(name, name)))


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
