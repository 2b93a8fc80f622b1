"""Test a team's plan, tool calls and approvals with a scripted model: no key, no network, and none of your own data."""

from staffroom.testing.model import ScriptedModel
from staffroom.testing.rehearsal import scripted
from staffroom.testing.script import Reply, Script, answer, call, handoff, text_of
from staffroom.testing.talk import Talk, decide, edit

__all__ = [
    "Reply",
    "Script",
    "ScriptedModel",
    "Talk",
    "answer",
    "call",
    "decide",
    "edit",
    "handoff",
    "scripted",
    "text_of",
]
