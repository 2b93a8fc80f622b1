"""Markdown for a terminal, in which nothing is hidden, cut off or acted on."""

import re
from typing import Any, ClassVar

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import CodeBlock, Markdown
from rich.segment import Segment
from rich.text import Text

from staffroom.terminal.formula import FORMULA, in_one_line
from staffroom.terminal.table import FittedTable
from staffroom.terminal.text import harmless

_DISPLAYED = re.compile(
    r"(?ms)^ *(?:(?P<fence>(`{3,}).*?(?:^ *\2|\Z))|(?:\$\$|\\\[) *\n(?:[^\n]+\n){1,20}? *(?:\$\$|\\\]) *$)"
)
_CHINESE_BOLD = re.compile(r"\*\*(?=[“（《「【]|[^*\n]*[：，。！？；”）》」】]\*\*)([^\s*\\`\[][^*\n\\`\[]*)\*\*")
_BREAK = re.compile(r"<br ?/?>\n?", re.IGNORECASE)


def _break_or_formula(state: StateInline, silent: bool) -> bool:
    if not (found := _BREAK.match(state.src, state.pos) or FORMULA.match(state.src, state.pos, state.posMax)):
        return False
    if not silent and found.re is _BREAK:
        state.push("hardbreak", "br", 0)
    elif not silent:
        state.push("text", "", 0).content = in_one_line(found[0])
    state.pos = found.end()
    return True


def _chinese_bold(state: StateInline, silent: bool) -> bool:
    """CommonMark wants a space between such punctuation and the next word, and Chinese has none."""
    if not (found := _CHINESE_BOLD.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.push("strong_open", "strong", 1)
        state.push("text", "", 0).content = found[1]
        state.push("strong_close", "strong", -1)
    state.pos = found.end()
    return True


# rich drops HTML and an image's address, so both are left as text.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"]).disable("image")
_PARSER.inline.ruler.before("escape", "break_or_formula", _break_or_formula)
_PARSER.inline.ruler.before("emphasis", "chinese_bold", _chinese_bold)


class _Block(CodeBlock):
    """A block marked `text` is a mail's body or an event's notes. The bar shows where a stranger's words end."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        if self.lexer_name != "text":
            yield from super().__rich_console__(console, options)
            return
        body = Text(self.text.plain.rstrip(), overflow="fold")
        for line in console.render_lines(body, options.update(width=options.max_width - 3), pad=False):
            yield from (Segment(" │ ", console.get_style("dim")), *line, Segment.line())


class Prose(Markdown):
    elements: ClassVar[dict[str, Any]] = Markdown.elements | {"table_open": FittedTable, "fence": _Block}

    def __init__(self, text: str) -> None:
        super().__init__("", code_theme="ansi_dark", hyperlinks=False)
        # The lines of a formula may begin as a list's do, so it is put on one. A fenced block stays as it is.
        self.parsed = _PARSER.parse(
            _DISPLAYED.sub(lambda found: found[0] if found["fence"] else " ".join(found[0].split()), harmless(text))
        )
        for token in self._flatten_tokens(self.parsed):
            # Parsing turns `&#x202e;` into the character itself.
            token.content = harmless(token.content)
            if token.type == "softbreak":
                token.type = "hardbreak"
            elif token.markup == "autolink":
                # Its text is its address, which a link would print a second time.
                token.type, token.tag, token.content = "text", "", "<" if token.nesting > 0 else ">"
