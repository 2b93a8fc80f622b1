"""Lets middleware ask the server's own routes about a thread, with the caller's rights."""

from typing import Any

import httpx
from starlette.datastructures import Headers
from starlette.types import Scope

_NOT_PASSED_ON = ("host", "origin", "sec-fetch-site", "content-length", "transfer-encoding")


def thread(scope: Scope, path: str) -> httpx.AsyncClient:
    headers = {name: value for name, value in Headers(scope=scope).items() if name not in _NOT_PASSED_ON}
    transport = httpx.ASGITransport(scope["app"])
    return httpx.AsyncClient(transport=transport, base_url=f"http://localhost{path}", headers=headers)


async def read(thread: httpx.AsyncClient, path: str, **query: str) -> Any:
    """None for a thread that the run will create, or that its own route will refuse."""
    answer = await thread.get(path, params=query)
    return None if answer.is_client_error else answer.raise_for_status().json()


async def active_runs(thread: httpx.AsyncClient) -> list[str]:
    # In the order that a run passes through, so that none slips between the two.
    found = [await read(thread, "runs", status=status) or [] for status in ("pending", "running")]
    return [run["run_id"] for runs in found for run in runs]
