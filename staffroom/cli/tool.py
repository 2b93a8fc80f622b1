"""`staffroom tool`: one line of JSON out for each call in."""

import asyncio
import json
import sys
from argparse import Namespace
from collections.abc import Iterable
from typing import Any

from staffroom.cli.find_tool import find_tool
from staffroom.errors import BadInput, StaffroomError
from staffroom.toolkit import Tool
from staffroom.wrapped import Wrapped


def run(options: Namespace) -> int:
    try:
        tool = find_tool(options.name)
    except StaffroomError as error:
        _print({"error": str(error)})
        return 1
    lines: Iterable[str | bytes] = (
        (line for line in sys.stdin.buffer if line.strip()) if options.json is None else [options.json]
    )
    failed = False
    with asyncio.Runner() as runner:
        for line in lines:
            try:
                _print(runner.run(_call(tool, line)))
            except StaffroomError as error:
                _print({"error": str(error)})
                failed = True
            except Exception as error:
                _print({"error": f"{tool.name} failed with {type(error).__name__}: {error}"})
                failed = True
    return int(failed)


async def _call(tool: Tool, line: str | bytes) -> dict[str, Any]:
    try:
        # Digits stay as they were typed: a float would lose some before `calculate` saw them.
        args = json.loads(line, parse_float=float if isinstance(tool, Wrapped) else str)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"The arguments are not valid JSON: {error}") from None
    if not isinstance(args, dict):
        raise BadInput("The arguments must be a JSON object.")
    if tool.ends_step:
        args.pop(tool.finished_flag, None)
    result = await tool.run(args)
    remarks: dict[str, Any] = {"caution": result.caution, "notice": result.notice}
    if result.proposal:
        remarks |= {"proposal": result.proposal.args, "status": "Only proposed: this command carries nothing out."}
    return result.data | {key: value for key, value in remarks.items() if value}


def _print(value: dict[str, Any]) -> None:
    sys.stdout.buffer.write(json.dumps(value, ensure_ascii=False, default=str).encode(errors="replace") + b"\n")
    sys.stdout.flush()
