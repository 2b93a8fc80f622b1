"""A corrected answer still asks what the first one asked."""

import pytest

from staffroom import Check
from tests.servers.deepseek import handoff
from tests.talk import Talk, agent, team


@pytest.mark.parametrize(
    ("first", "second", "added"),
    [
        ("It is 9.5 in all. Shall I book it?", "It is 8.", "\n\nShall I book it?"),
        ("共 9.5 元。要预订吗？", "共 8 元。", "\n\n要预订吗？"),
        ("It is 9.5. Shall I book it?", "It is 8. Do I book it?", ""),
        ("## How much?\nIt is 9.5.", "It is 8.", ""),
        (
            "Shall I pay 9.5?",
            "It is 8.",
            "\n\nShall I pay 9.5?\n\n⚠ Unchecked, as no source or calculation gives it: 9.5",
        ),
    ],
)
def test_a_correction_keeps_the_question(model, first, second, added):
    check = Check(lambda text, *_: ["9.5"] * ("9.5" in text), by="b", instruction="Count again.")
    model.script(top=[handoff("a", "a")], a=[first], b=[second])
    assert Talk(team("top", agent("a"), agent("b"), check=check)).say("Go") == second + added
