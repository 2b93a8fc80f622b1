"""Notices new mail and puts it in the queue, once. No model is called here."""

import threading
import time
from contextlib import closing, suppress
from dataclasses import asdict

from staffroom.desk import at, desk, say
from staffroom.errors import ServiceError
from staffroom.later import alarm, store, user, waiting
from staffroom.later.jobs import MOST_REFUSALS, is_refused_log_in
from staffroom.markdown import plain
from staffroom.services.mail import account, idle
from staffroom.services.mail.arrivals import Arrivals, Bookmark
from staffroom.services.mail.mailbox import Mailbox, open_mailbox
from staffroom.watch import state
from staffroom.watch.state import NewMail, Watch

# Quick while a server restarts, and then slow enough that no provider takes it for an attack.
RETRY_SECONDS = (0, 1, 1, 2, 2, 2, 3, 3, 3, 3, 10, 30, 60, 120, 300)
_STEADY_SECONDS = 30


def start(watch: Watch) -> None:
    """Mail that is in the inbox now is left alone."""
    with open_mailbox() as box:
        mark = Arrivals(box).bookmark()
    with store.transaction() as run:
        if not state.watch(run):
            store.keep_note(run, "watch-bookmark", asdict(mark))
        state.keep_watch(run, watch)
        user.keep_language(run, watch.language)
    alarm.wake(state.LISTEN_JOB)


def collect(arrivals: Arrivals) -> int:
    """How many mails were new. A mail's claim, its place in the queue and the bookmark are stored together."""
    with store.transaction() as run:
        before = store.note(run, "watch-bookmark")
    found, mark = arrivals.after(Bookmark(**before))
    with store.transaction() as run:
        if not (watch := state.watch(run)) or store.note(run, "watch-bookmark") != before:
            return 0
        store.keep_note(run, "watch-bookmark", asdict(mark))
        ids = {id: key for key, id in found.items() if id}
        new = [
            NewMail(id, arrivals.folder, key) for id, key in ids.items() if store.claim(run, f"mail/{id}", time.time())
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
    """Until `stop` is set. It blocks."""
    failures = refusals = 0
    while not stop.is_set():
        watched, began = account.first(), time.monotonic()
        try:
            with Mailbox(watched) as box:
                arrivals, refusals = Arrivals(box), 0
                with closing(idle.changes(box, arrivals.folder, stop)) as changes:
                    for _ in changes:
                        if collect(arrivals) or time.monotonic() - began > _STEADY_SECONDS:
                            failures = 0
        except ServiceError as error:
            refusals = refusals + 1 if is_refused_log_in(error) else 0
            if refusals >= MOST_REFUSALS:
                _tell(error, stopped=True)
                while account.first() == watched and not stop.wait(5):
                    pass
                refusals = 0
            elif failures == len(RETRY_SECONDS) - 1:
                with suppress(ServiceError):
                    _tell(error, stopped=False)
            stop.wait(RETRY_SECONDS[failures])
            failures = min(failures + 1, len(RETRY_SECONDS) - 1)


def _tell(error: ServiceError, *, stopped: bool) -> None:
    with store.transaction() as run, at(user.desk_of(run)):
        title = say("New mail cannot be read", "无法读取新邮件")
        if stopped:
            then = say("Mend that and restart the server.", "请修正后重启服务器。")
        else:
            then = say("It is tried again every five minutes.", "每五分钟会重试一次。")
        rest = say("Mail that comes meanwhile is sorted afterwards.", "期间收到的邮件会在恢复后分类。")
        id = f"watch-fault/{desk().now().date()}/{stopped}"
        waiting.post(run, waiting.Item(id, "notice", title, f"{plain(str(error))} {then} {rest}"))
