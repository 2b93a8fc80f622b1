from types import SimpleNamespace

import pytest

from staffroom.errors import BadInput
from staffroom.toolkit import Proposal, Result, tool
from tests.talk import agent


@pytest.fixture
def world():
    """A diary and a post room whose actions are recorded in `done`. `faults` makes an action raise."""
    done, faults = [], {}

    def act(proposal):
        if fault := faults.get(proposal.description):
            raise fault
        done.append(proposal.description)
        return f"Receipt: {proposal.description}"

    @tool(act=act)
    def book(hour: int) -> Result:
        """Books."""
        if hour > 23:
            raise BadInput("No such hour.")
        return Result({}, proposal=Proposal({"hour": hour}, f"book {hour}"), caution="Lunch clashes." * (hour == 12))

    @tool(act=act)
    def post(text: str) -> Result:
        """Posts."""
        return Result({}, proposal=Proposal({"text": text}, f"post {text}"))

    return SimpleNamespace(done=done, faults=faults, diary=agent("diary", book), room=agent("room", post))
