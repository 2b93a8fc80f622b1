"""Notices new mail and puts it in the queue, once. No model is called here."""

import threading
import time
from concurrent.futures import Future
from contextlib import closing, suppress
from dataclasses import asdict
from typing import Any, Literal

from staffroom.accounts import Account
from staffroom.bridge import in_background
from staffroom.database import Run
from staffroom.desk import at, desk, say
from staffroom.errors import LogInRefused, ServiceError
from staffroom.later import alarm, store, user, waiting
from staffroom.later.jobs import MOST_REFUSALS
from staffroom.markdown import plain
from staffroom.services.mail import account, backends, idle
from staffroom.services.mail.arrivals import Arrivals, Bookmark
from staffroom.services.mail.mailbox import Mailbox
from staffroom.services.mail.mailboxes import Mailboxes
from staffroom.watch import state
from staffroom.watch.state import NewMail, Watch

# Quick while a server restarts, and then slow enough that no provider takes it for an attack.
RETRY_SECONDS = (0, 1, 1, 2, 2, 2, 3, 3, 3, 3, 10, 30, 60, 120, 300)
_STEADY_SECONDS = 30
_ACCOUNTS_SECONDS = 5
_BOOKMARKS = "watch-bookmark"


def _watched() -> list[Account]:
    return backends.one_for_each_store(account.with_mail())


def _bookmarks(run: Run) -> dict[str, Any]:
    """By the name of each mailbox. An older Staffroom kept a single one."""
    kept = store.note(run, _BOOKMARKS, {})
    return {kept["account"]: kept} if "position" in kept else dict(kept)


def start(watch: Watch) -> None:
    """Mail that is in an inbox now is left alone. An account that fails is watched from when it is first reached."""
    with Mailboxes() as boxes:
        watched = [box for box in boxes.boxes if box.account in _watched()]
        marks = boxes.each(lambda box: Arrivals(box).bookmark(), watched)
    with store.transaction() as run:
        if not state.watch(run):
            store.keep_note(run, _BOOKMARKS, {mark.account: asdict(mark) for mark in marks.values()})
        state.keep_watch(run, watch)
        user.keep_language(run, watch.language)
    for box, error in boxes.failed.items():
        _tell(box.account, error, "not begun")
    alarm.wake(state.LISTEN_JOB)


def collect(arrivals: Arrivals) -> int:
    """How many mails were new. A mail's claim, its place in the queue and the bookmark are stored together."""
    with store.transaction() as run:
        before = _bookmarks(run).get(arrivals.mailbox)
    found, mark = arrivals.after(Bookmark(**before)) if before else ({}, arrivals.bookmark())
    with store.transaction() as run:
        if not (watch := state.watch(run)) or (marks := _bookmarks(run)).get(arrivals.mailbox) != before:
            return 0
        store.keep_note(run, _BOOKMARKS, marks | {arrivals.mailbox: asdict(mark)})
        ids = {id: key for key, id in found.items() if id}
        new = [
            NewMail(id, arrivals.folder, key, mailbox=arrivals.mailbox)
            for id, key in ids.items()
            if store.claim(run, f"mail/{id}", time.time())
        ]
        state.add(run, new)
        for key in (key for key, id in found.items() if not id):
            with at(user.desk_of(run, watch.language)):
                title = say("A new mail could not be read", "有一封新邮件无法读取")
                body = say("Look at it in your mail program.", "请在邮件程序中查看。")
            name = key.rpartition("/")[2].partition(":2,")[0]
            waiting.post(run, waiting.Item(f"unreadable/{name}", "notice", title, body), push=False)
    if new:
        alarm.wake(state.SORT_JOB)
        alarm.wake(waiting.AWAITED_JOB)
    return len(new)


def listen(stop: threading.Event) -> None:
    """To each account in a thread of its own, until `stop` is set. It blocks, and follows changes to the accounts."""
    running: dict[Account, tuple[threading.Event, Future[None]]] = {}
    try:
        while not stop.is_set():
            watched = _watched()
            for gone in running.keys() - watched:
                running.pop(gone)[0].set()
            for new in (each for each in watched if each not in running):
                own = threading.Event()
                running[new] = own, in_background("staffroom-inbox", _listen_to, new, own)
            stop.wait(_ACCOUNTS_SECONDS)
            for _, ended in running.values():
                if ended.done():
                    ended.result()
    finally:
        for own, _ in running.values():
            own.set()
    for _, ended in running.values():
        ended.result()


def _listen_to(watched: Account, stop: threading.Event) -> None:
    failures = refusals = 0
    while not stop.is_set():
        began = time.monotonic()
        try:
            with Mailbox(watched) as box:
                arrivals, refusals = Arrivals(box), 0
                with closing(idle.changes(box, arrivals.folder, stop)) as changes:
                    for _ in changes:
                        if collect(arrivals) or time.monotonic() - began > _STEADY_SECONDS:
                            failures = 0
        except ServiceError as error:
            refusals = refusals + 1 if isinstance(error, LogInRefused) else 0
            if refusals >= MOST_REFUSALS:
                _tell(watched, error, "stopped")
                # With another password it is another account, and is listened to anew.
                return
            if failures == len(RETRY_SECONDS) - 1:
                with suppress(ServiceError):
                    _tell(watched, error, "retried")
            stop.wait(RETRY_SECONDS[failures])
            failures = min(failures + 1, len(RETRY_SECONDS) - 1)


def _tell(watched: Account, error: ServiceError, outlook: Literal["stopped", "retried", "not begun"]) -> None:
    with store.transaction() as run, at(user.desk_of(run)):
        title = say("New mail cannot be read", "无法读取新邮件")
        if len(_watched()) > 1:
            title += say(f" in “{watched.name}”", f"（{watched.name}）")
        if outlook == "not begun":
            then = say("It is watched from when it can be read.", "恢复读取后才会开始关注。")
        else:
            if outlook == "retried":
                then = say("It is tried again every five minutes. ", "每五分钟会重试一次。")
            else:
                then = say("Mend that and restart the server. ", "请修正后重启服务器。") * watched.from_settings
            then += say("Mail that comes meanwhile is sorted afterwards.", "期间收到的邮件会在恢复后分类。")
        id = f"watch-fault/{desk().now().date()}/{outlook}/{watched.name}"
        waiting.post(run, waiting.Item(id, "notice", title, f"{plain(str(error))} {then}"))
