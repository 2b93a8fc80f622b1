"""Runs each attempt in a process of its own, because settings belong to a whole process."""

import asyncio
import gc
import importlib
import multiprocessing
import sys
from collections.abc import Callable, Coroutine, Iterator, Sequence
from functools import partial
from multiprocessing.connection import Connection, wait
from typing import Any

from benchmarks.peers.workload import BenchmarkError
from benchmarks.tasks import systems
from benchmarks.tasks.attempt import Attempt, attempt
from benchmarks.tasks.task import Task
from staffroom.errors import StaffroomError

# The product imports these on first use. Imported before the fork, they cost their time and memory once.
_LATE_IMPORTS = ("langchain_deepseek", "openai.resources.chat", "tavily")


def run(tasks: Sequence[Task], names: Sequence[str], jobs: int) -> Iterator[Attempt]:
    """Each attempt as it ends."""
    for module in _LATE_IMPORTS:
        importlib.import_module(module)
    # The collector would otherwise write to every shared page, and each child would end with its own copy.
    gc.freeze()
    list(_in_processes([_check_model], 1))
    yield from _in_processes([partial(attempt, task, name) for name in names for task in tasks], jobs)


async def _check_model() -> None:
    await systems.configured_model()


def _in_processes[T](work: Sequence[Callable[[], Coroutine[Any, Any, T]]], jobs: int) -> Iterator[T]:
    """This process starts no thread, so it is safe to fork."""
    context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    waiting = list(reversed(work))
    running: dict[Any, Any] = {}
    try:
        while waiting or running:
            while waiting and len(running) < jobs:
                ours, theirs = context.Pipe(duplex=False)
                process = context.Process(target=_child, args=(waiting.pop(), theirs))
                process.start()
                running[ours] = process
                theirs.close()
            for pipe in wait(running):
                yield _result(pipe)
                running.pop(pipe).join()
    finally:
        for process in running.values():
            process.kill()


def _child(work: Callable[[], Coroutine[Any, Any, object]], pipe: Connection) -> None:
    try:
        pipe.send(asyncio.run(work()))
    except StaffroomError as error:
        pipe.send(BenchmarkError(str(error)))


def _result(pipe: Any) -> Any:
    try:
        result = pipe.recv()
    except EOFError:
        raise BenchmarkError("A task's process ended early.") from None
    if isinstance(result, BenchmarkError):
        raise result
    return result
