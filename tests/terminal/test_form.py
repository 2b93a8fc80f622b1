from io import StringIO

from rich.console import Console

from staffroom.terminal import form
from staffroom.terminal.turn import Request


async def test_a_wrapped_tools_form_keeps_its_names_types_and_text(monkeypatch):
    args = {"id": 1234567890123456789, "subject": "[red]\x1b[2Jx", "to": ["a, b"], "size": 3}
    properties = {"level": {"enum": [1, None]}, "any": True, "flag": {"anyOf": [{"type": "boolean"}, {"type": "null"}]}}
    schema = {"x-wrapped": True, "properties": properties}
    answers = ["to", "[", '["a, c"]', "size", "", "level", "1", "any", '{"a": []}', "flag", "no", "y"]

    async def typed(*_, **__):
        return answers.pop(0)

    monkeypatch.setattr(form, "typed", typed)
    editing = form.Form(Console(file=(screen := StringIO())), Request("send_email", args, "", ["edit"], schema))
    assert await editing.fill()
    changed = {"to": ["a, c"], "level": 1, "any": {"a": []}, "flag": False}
    assert editing.edited() == {"id": args["id"], "subject": args["subject"], **changed}
    shown = screen.getvalue()
    assert "subject" in shown and "[red]" in shown and "as JSON" in shown and "\x1b" not in shown
