"""The live picture of a run: who is working on what, above the text written so far."""

import time
from dataclasses import dataclass, field
from typing import Any

from rich.console import Console, ConsoleOptions, Group, RenderResult
from rich.segment import SegmentLines
from rich.spinner import Spinner
from rich.text import Text
from rich.tree import Tree

from staffroom.desk import say
from staffroom.terminal.prose import Prose
from staffroom.terminal.text import one_line
from staffroom.terminal.thread import Event, Token

_MARKS = {"done": ("✓", "green"), "moved": ("→", "green"), "asked": ("?", "yellow"), "": ("·", "dim")}


@dataclass
class _Step:
    members: list[str]
    """The team that was handed the step, then each member that it went down to."""
    task: str
    parts: list[_Step | str] = field(default_factory=list)
    """Its tool calls, or the steps of its own plan."""
    status: str = ""
    seconds: float = 0


class Progress:
    def __init__(self) -> None:
        self.plan: list[_Step | str] = []
        self.running: dict[str, _Step] = {}
        self.replies: dict[str | None, tuple[str | None, str]] = {}
        self.started = time.monotonic()
        self.spinner = Spinner("dots", style="cyan")
        # rich draws from a thread of its own, which does not know the user's language.
        self.title = say("Working, {:.0f} s. Ctrl-C cancels.", "处理中，{:.0f} 秒。按 Ctrl-C 取消。")
        self.duration = say("{:.1f} s", "{:.1f} 秒")

    def take(self, event: Event) -> None:
        match event:
            case Token(step, chunk):
                id, text = self.replies.get(step, (None, ""))
                self.replies[step] = chunk.id, (text if id == chunk.id else "") + chunk.text
            case {"type": "withdraw", "step": step}:
                self.replies.pop(step, None)
            case {"type": "handoff", "step": step, "member": member} if step in self.running:
                self.running[step].members.append(member)
            case {"type": "handoff", "step": step, "member": member, "task": task}:
                above = max((id for id in self.running if step.startswith(f"{id}/")), key=len, default=None)
                self.running[step] = _Step([member], task)
                (self.running[above].parts if above else self.plan).append(self.running[step])
            case {"type": "tool", "step": step, "name": name, "args": args} if step in self.running:
                self.running[step].parts.append(f"{name} {_values(args)}")
            case {"type": "result", "step": step, "member": member} if (
                step in self.running and self.running[step].members[0] == member
            ):
                done = self.running.pop(step)
                done.status, done.seconds = event["status"], event["seconds"]

    def tree(self, busy: Text | None = None) -> Group:
        """`busy` marks the steps that have not ended."""
        return Group(*(self._branch(step, busy) for step in self.plan))

    def _branch(self, part: _Step | str, busy: Text | None) -> Tree:
        label = Text(no_wrap=True, overflow="ellipsis")
        tree = Tree(label, guide_style="dim")
        if isinstance(part, str):
            label.append(one_line(part), "dim")
            return tree
        label.append(busy if busy and not part.status else Text.assemble(_MARKS.get(part.status, ("✗", "red"))))
        label.append(f" {one_line(' > '.join(part.members))}  ", "bold")
        label.append(f"{self.duration.format(part.seconds)}  " if part.status else "", "dim")
        label.append(one_line(part.task))
        tree.children = [self._branch(inner, busy) for inner in part.parts]
        return tree

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        """It never outgrows the window, because lines that have scrolled off cannot be redrawn."""
        now, room = time.monotonic(), max(2, options.size.height - 3)
        busy = self.spinner.render(now)
        assert isinstance(busy, Text)
        written = "\n\n".join(text for _, text in list(self.replies.values()))
        text = [[], *console.render_lines(Prose(written), options, pad=False)] if written else []
        tree = console.render_lines(self.tree(busy), options, pad=False)[-max(room // 2, room - len(text)) :]
        yield SegmentLines([*tree, *text[len(tree) - room :]][:room], new_lines=True)
        yield Text.assemble(busy, " ", (self.title.format(now - self.started), "dim"), no_wrap=True)


def _values(args: Any) -> str:
    given = args.values() if isinstance(args, dict) else args
    return ", ".join(
        _values(value) if isinstance(value, list | dict) else str(value)
        for value in given
        if value and not isinstance(value, bool)
    )
