"""The script of `staffroom.testing` behind DeepSeek's API. It refuses what the real one refuses."""

import itertools
import json
import re
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from staffroom import testing
from staffroom.testing import call as call
from staffroom.testing import text_of as text_of
from tests.servers.loopback import http

KEY = "sk-test-0123456789abcdef"
FILTERED = "FORBIDDEN-TOPIC"
_ids = itertools.count()


@dataclass
class Reply(testing.Reply):
    finish: str | None = ""
    """None closes the stream with no finish reason."""
    status: int = 200
    stall: float = 0
    """Send only keep-alive lines for this long, then close."""
    until: threading.Event | None = None
    """The same, until this is set."""


def handoff(team, id, task="Do it.", **args):
    return testing.handoff(team, task, id=id, **args)


class Model(testing.Script):
    """A role is found by its prompt: `prompts` holds the known ones, and any other starts with `[role]`."""

    def __init__(self, prompts):
        super().__init__()
        self.prompts = prompts

    def answer(self, http_request):
        request = http_request.body()
        system = request["messages"][0]["content"]
        named = re.match(r"\[(\w+)\]", system)
        request["role"] = named[1] if named else next((r for r, p in self.prompts.items() if system.startswith(p)), "?")
        self.requests.append(request)
        if http_request.headers["Authorization"] != f"Bearer {KEY}":
            return _error(http_request, 401, f"Your api key {http_request.headers['Authorization']} is invalid")
        if FILTERED in text_of(request):
            return _error(http_request, 400, "Content Exists Risk")
        if why := _refusal(request):
            self.complaints.append(why)
            return _error(http_request, 400, why)
        if not (reply := self.reply_to(request)):
            return _error(http_request, 400, f"no reply for {request['role']}")
        reply = Reply(**vars(reply))
        if reply.status != 200:
            return _error(http_request, reply.status, "The request failed")
        with suppress(ConnectionError):
            _send(http_request, request, reply)


def _error(http_request, status, message):
    http_request.reply(status, {"error": {"message": message, "type": "invalid_request_error"}}, {"retry-after-ms": 1})


def _thinking(request):
    return request.get("thinking", {}).get("type") != "disabled" and request["model"].startswith("deepseek")


def _refusal(request):
    if request["model"] not in ("deepseek-flash", "deepseek-v4-pro", "other-model"):
        return "Model Not Exist"
    if _thinking(request) and request.get("tool_choice") not in (None, "auto", "none"):
        return "tool_choice is not supported while thinking"
    unanswered = set()
    for message in request["messages"]:
        if message["role"] == "tool":
            if message["tool_call_id"] not in unanswered or not isinstance(message["content"], str):
                return "a tool message needs its call, and text"
            unanswered.remove(message["tool_call_id"])
            continue
        if unanswered:
            return "each call needs a tool message straight after it"
        if message.get("tool_calls") == []:
            return "empty tool_calls"
        unanswered = {made["id"] for made in message.get("tool_calls", [])}
        if not all(id.startswith("call_ds_") for id in unanswered):
            return "a tool call that the client made up"
        if message["role"] == "assistant" and _thinking(request) and request.get("tools"):
            reasoning = message.get("reasoning_content")
            if reasoning is None or (unanswered and not reasoning):
                return "reasoning_content must be passed back"
    return "each call needs a tool message straight after it" if unanswered else None


def _send(http_request, request, reply):
    streaming = request.get("stream")
    http_request.send_response(200)
    http_request.send_header("Content-Type", "text/event-stream" if streaming else "application/json")
    http_request.end_headers()
    write = http_request.wfile.write
    if reply.stall or reply.until:
        for _ in iter(reply.until.is_set, True) if reply.until else range(int(reply.stall / 0.02)):
            write(b": keep-alive\n\n" if streaming else b"\n")
            time.sleep(0.02)
        return
    calls = [
        {
            "index": index,
            "id": f"call_ds_{next(_ids)}",
            "type": "function",
            "function": {"name": name, "arguments": args if isinstance(args, str) else json.dumps(args)},
        }
        for index, (name, args) in enumerate(reply.calls)
    ]
    finish = reply.finish if reply.finish != "" else "tool_calls" if calls else "stop"
    sent = len(json.dumps([request["messages"], request.get("tools")], ensure_ascii=False)) // 4
    usage = {"prompt_tokens": sent, "completion_tokens": 10, "total_tokens": sent + 10}
    head = {"id": f"chat-{next(_ids)}", "created": 0, "model": request["model"]}
    first = {"role": "assistant", "content": ""} | ({"reasoning_content": "Thinking."} if _thinking(request) else {})
    if not streaming:
        message = first | {"content": reply.text} | ({"tool_calls": calls} if calls else {})
        choice = {"index": 0, "message": message, "finish_reason": finish}
        write(json.dumps(head | {"object": "chat.completion", "choices": [choice], "usage": usage}).encode())
        return
    deltas = [first, *({"content": reply.text[at : at + 5]} for at in range(0, len(reply.text), 5))]
    for made in calls:
        arguments = made["function"]["arguments"]
        deltas.append({"tool_calls": [made | {"function": made["function"] | {"arguments": arguments[:7]}}]})
        deltas.append({"tool_calls": [{"index": made["index"], "function": {"arguments": arguments[7:]}}]})
    chunks = [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
    if finish:
        chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": finish}], "usage": usage})
    for chunk in chunks:
        write(f"data: {json.dumps(head | {'object': 'chat.completion.chunk'} | chunk)}\n\n".encode())
    if finish:
        write(b"data: [DONE]\n\n")


@contextmanager
def deepseek_server(prompts=None):
    model = Model(prompts or {})
    with http(model.answer) as url:
        model.url = f"{url}/v1"
        model.settings = {"DEEPSEEK_API_KEY": KEY, "DEEPSEEK_API_BASE": model.url}
        yield model


def shipped_prompts():
    from graphs.supervisor import team
    from staffroom.engine.memory import summary

    return {member.name: member.prompt for member in team.everyone()} | {"summary": summary.PROMPT}
