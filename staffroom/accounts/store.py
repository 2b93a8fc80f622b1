"""What `staffroom connect` and the settings screen have saved: a record for each account, and one for the model."""

import asyncio
import json
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from staffroom import settings
from staffroom.accounts import sealing
from staffroom.database import Database, Run
from staffroom.errors import ServiceError

MODEL = "model"
DATABASE = Database(
    "accounts",
    "The list of accounts",
    1,
    ["CREATE TABLE saved (id TEXT PRIMARY KEY, place INTEGER NOT NULL, about TEXT NOT NULL, sealed TEXT NOT NULL)"],
    "staffroom_accounts",
    "Restore accounts/accounts.sqlite in the home folder, or delete it and connect the model and accounts again. "
    "账户列表已损坏。请恢复主目录中的 accounts/accounts.sqlite，或删除它后重新连接模型和账户。",
)
# How long a reading of PostgreSQL serves. A file tells of a change by its time, but only to the clock's tick.
_SHARED_SECONDS, _TICK_SECONDS = 0.5, 0.05

_last: tuple[object, dict[str, Record]] = (None, {})


@dataclass(frozen=True)
class Record:
    id: str
    about: dict[str, Any]
    """What may be shown."""
    sealed: sealing.Sealed

    @cached_property
    def secrets(self) -> dict[str, Any]:
        try:
            return _off_the_loop(lambda: sealing.unseal(self.sealed))
        except sealing.Locked:
            english, chinese = {
                "keyring": ("Unlock the system keyring", "请解锁系统钥匙串"),
                "file": ("Put back accounts/key in the home folder", "请恢复主目录中的 accounts/key"),
                "setting": (
                    "Set STAFFROOM_SECRET_KEY to the key, or the STAFFROOM_TOKEN, that it was saved under",
                    "请把 STAFFROOM_SECRET_KEY 设为保存时的密钥或 STAFFROOM_TOKEN",
                ),
            }[self.sealed.key_place]
            name = self.about["name"]
            raise ServiceError(
                f"What is saved for {name} cannot be decrypted. {english}, or else remove it or connect it again. "
                f"无法解密为 {name} 保存的内容。{chinese}，或将它移除、重新连接。"
            ) from None


class Records:
    """The store during one transaction."""

    def __init__(self, run: Run) -> None:
        self._run = run
        rows = run("SELECT id, about, sealed FROM saved ORDER BY place")
        try:
            self.by_id = {
                id: Record(id, json.loads(about), sealing.Sealed(**json.loads(sealed))) for id, about, sealed in rows
            }
        except ValueError, TypeError:
            raise ServiceError(f"{DATABASE.title} is damaged. {DATABASE.if_damaged}") from None

    def put(self, id: str, about: dict[str, Any], secrets: dict[str, Any] | None = None) -> Record:
        """Without `secrets`, the record keeps its own."""
        sealed = self.by_id[id].sealed if secrets is None else sealing.seal(secrets)
        self._run(
            "INSERT INTO saved VALUES (?, (SELECT COALESCE(MAX(place), 0) + 1 FROM saved), ?, ?) "
            "ON CONFLICT (id) DO UPDATE SET about = excluded.about, sealed = excluded.sealed",
            id,
            json.dumps(about),
            json.dumps(asdict(sealed)),
        )
        return Record(id, about, sealed)

    def put_first(self, id: str) -> None:
        self._run("UPDATE saved SET place = (SELECT MIN(place) - 1 FROM saved) WHERE id = ?", id)

    def remove(self, id: str) -> None:
        self._run("DELETE FROM saved WHERE id = ?", id)


@contextmanager
def changing() -> Iterator[Records]:
    global _last
    with DATABASE.transaction() as run:
        yield Records(run)
    _last = (None, _last[1])


def saved() -> dict[str, Record]:
    """In order. It costs one look at a file's time, unless something has changed."""
    global _last
    if (version := _version()) is None:
        return {}
    seen, records = _last
    if version != seen:
        # A record that is as it was keeps its decrypted secrets.
        records = {id: records[id] if records.get(id) == new else new for id, new in _off_the_loop(read).items()}
        _last = (version, records)
    return records


def read() -> dict[str, Record]:
    with DATABASE.transaction() as run:
        return Records(run).by_id


def _version() -> object:
    if url := settings.database_url():
        return url, time.monotonic() // _SHARED_SECONDS
    path = settings.home() / "accounts" / "accounts.sqlite"
    try:
        changed = path.stat().st_mtime
    except FileNotFoundError, NotADirectoryError:
        return None
    except OSError:
        return object()  # Reading it names the fault.
    return object() if abs(time.time() - changed) < _TICK_SECONDS else (path, changed)


def _off_the_loop[T](work: Callable[[], T]) -> T:
    """`langgraph dev` refuses any use of SQLite on its event loop, even this rare and short one."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return work()
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(work).result()
