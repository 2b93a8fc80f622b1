"""Records the demo's model replies anew from the configured model: `python -m staffroom.demo.record "ORIGIN"`."""

import asyncio
import json
import os
import re
import sys
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import BaseMessage, convert_to_openai_messages

from staffroom.cli import project
from staffroom.demo import inbox, replay
from staffroom.demo.stage import SAMPLES, stage
from staffroom.desk import desk
from staffroom.watch.graph import build


class Recorder(BaseCallbackHandler):
    def __init__(self) -> None:
        self.replies: dict[UUID, dict[str, Any]] = {}

    def on_chat_model_start(
        self, serialized: Any, messages: list[list[BaseMessage]], *, run_id: UUID, **_: Any
    ) -> None:
        self.replies[run_id] = replay.place(convert_to_openai_messages(messages[0]))

    def on_llm_end(self, response: Any, *, run_id: UUID, **_: Any) -> None:
        message = response.generations[0][0].message
        calls = [{"name": call["name"], "args": call["args"]} for call in message.tool_calls]
        self.replies[run_id] |= {"content": message.text, "calls": calls}


def record(origin: str) -> None:
    model = {name: value for name, value in os.environ.items() if name.startswith(("DEEPSEEK_", "STAFFROOM_MODEL"))}
    recorder = Recorder()
    with stage():
        del os.environ["DEEPSEEK_API_BASE"], os.environ["DEEPSEEK_API_KEY"]
        os.environ.update(model)
        graph = project.load_graph("supervisor", project.shipped())
        for request in [*SAMPLES["requests"], SAMPLES["brief"]]:
            answer = graph.invoke({"messages": [("user", request)]}, {"callbacks": [recorder]})["messages"][-1]
            if answer.response_metadata["staffroom"]["failed"]:
                sys.exit(answer.text)
        inbox.receive()
        asyncio.run(build().ainvoke({"messages": []}, {"callbacks": [recorder]}))
        text = json.dumps({"origin": origin, "replies": list(recorder.replies.values())}, ensure_ascii=False, indent=1)
        for placeholder, written in replay.spellings(desk().now().date()).items():
            text = re.sub(rf"(?<!\d){re.escape(written)}(?!\d)", placeholder, text)
    replay.RECORDINGS.write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    record(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
