"""Watching and its rules, as JSON for the page."""

from dataclasses import asdict, replace
from typing import Any

from staffroom import desk
from staffroom.later import store, user
from staffroom.watch import rules, state, wording
from staffroom.watch.rules import Rule


def read(language: str) -> dict[str, Any]:
    with store.transaction() as run, desk.at(user.desk_of(run, language)):
        listed = [{"id": rule.id, "rule": _fields(rule), "effect": wording.effect(rule)} for rule in rules.read(run)]
        return {"watching": wording.watching(state.watch(run)), "rules": listed}


def change(language: str, id: str | None, fields: dict[str, Any] | None) -> None:
    """With no `id` the rule is a new one, and with no `fields` it is removed."""
    with store.transaction() as run, desk.at(user.desk_of(run, language)):
        if fields is None:
            rules.remove(run, rules.get(run, id or "").id)
            return
        rule = rules.checked(Rule(**fields))
        rules.keep(run, replace(rule, id=rules.get(run, id).id) if id else rule)


def _fields(rule: Rule) -> dict[str, Any]:
    return {name: value for name, value in asdict(rule).items() if name != "id"}
