import json
import re
from datetime import UTC, datetime
from email.utils import format_datetime

import pytest

from staffroom.later import store, waiting
from staffroom.services.mail.arrivals import Arrivals
from staffroom.services.mail.mailbox import open_mailbox
from staffroom.watch import drafting, listening, sorting, state
from staffroom.watch.graph import build
from tests.mail.conftest import dovecot_port, maildir, own_address, smtp  # noqa: F401
from tests.mail.samples import mail
from tests.servers.deepseek import call, shipped_prompts, text_of

LIST = {"List_Unsubscribe": "<mailto:leave@shop.example>", "sender": "Shop <news@shop.example>"}


@pytest.fixture
def model(model):
    model.prompts = shipped_prompts() | {"sorter": sorting.PROMPT, "drafter": drafting.PROMPT}
    return model


@pytest.fixture
def watched():
    listening.start(state.Watch(drafts=True, language="en"))


def new(subject, body="Text", **more):
    return mail(subject, body, **{"Date": format_datetime(datetime.now(UTC))} | more)


def shown(request):
    return [json.loads(line) for line in re.findall(r'(?m)^\{"n": .*', text_of(request))]


def sorts(kind="know", **by_subject):
    """A subject's value is its kind, or all of its fields."""

    def entry(mail):
        given = by_subject.get(mail["subject"], kind)
        return {"n": mail["n"]} | (given if isinstance(given, dict) else {"kind": given})

    return lambda request: call("sort_mail", mails=list(map(entry, shown(request))))


def writes(body="Hi Dana, yes.", **more):
    return call("write_reply", body=body, **more)


def notice():
    with open_mailbox() as box:
        return listening.collect(Arrivals(box))


async def work():
    notice()
    return (await build().ainvoke({"messages": [("user", "Sort.")]}))["messages"][-1].text


def stored(read):
    with store.transaction() as run:
        return read(run)


def waits():
    return stored(waiting.items)


def kinds():
    return {one.subject: one.kind for one in stored(state.history)}


def make_due():
    with store.transaction() as run:
        mails = state.queue(run)
        for one in mails:
            one.not_before = 0
        state.update(run, mails)
