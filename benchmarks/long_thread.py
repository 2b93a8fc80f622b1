"""Input tokens and stored size over one thread of 200 turns: python -m benchmarks.long_thread"""

import asyncio
from itertools import pairwise

from benchmarks.peers import report, systems, workload
from benchmarks.peers.sandbox import sandbox
from benchmarks.peers.server import ModelServer, model_server
from benchmarks.peers.stand_ins import StandIns
from benchmarks.peers.workload import Workload
from benchmarks.shipped import team
from staffroom.server import storage

# The same ten requests go round, so turns 20 and 200 ask the same thing.
PERIOD, EARLY, LATE = 10, 20, 200
SHOWN = (EARLY, 40, 100, LATE)
MOST_TOKENS = 2
MOST_STORED = 1.1


async def converse(work: Workload, model: ModelServer) -> tuple[list[int], list[int], list[int]]:
    """Totals before the first turn and after each: input tokens, bytes of conversation, bytes of database."""
    sent, spoken, stored = [0], [0], [0]
    with StandIns(work).installed(team) as tools:
        async with storage.checkpointer() as saver:
            chat = systems.start("staffroom", team, model.url, checkpointer=saver)()
            for turn in work.conversations[0]:
                await systems.play(chat, turn, tools.ran)
                sent.append(sum(call.sent for call in model.meters["staffroom"].calls))
                spoken.append(spoken[-1] + len((systems.words(turn) + chat.shown).encode()))
                size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
                ((used,),) = await saver.conn.execute_fetchall(size)
                stored.append(used)
    return sent, spoken, stored


def main() -> list[str]:
    work = Workload(workload.repeated(1, LATE, PERIOD))
    with sandbox(), model_server(work, team) as model:
        total, spoken, stored = asyncio.run(converse(work, model))
    sent = [0, *(after - before for before, after in pairwise(total))]

    def rate(turn: int) -> float:
        """Bytes stored for each byte of conversation, in the 20 turns up to this one."""
        return (stored[turn] - stored[turn - EARLY]) / (spoken[turn] - spoken[turn - EARLY])

    heads = ["turn", "input tokens", "mean of the last 20", "conversation, kB", "stored, kB", "stored a new byte"]
    figures = [
        [n, sent[n], (total[n] - total[n - EARLY]) / EARLY, spoken[n] / 1000, stored[n] / 1000, rate(n)] for n in SHOWN
    ]
    print(report.table(heads, [[f"{figure:,.0f}" for figure in row] for row in figures]))
    failures = []
    if sent[LATE] > MOST_TOKENS * sent[EARLY]:
        failures.append(f"Turn {LATE} sends over {MOST_TOKENS} times the tokens of turn {EARLY}.")
    # The first twenty turns fill the window that later turns keep full, so the second twenty are the yardstick.
    if rate(LATE) > MOST_STORED * rate(2 * EARLY):
        failures.append("Stored size grows faster than the conversation.")
    return failures


if __name__ == "__main__":
    report.conclude(main)
