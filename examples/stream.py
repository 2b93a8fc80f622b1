"""Streams one turn from a running server, then steps back through its handoffs.

python examples/stream.py http://127.0.0.1:PORT "How many people live in Oslo and Bergen together?"
"""

import asyncio
import os
import sys
from typing import Any

from langgraph_sdk import get_client


async def main(url: str, question: str) -> None:
    token = os.environ.get("STAFFROOM_TOKEN")
    # api_key=None keeps a LangSmith key in the environment from being sent to this server.
    client: Any = get_client(url=url, api_key=None, headers={"Authorization": f"Bearer {token}"} if token else None)
    thread = (await client.threads.create())["thread_id"]
    speaking = None
    async for part in client.runs.stream(
        thread,
        "supervisor",
        input={"messages": [{"role": "user", "content": question}]},
        stream_mode=["messages-tuple", "custom"],
        stream_subgraphs=True,
    ):
        kind = part.event.partition("|")[0]
        if kind == "custom" and part.data["type"] == "handoff":
            print(f"\n-> {part.data['member']}: {part.data['task']}", end="")
        elif kind == "custom" and part.data["type"] == "withdraw":
            speaking = None
            print(f"\n[{part.data['step']}] withdrawn", end="")
        elif kind == "messages":
            message, tags = part.data
            if message["type"] == "AIMessageChunk":
                step = tags["step"]
                print("" if step == speaking else f"\n[{step}] ", message["content"], sep="", end="", flush=True)
                speaking = step

    answer = (await client.threads.get_state(thread))["values"]["messages"][-1]
    print(f"\n\nAnswer:\n{answer['content']}\n\nSteps:")
    for step in answer["response_metadata"].get("staffroom", {}).get("steps", []):
        tools = ", ".join(call["name"] for call in step["tools"]) or "no tools"
        print(f"{step['step']}: {step['member']}, {tools}, {step['status']} in {step['seconds']:.1f} s")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    asyncio.run(main(*sys.argv[1:]))
