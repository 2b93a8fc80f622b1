"""The real `staffroom` command on a pseudo-terminal, and what a person would see there."""

import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import pexpect
import pyte

from tests.servers.langgraph_dev import ROOT

COMMAND = [sys.executable, "-m", "staffroom"]
ROWS, COLUMNS = 24, 110
CTRL_C, CTRL_D, CTRL_S, CTRL_U = "\x03", "\x04", "\x13", "\x15"


class Terminal:
    def __init__(self, child):
        self.child, self.raw, self.read_to = child, "", 0
        self.screen = pyte.HistoryScreen(COLUMNS, ROWS, history=10_000)
        self.screen.write_process_input = child.send
        self.stream = pyte.Stream(self.screen)
        self.lines = [""]
        """All that has scrolled off, then the window."""

    @property
    def text(self):
        return "\n".join(self.lines).rstrip()

    def until(self, seen):
        deadline = time.monotonic() + 90
        while not seen():
            assert time.monotonic() < deadline, self.text
            try:
                self._read()
            except pexpect.EOF:
                raise AssertionError(self.text) from None

    def _read(self):
        with suppress(pexpect.TIMEOUT):
            data = self.child.read_nonblocking(100_000, 0.05)
            self.raw += data
            self.stream.feed(data)
            rows = [*self.screen.history.top, *(self.screen.buffer[row] for row in range(ROWS))]
            self.lines = ["".join(row[at].data for at in range(max(row, default=-1) + 1)).rstrip() for row in rows]

    def sees(self, text):
        self.until(lambda: text in self.text)

    def asks(self, question):
        """Wait for a new prompt that holds `question`, with the cursor behind it."""

        def asked():
            row = len(self.screen.history.top) + self.screen.cursor.y
            # prompt_toolkit turns bracketed paste on as it draws a prompt, and off as it leaves it.
            return self.raw.rfind("[?2004h") > max(self.read_to, self.raw.rfind("[?2004l")) and (
                self.lines[row] == ">" if question == ">" else question in self.lines[row]
            )

        self.until(asked)

    def press(self, keys):
        self.read_to = len(self.raw)
        self.child.send(keys)

    def answer(self, question, text):
        self.asks(question)
        self.press(text + "\r")

    def say(self, text):
        self.answer(">", text)

    def leave(self):
        """End the chat, and give the id of its thread."""
        self.asks(">")
        self.press(CTRL_D)
        assert self.status() == 0, self.text
        return re.findall(r"--thread (\S+)", self.raw)[-1][:36]

    def status(self):
        deadline = time.monotonic() + 90
        with suppress(pexpect.EOF):
            while True:
                assert time.monotonic() < deadline, self.text
                self._read()
        return self.child.wait()


@contextmanager
def terminal(*arguments, command=COMMAND):
    kept = {name: value for name, value in os.environ.items() if name not in ("COLUMNS", "LINES")}
    env = kept | {"TERM": "xterm-256color", "LC_ALL": "C.UTF-8"}
    program, *rest = *command, *arguments
    with pexpect.spawn(program, rest, cwd=ROOT, env=env, dimensions=(ROWS, COLUMNS), encoding="utf-8") as child:
        yield Terminal(child)


def piped(*arguments, given="", folder=ROOT):
    return subprocess.run([*COMMAND, *arguments], input=given, capture_output=True, encoding="utf-8", cwd=folder)
