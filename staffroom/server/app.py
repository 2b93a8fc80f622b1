"""The `http.app` of langgraph.json. The server adds its own routes to it, so its middleware covers them all."""

import asyncio
import os
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from fastapi import FastAPI
from starlette.middleware import Middleware
from starlette.routing import BaseRoute

from staffroom import copies, page
from staffroom.errors import ServiceError
from staffroom.models import clients
from staffroom.server import connecting, files, later, queue, runtime
from staffroom.server.access import Access
from staffroom.server.deletion import StopRunsOfDeleted
from staffroom.server.recovery import KeepRecords, recover
from staffroom.server.refusal import NameDiskFaults
from staffroom.server.screening import Screening
from staffroom.server.stopping import EndPauseOfStopped
from staffroom.server.storage import open_savers


@asynccontextmanager
async def lifespan(served: FastAPI) -> AsyncIterator[None]:
    if open_savers and runtime.is_dev():
        await recover(open_savers[0])
    warming = asyncio.create_task(_warm_up())
    async with later.working(served):
        yield
    warming.cancel()


async def _warm_up() -> None:
    # A missing key is for the first run to report, to the user.
    with suppress(ServiceError):
        await clients.client(clients.choose("supervisor", None, None, None))


# `langgraph dev` puts the project last, where an editable install's `tools` and `graphs` would hide its own.
if runtime.is_dev() and Path("langgraph.json").is_file():
    sys.path.insert(0, os.getcwd())

try:
    runtime.refuse_files_in_a_deployment()
    copies.check_importable()
except ServiceError as error:
    print(f"staffroom: {error}", file=sys.stderr, flush=True)
    # The server would bury any exception, SystemExit too, in pages of traceback. It has opened nothing yet.
    os._exit(1)

# The dev server has made this folder by now, open to all, and copies thread text into it.
if (own_files := Path(".langgraph_api")).is_dir():
    own_files.chmod(0o700)
    os.umask(0o077)

middleware = [Middleware(Access), Middleware(NameDiskFaults), Middleware(Screening), Middleware(EndPauseOfStopped)]
if runtime.is_dev():
    from langgraph_runtime_inmem.ops import Runs

    middleware += [Middleware(StopRunsOfDeleted), Middleware(KeepRecords)]
    middleware.append(Middleware(queue.WakeQueue, pace=queue.patch(Runs)))
elif runtime.is_aegra():
    from staffroom.server import aegra

    middleware.append(Middleware(aegra.OneRunAtATime, database=aegra.share_ledger()))

routes: list[BaseRoute] = [*page.routes, *files.routes, *later.routes, *connecting.routes]
app = FastAPI(routes=routes, middleware=middleware, lifespan=lifespan, openapi_url=None)
