"""Puts an earlier answer into a text by its name, so that no model has to type it again."""

from staffroom.desk import REFERENCE, desk
from staffroom.errors import BadInput


def filled(text: str) -> str:
    """Replaces {{last answer}} and {{STEP}}. Text that the user has been shown stays as it was."""
    texts = desk().texts if desk().before_edit is None else {}
    if (grounds := desk().grounds) is not None and desk().before_edit is None:
        # A template's field stands within a sentence, or comes from the user or a file.
        for alone in filter(None, (REFERENCE.fullmatch(line.strip()) for line in text.splitlines())):
            is_given = alone[0] != text.strip() and any(alone[0] in each for each in grounds)
            if alone[1] not in texts and not is_given:
                raise BadInput(f"There is no earlier text called {alone[1]!r}. There are: {list(texts)}.")
    return REFERENCE.sub(lambda found: texts.get(found[1], found[0]), text)
