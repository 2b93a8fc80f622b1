"""All that a server does unasked. An idle round calls no model."""

import asyncio
from contextlib import suppress
from typing import TYPE_CHECKING

from staffroom.bridge import in_thread
from staffroom.engine.memory import facts
from staffroom.later import awaited, due, presence, push, runs, waiting
from staffroom.later.jobs import Job
from staffroom.watch import jobs as watching

if TYPE_CHECKING:
    from langgraph_sdk.client import LangGraphClient


async def _follow_user(server: LangGraphClient) -> None:
    items = (await server.store.search_items(list(facts.NAMESPACE), limit=facts.MAX_FACTS))["items"]
    await in_thread(due.follow_user, {item["key"]: str(item["value"].get("value", "")) for item in items})


async def _fire(server: LangGraphClient) -> None:
    # A reminder by the last known zone is better than none, and the job `zone` tells of the fault.
    with suppress(Exception):
        await _follow_user(server)
    await in_thread(due.fire)


JOBS = [
    Job("due", _fire, every=5, wanted=due.is_due),
    Job("zone", _follow_user, every=60),
    Job("clock", lambda _: in_thread(due.follow_clock), every=60),
    Job(waiting.AWAITED_JOB, lambda _: in_thread(awaited.check), every=60, wanted=awaited.is_wanted),
    Job(runs.RUN_JOB, runs.run_due, every=20, wanted=runs.is_due),
    Job(waiting.PUSH_JOB, lambda _: in_thread(push.send_due), every=20, wanted=push.is_due),
    *watching.JOBS,
]


async def serve(server: LangGraphClient) -> None:
    """Until it is cancelled."""
    await asyncio.gather(*(job.keep_going(server) for job in (presence.JOB, *JOBS)))
