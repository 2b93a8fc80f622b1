"""Whether a server is there to do what is set. One holds a lock for as long as it runs."""

import asyncio

from staffroom.later import store
from staffroom.later.jobs import Job

JOB = Job("serving", lambda _: asyncio.Event().wait(), every=20)


def is_served() -> bool:
    with store.database.alone(JOB.name) as free:
        return not free
