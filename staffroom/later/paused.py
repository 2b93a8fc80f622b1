"""The threads that wait for approval, as SQLite has them. A chat in the terminal writes there and tells no server."""

from dataclasses import dataclass
from typing import Any

from staffroom.server.storage import Saver

_PAUSED = (
    "SELECT DISTINCT thread_id FROM (SELECT thread_id, max(checkpoint_id) AS checkpoint_id FROM checkpoints"
    " WHERE checkpoint_ns = '' GROUP BY thread_id) JOIN writes USING (thread_id, checkpoint_id)"
    " WHERE checkpoint_ns = '' AND channel = '__interrupt__' ORDER BY checkpoint_id DESC LIMIT ?"
)
MOST_THREADS = 100


@dataclass(frozen=True)
class Paused:
    thread: str
    graph: str
    pauses: list[Any]


async def threads(saver: Saver) -> list[Paused]:
    """The latest first."""
    async with saver.lock:
        rows = await saver.conn.execute_fetchall(_PAUSED, (MOST_THREADS,))
    found = []
    for (id,) in rows:
        if last := await saver.aget_tuple({"configurable": {"thread_id": id, "checkpoint_ns": ""}}):
            writes = (pauses for _, channel, pauses in last.pending_writes or () if channel == "__interrupt__")
            graph = str(dict(last.metadata).get("graph_id", ""))
            found.append(Paused(id, graph, [pause.value for pauses in writes for pause in pauses]))
    return found
