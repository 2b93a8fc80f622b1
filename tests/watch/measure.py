"""How soon new mail on Dovecot is noticed by a real server, and what watching costs when nothing comes.

`python -m tests.watch.measure`, on Linux with Dovecot. The model is scripted and answers at once.
"""

import os
import sqlite3
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from langgraph_sdk import get_sync_client

from benchmarks.tasks.isolation import isolated
from staffroom.watch import drafting, listening, sorting
from staffroom.watch.state import Watch
from tests.mail.accounts import ImapAccount
from tests.servers.deepseek import deepseek_server
from tests.servers.dovecot import dovecot_server
from tests.servers.imap import PASSWORD, USER, relay
from tests.servers.langgraph_dev import langgraph_dev
from tests.watch.conftest import LIST, new, sorts, writes

_IDLE_SECONDS = 20


def seconds_until(done: Callable[[], object]) -> float:
    began = time.monotonic()
    while not done():
        if time.monotonic() - began > 120:
            raise TimeoutError
        time.sleep(0.05)
    return time.monotonic() - began


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def measure(home: Path, account: Any, model: Any, server: Any) -> None:
    def noticed() -> int:
        with closing(sqlite3.connect(home / "later/later.sqlite", timeout=30)) as database:
            return int(database.execute("SELECT count(*) FROM claims WHERE id LIKE 'mail/%'").fetchone()[0])

    def one_mail(label: str) -> None:
        before, drafts = noticed(), len(waiting())
        model.script(sorter=[sorts("answer")], drafter=[writes()])
        account.put(new(label))
        first = seconds_until(lambda: noticed() > before)
        then = first + seconds_until(lambda: len(waiting()) > drafts)
        print(f"{label}: noticed after {first:.1f} s, and its draft waits after {then:.1f} s")

    def waiting() -> list[dict[str, Any]]:
        return list(client.http.get("/later")["waiting"])

    client = get_sync_client(url=server.url, api_key=None)
    seconds_until(lambda: account.relay.sent("^IDLE"))
    one_mail("The first mail")
    one_mail("Another")
    for _ in range(2):
        account.relay.drop()
        one_mail("Straight after the connections dropped")

    calls = len(model.requests)
    model.script(sorter=[sorts()] * 20)
    account.put(*(new(f"Mail {n}", **(LIST if n % 10 < 7 else {})) for n in range(100)))
    took = seconds_until(lambda: any("(30)" in item["title"] for item in waiting()))
    print(f"100 mails, 70 of them bulk: {len(model.requests) - calls} model calls, {took:.1f} s")
    (thread,) = client.threads.search()
    print(f"{len(client.runs.list(thread['thread_id']))} runs on the thread “{thread['metadata']['title']}”")

    before, calls = cpu_seconds(server.pid), len(model.requests)
    time.sleep(_IDLE_SECONDS)
    share = (cpu_seconds(server.pid) - before) / _IDLE_SECONDS
    print(f"Idle: {share:.1%} of a core for the whole server, {len(model.requests) - calls} model calls")


def main() -> None:
    prompts = {"sorter": sorting.PROMPT, "drafter": drafting.PROMPT}
    with isolated() as home, tempfile.TemporaryDirectory() as name, deepseek_server(prompts) as model:
        folder = Path(name)
        with dovecot_server(folder / "dovecot.log") as port, relay(port) as between:
            for setting in [
                setting for setting in os.environ if setting.startswith("STAFFROOM_") and "MODEL" in setting
            ]:
                del os.environ[setting]
            mail = {"STAFFROOM_IMAP_URL": between.url, "STAFFROOM_EMAIL": USER, "STAFFROOM_MAIL_PASSWORD": PASSWORD}
            os.environ.update(mail, LANGGRAPH_CLI_NO_ANALYTICS="1", LANGGRAPH_NO_VERSION_CHECK="true")
            listening.start(Watch(drafts=True, language="en"))
            with langgraph_dev(folder, model.settings | {"STAFFROOM_HOME": str(home)}) as server:
                measure(home, ImapAccount(port, between), model, server)


if __name__ == "__main__":
    main()
