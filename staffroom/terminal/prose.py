"""Markdown for a terminal, in which nothing is hidden, cut off or acted on."""

from typing import Any, ClassVar

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import Markdown, TableElement
from rich.table import Table

from staffroom.terminal.text import harmless

# rich drops HTML and an image's address, so both are left as text.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"]).disable("image")


class _FoldingTable(TableElement):
    """Chinese has no spaces to wrap at, and rich would end such a cell with an ellipsis."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            assert isinstance(table, Table)
            for column in table.columns:
                column.overflow = "fold"
            yield table


class Prose(Markdown):
    elements: ClassVar[dict[str, Any]] = Markdown.elements | {"table_open": _FoldingTable}

    def __init__(self, text: str) -> None:
        super().__init__("", code_theme="ansi_dark", hyperlinks=False)
        self.parsed = _PARSER.parse(harmless(text))
        for token in self._flatten_tokens(self.parsed):
            # Parsing turns `&#x202e;` into the character itself.
            token.content = harmless(token.content)
            if token.type == "softbreak":
                token.type = "hardbreak"
