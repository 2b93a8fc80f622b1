"""Workloads in the benchmark's format: written out, or drawn at random."""

import random

from benchmarks.peers.workload import AGENTS


def step(agent, *rounds, after=(), **more):
    rounds = [calls.split() for calls in rounds]
    return {"agent": agent, "after": list(after), "rounds": rounds, "answer_tokens": 30} | more


def workload(*conversations):
    """Each conversation is a list of turns, and each turn a list of steps. The user always says the same."""
    return {
        "models": {"flash": {"first_token_s": 1, "tokens_per_s": 200}},
        "tool_seconds": {tool: 0.1 for _, tools in AGENTS.values() for tool in tools},
        "brief_tokens": 25,
        "conversations": [
            {"id": f"c{number}", "turns": [{"user": "Add 3 and 4, 谢谢", "steps": steps} for steps in turns]}
            for number, turns in enumerate(conversations)
        ],
    }


def random_turn(seed):
    chance, steps = random.Random(seed), []
    for _ in range(chance.randint(1, 6)):
        agent = chance.choice(list(AGENTS))
        tools = AGENTS[agent][1]
        rounds = [chance.choices(tools, k=chance.choice([1, 1, 2, 3])) for _ in range(chance.randint(0, 3)) if tools]
        after = [earlier["agent"] for earlier in steps if chance.random() < 0.4]
        lengths = {"answer_tokens": chance.choice([0, 5, 60, 200]), "written_tokens": chance.choice([0, 80])}
        steps.append(step(agent, *map(" ".join, rounds), after=after, **lengths))
    return steps
