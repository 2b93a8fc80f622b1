"""What the run before this one left behind. New input discards its tasks, but their writes stay with its checkpoint."""

import asyncio
from dataclasses import dataclass
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple
from langgraph.checkpoint.serde.types import ERROR, INTERRUPT, RESUME

from staffroom.bridge import in_thread
from staffroom.engine.state import Report, State
from staffroom.engine.step.work import made_in

IN_TURN = "in_turn"
"""The metadata by which a specialist's checkpoints are found."""
_POLLS, _POLL_SECONDS = 400, 0.005


@dataclass(frozen=True)
class Checkpoints:
    saver: BaseCheckpointSaver | None
    thread: str
    current: str
    """The id of the checkpoint that the calling node runs from."""
    synchronous: bool
    saved_at_exit: bool

    async def ended_at_a_pause(self) -> bool:
        """Whether it showed a pause, and no run since has brought or lost an answer to it."""
        last = await self._before_this_input()
        return bool(_written(last, INTERRUPT)) and not (_written(last, RESUME) or _written(last, ERROR))

    async def stopped_wave(self) -> tuple[list[Report], list[State]]:
        """The reports that came in a wave that was then stopped, and how far each team in it had come."""
        if not (wave := await self._before_this_input()):
            return [], []
        inner = await self._list({"parents": {"": wave.checkpoint["id"]}})
        teams: list[Any] = [
            values | {"reports": [*values["reports"], *_reports(one)]}
            for one in reversed(inner)
            if "turn" in (values := one.checkpoint["channel_values"])
        ]
        return _reports(wave), teams

    async def saved_by_stopped_steps(self, turn: str) -> list[str]:
        """The drafts and files of the specialists that were under way."""
        saved = []
        for one in reversed(await self._list({IN_TURN: turn})):
            late = [message for write in _written(one, "messages") for message in write]
            saved += made_in([*one.checkpoint["channel_values"].get("messages", []), *late])
        return saved

    async def _list(self, metadata: dict[str, Any]) -> list[CheckpointTuple]:
        if not (saver := self.saver):
            return []
        thread: Any = {"configurable": {"thread_id": self.thread}}
        if self.synchronous:
            return await in_thread(lambda: list(saver.list(thread, filter=metadata)))
        return [one async for one in saver.alist(thread, filter=metadata)]

    async def _before_this_input(self) -> CheckpointTuple | None:
        saved = None
        # Checkpoints are written in the background, so the current one may not be there yet.
        for _ in range(_POLLS if self.saver else 0):
            if saved := await self._read(self.current):
                break
            if self.saved_at_exit:
                return await self._read(None)
            await asyncio.sleep(_POLL_SECONDS)
        while saved and saved.parent_config:
            was_input = saved.metadata["source"] == "input"
            saved = await self._read(saved.parent_config["configurable"]["checkpoint_id"])
            if was_input:
                return saved
        return None

    async def _read(self, id: str | None) -> CheckpointTuple | None:
        assert self.saver
        address = {"thread_id": self.thread, "checkpoint_ns": ""} | ({"checkpoint_id": id} if id else {})
        config: Any = {"configurable": address}
        return await (in_thread(self.saver.get_tuple, config) if self.synchronous else self.saver.aget_tuple(config))


def _written(saved: CheckpointTuple | None, channel: str) -> list[Any]:
    return [value for _, name, value in (saved and saved.pending_writes) or () if name == channel]


def _reports(saved: CheckpointTuple) -> list[Report]:
    return [report for write in _written(saved, "reports") for report in write]
