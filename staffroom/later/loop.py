"""All that a server does unasked. An idle round is one query, and calls no model."""

import asyncio
from typing import TYPE_CHECKING

from staffroom.bridge import in_thread
from staffroom.later import push, runs, waiting
from staffroom.later.jobs import Job

if TYPE_CHECKING:
    from langgraph_sdk.client import LangGraphClient

JOBS = [
    Job(runs.RUN_JOB, runs.run_due, every=20, wanted=runs.is_due),
    Job(waiting.PUSH_JOB, lambda _: in_thread(push.send_due), every=20, wanted=push.is_due),
]


async def serve(server: "LangGraphClient") -> None:
    """Until it is cancelled."""
    await asyncio.gather(*(job.keep_going(server) for job in JOBS))
