import subprocess
import sys

FIRST_CALLS = """
import asyncio, time
from concurrent.futures import ThreadPoolExecutor
from staffroom import bridge

make = asyncio.new_event_loop
asyncio.new_event_loop = lambda: time.sleep(0.05) or make()

async def running():
    return asyncio.get_running_loop()

print(len(set(ThreadPoolExecutor(8).map(lambda _: bridge.wait(running()), range(8)))))
"""


def test_first_calls_that_come_at_once_share_one_loop():
    assert subprocess.check_output([sys.executable, "-c", FIRST_CALLS], text=True).strip() == "1"
