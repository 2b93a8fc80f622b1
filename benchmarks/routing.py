"""Scores the supervisor's first reply, from the configured model, against the plans in `routing.toml`.

No step runs, so no calendar, mailbox or search is touched.
"""

import argparse
import asyncio
import sys
import tomllib
from pathlib import Path
from typing import Any

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore

from benchmarks.shipped import team
from benchmarks.tasks.isolation import isolated
from staffroom.engine.memory import facts

CASES = Path(__file__).with_suffix(".toml")
GOAL = 0.95
_NO_SPECIALIST = ("text", "invalid", "remember", "forget")

Plan = dict[str, frozenset[str]]


def read(label: str) -> Plan:
    """`a; b? ; c < a, b` is three steps: b is reviewed, and c comes after a and b."""
    steps = (step.partition("<") for step in label.split(";"))
    return _closed({name.strip(): {one.strip() for one in after.split(",") if after} for name, _, after in steps})


def _closed(waits: dict[str, set[str]]) -> Plan:
    """Two steps for one specialist count as one, and waiting at second hand counts as waiting."""
    for _ in waits:
        for before in waits.values():
            before |= {further for name in before for further in waits.get(name, ())}
    return {name: frozenset(before - {name}) for name, before in waits.items()}


def planned(state: dict[str, Any], asked: int) -> tuple[Plan, set[str]]:
    """The first reply as a plan, and the specialists that it gave no model call."""
    reply, *answers = state["messages"][asked:] or [None]
    # A model that cannot be reached has no score. One whose reply is unusable has missed.
    if state["turn"]["broken"] and not state["turn"]["spent"]["tokens"]:
        sys.exit(state["turn"]["notices"][-1])
    if not reply or not reply.tool_calls:
        return read("text"), set()
    if any(getattr(answer, "status", "") == "error" for answer in answers):
        return read("invalid"), set()
    steps = state["turn"]["steps"]
    names = {step["id"]: step["member"] + "?" * ("review" in step) for step in steps}
    waits: dict[str, set[str]] = {call["name"]: set() for call in reply.tool_calls if "transfer" not in call["name"]}
    for step in steps:
        waits.setdefault(names[step["id"]], set()).update(names[id] for id in step["after"])
    woken = {step["member"] for step in steps if not ("data_only" in step and "look_up" in step)}
    return _closed(waits), {step["member"] for step in steps} - woken


async def attempt(case: dict[str, Any], graph: Any, turns: asyncio.Semaphore) -> tuple[bool, bool]:
    """Whether the plan is right, and whether it was accepted and began with a specialist of a right plan."""
    store = InMemoryStore()
    for key, value in case.get("memory", {}).items():
        store.put(facts.NAMESPACE, key, {"value": value})
    said = [*case.get("history", []), case["request"]]
    messages = [("ai" if place % 2 else "user", text) for place, text in enumerate(said)]
    graph, config = graph.copy({"checkpointer": InMemorySaver(), "store": store}), {"configurable": {"thread_id": "1"}}
    async with turns:
        await graph.ainvoke({"messages": messages}, config, interrupt_after=["plan"])
    plan, asleep = planned((await graph.aget_state(config)).values, len(messages))
    right = plan in map(read, case["plans"]) and not asleep & set(case.get("awake", []))
    if not right:
        steps = "; ".join(f"{name} < {', '.join(sorted(after))}" if after else name for name, after in plan.items())
        print(f"wrong: {case['request']}\n  got: {steps}\n  data only: {sorted(asleep)}\n  right: {case['plans']}")
    wanted = {name.rstrip("?") for label in case["plans"] for name in read(label)}
    return right, next((name.rstrip("?") for name in plan if name not in _NO_SPECIALIST), None) in wanted


async def score(cases: list[dict[str, Any]], at_once: int) -> tuple[int, int]:
    graph, turns = team.compile(), asyncio.Semaphore(at_once)
    results = await asyncio.gather(*(attempt(case, graph, turns) for case in cases))
    return sum(right for right, _ in results), sum(reached for _, reached in results)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=Path, default=CASES)
    parser.add_argument("--at-once", type=int, default=8, help="requests in flight")
    parser.add_argument("--simple", action="store_true", help="only lone messages that need a specialist")
    options = parser.parse_args()
    cases = tomllib.loads(options.cases.read_text(encoding="utf-8"))["cases"]
    if options.simple:
        needs_one = (case for case in cases if not any(label.startswith(_NO_SPECIALIST) for label in case["plans"]))
        cases = [case for case in needs_one if "history" not in case and "memory" not in case]
    with isolated():
        right, reached = asyncio.run(score(cases, options.at_once))
    print(f"{reached} of {len(cases)} accepted plans began with a right specialist")
    print(f"{right} of {len(cases)} right ({right / len(cases):.1%})")
    return int(right / len(cases) < GOAL)


if __name__ == "__main__":
    sys.exit(main())
