"""Trying an account, and saving, changing or removing it."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from staffroom.accounts import Account, SignIn, accounts, current, handed, saved, store
from staffroom.accounts.grant import Grant
from staffroom.accounts.sign_in import faults_worded, vendor
from staffroom.accounts.values import Accounts
from staffroom.connect import leaving, leftovers, overview
from staffroom.connect.forms import AccountForm, ChangeForm
from staffroom.desk import say
from staffroom.errors import BadInput, ServiceError, StaffroomError
from staffroom.services.mail import address


@dataclass
class Candidate:
    """An account that is not saved yet."""

    id: str
    about: dict[str, Any]
    secrets: dict[str, Any]
    sign_in: SignIn | None = None

    def tried(self, diagnose: Callable[[], str]) -> str:
        with self._leaving_no_events():
            return tried(saved.account_of(self.id, self.about, self.secrets, self.sign_in), diagnose)

    def save(self) -> list[str]:
        with self._leaving_no_events(), store.changing() as records:
            leaving.stop_if_left()
            _check_name(self.about["name"], self.id, records.by_id)
            record = records.put(self.id, self.about, self.secrets)
        notes = [overview.where_kept(record), overview.account_note(record), overview.twin_note(record)]
        if before := records.by_id.get(self.id):
            # Its mail may have been at another server.
            leftovers.of_mail(before)
        return list(filter(None, notes))

    @contextmanager
    def _leaving_no_events(self) -> Iterator[None]:
        """A trial reads the calendars, and an account that was never saved cannot be removed."""
        try:
            yield
        except StaffroomError:
            if self.id not in store.saved():
                leftovers.of_events(self.id)
            raise


def tried(account: Account, diagnose: Callable[[], str]) -> str:
    with handed(Accounts(accounts().values, (account,))):
        return diagnose()


def candidate(
    form: AccountForm,
    written: str,
    secrets: dict[str, Any],
    *,
    kind: str = "standard",
    at: tuple[str, str] | None = None,
) -> Candidate:
    """`written` is its address. One with no mailbox is `at` a place: what tells it from others, and a name for it.

    Connecting the same one again replaces it, and keeps its name and aliases unless the form has others.
    One of another kind is not the same: a Google or Microsoft account can be named after a mailbox elsewhere.
    """
    person = address.parse(written) if written or not at else None
    mailbox = person.key if person else ""
    identity, default = at or (mailbox, mailbox)
    id, records = hashlib.sha256(f"{kind} {identity}".encode()).hexdigest()[:16], store.saved()
    before = records[id].about if id in records else {}
    names = (f"{default} {number}" if number > 1 else default for number in range(1, len(records) + 3))
    name = form.name or before.get("name") or next(each for each in names if not _is_taken(each, id, records))
    _check_name(name, id, records)
    about = {
        "name": name,
        "kind": kind,
        "address": written if person and person.name else before.get("address", written),
        "mailbox": mailbox,
        "aliases": _checked(form.aliases) or before.get("aliases", []),
        "mail": not at,
        "calendar": bool(at),
        "revision": uuid4().hex,
    }
    return Candidate(id, about, secrets)


def change(which: str, form: ChangeForm) -> list[str]:
    with store.changing() as records:
        record = _find(which, records.by_id)
        name = form.name or record.about["name"]
        _check_name(name, record.id, records.by_id)
        aliases = record.about["aliases"] if form.aliases is None else _checked(form.aliases)
        records.put(record.id, record.about | {"name": name, "aliases": aliases})
        if form.first:
            records.put_first(record.id)
    return [say(f"Changed {name}.", f"已修改 {name}。")]


def remove(which: str) -> list[str]:
    with store.changing() as records:
        record = _find(which, records.by_id, with_model=True)
        records.remove(record.id)
    said = [say(f"Removed {record.about['name']}.", f"已移除 {record.about['name']}。")]
    said += leftovers.of_mail(record) + leftovers.of_events(record.id)
    if record.about.get("kind") == "google":
        said.append(_revoked(record))
    elif record.about.get("kind") == "microsoft":
        pages = "https://account.live.com/consent/Manage", "https://myapps.microsoft.com"
        said.append(
            say(
                f"To withdraw the app's access too, visit {pages[0]}, or for a work account {pages[1]}.",
                f"如需同时撤销应用的授权，请访问 {pages[0]}（工作账户为 {pages[1]}）。",
            )
        )
    return said


def _revoked(record: store.Record) -> str:
    try:
        with faults_worded("google"):
            vendor("google").revoke(Grant(**record.secrets["grant"]))
    except ServiceError:
        page = "https://myaccount.google.com/connections"
        return say(
            f"Its access could not be revoked at Google. Do that at {page}.",
            f"未能在 Google 撤销授权，请到 {page} 撤销。",
        )
    return say("Its access was revoked at Google.", "已在 Google 撤销授权。")


def _find(which: str, records: dict[str, store.Record], with_model: bool = False) -> store.Record:
    """By id, name or address, in that order."""
    choices = [each for each in records.values() if with_model or each.id != store.MODEL]
    wanted = which.strip().casefold()
    for field in ("id", "name", "mailbox"):
        found = [each for each in choices if (each.about | {"id": each.id}).get(field, "").casefold() == wanted]
        if wanted and found[1:]:
            names = ", ".join(each.about["name"] for each in found)
            raise BadInput(
                say(
                    f"Several accounts have that address. Name one: {names}.",
                    f"多个账户使用该地址，请指定名称：{names}。",
                )
            )
        if wanted and found:
            return found[0]
    names = ", ".join(each.about["name"] for each in choices)
    raise BadInput(
        say(
            f"Nothing is saved as “{which}”. Saved: {names or 'nothing'}. An account in .env is changed there.",
            f"没有保存过“{which}”。已保存：{names or '无'}。.env 中的账户要在那里修改。",
        )
    )


def _checked(aliases: list[str]) -> list[str]:
    return [each for each in dict.fromkeys(aliases) if each and address.parse(each)]


def _is_taken(name: str, id: str, records: dict[str, store.Record]) -> bool:
    first = current.from_settings()
    others = [each.about["name"] for each in records.values() if each.id != id]
    return name.casefold() in map(str.casefold, [store.MODEL, "local", *others, *([first.name] if first else [])])


def _check_name(name: str, id: str, records: dict[str, store.Record]) -> None:
    if _is_taken(name, id, records):
        raise BadInput(say(f"The name “{name}” is taken. Choose another.", f"名称“{name}”已被使用，请换一个。"))
