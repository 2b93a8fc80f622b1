"""What is wrong with a mail's fields, told to whoever wrote them."""

from staffroom.desk import desk
from staffroom.errors import BadInput


def mistake(fact: str, *, model: str, user: str) -> BadInput:
    """The fact, then advice: for the user if they edited a card, and otherwise for the model."""
    advice = model if desk().before_edit is None else user
    return BadInput(fact + ("" if fact.endswith("。") else " ") + advice)
