"""A job is work that a server does again and again, in one of its processes at a time."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from staffroom.bridge import in_thread
from staffroom.desk import at, desk, say
from staffroom.errors import LogInRefused, StaffroomError
from staffroom.later import alarm, store, user, waiting
from staffroom.markdown import plain

if TYPE_CHECKING:
    from langgraph_sdk.client import LangGraphClient

_log = logging.getLogger(__name__)
# A fault that passes, such as a network that is not up yet, is not worth the user's attention.
FAILURES_BEFORE_TELLING = 3
# Many tries with a wrong password could lock the account.
MOST_REFUSALS, _AFTER_REFUSAL_SECONDS = 2, 3600


@dataclass(frozen=True)
class Job:
    name: str
    work: Callable[[LangGraphClient], Awaitable[object]]
    """One round, which may last until it is cancelled. It must not block: use `in_thread`."""
    every: float
    """Seconds between rounds. `alarm.wake(name)` cuts the wait short."""
    wanted: Callable[[], bool] = lambda: True
    """Whether there is anything to do. It is asked before each round, so it must be cheap. It may block."""

    async def round(self, server: LangGraphClient) -> bool:
        """Whether any work was done."""
        if await in_thread(self.wanted):
            turn = ExitStack()
            try:
                if await in_thread(turn.enter_context, store.database.alone(self.name)):
                    await self.work(server)
                    return True
            finally:
                await asyncio.shield(in_thread(turn.close))
        return False

    async def keep_going(self, server: LangGraphClient) -> None:
        failures = 0
        with alarm.listening(self.name) as woken:
            while True:
                woken.clear()
                pause = self.every
                try:
                    # Work that failed may have been put off, so an idle round says nothing about the fault.
                    if await self.round(server):
                        failures = 0
                except Exception as error:
                    failures += 1
                    if failures == 1:
                        _log.error("The job %s failed", self.name, exc_info=error)
                    if locked_out := failures >= MOST_REFUSALS and isinstance(error, LogInRefused):
                        pause = _AFTER_REFUSAL_SECONDS
                    if locked_out or failures >= FAILURES_BEFORE_TELLING:
                        # Every job would end with this one.
                        with suppress(Exception):
                            await in_thread(self._tell, error)
                with suppress(TimeoutError):
                    async with asyncio.timeout(pause):
                        await woken.wait()

    def _tell(self, error: Exception) -> None:
        """Once a day. The text of an unexpected error may hold a secret, so only its kind is told."""
        why = str(error) if isinstance(error, StaffroomError) else type(error).__name__
        with store.transaction() as run, at(user.desk_of(run)):
            title = say(f"Background work is failing ({self.name})", f"后台任务持续出错（{self.name}）")
            waiting.post(run, waiting.Item(f"fault/{self.name}/{desk().now().date()}", "notice", title, plain(why)))
