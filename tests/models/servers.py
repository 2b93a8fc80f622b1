"""One loopback server that answers in the wire format of Gemini, Ollama, Anthropic or OpenAI (as Qwen does)."""

import json
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from tests.servers.loopback import http

KEY = "key-0123456789abcdef"
MODELS = {"gemini": "google_genai:gemini-x", "ollama": "ollama:qwen3:8b", "anthropic": "anthropic:claude-x"}
MODELS["qwen"] = "openai:qwen-plus"


@dataclass
class Reply:
    text: str = ""
    calls: list = field(default_factory=list)
    """Each is a name and its arguments."""
    reason: str | None = ""
    """In the provider's own words. None ends a stream with no reason."""


@dataclass
class Raw:
    status: int
    body: dict


@dataclass
class Server:
    replies: list = field(default_factory=list)
    """The last one is repeated. None hangs up."""
    requests: list = field(default_factory=list)
    headers: list = field(default_factory=list)

    def settings(self, provider):
        keys = dict.fromkeys(("GOOGLE_API_KEY", "ANTHROPIC_API_KEY", "OPENAI_API_KEY"), KEY)
        addresses = ("GOOGLE_GEMINI_BASE_URL", "OLLAMA_HOST", "ANTHROPIC_BASE_URL", "OPENAI_API_BASE")
        return keys | dict.fromkeys(addresses, self.url) | {"STAFFROOM_MODEL": MODELS[provider]}

    def answer(self, request):
        self.requests.append(body := request.body())
        self.headers.append(str(request.headers))
        reply = self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]
        if reply is None:
            return
        streaming = bool(body.get("stream")) or "streamGenerateContent" in request.path
        if isinstance(reply, Raw):
            data = _events([reply.body]) if streaming and reply.status == 200 else json.dumps(reply.body)
        else:
            formats = {"Content": _gemini, "/api/chat": _ollama, "/messages": _anthropic, "/completions": _openai}
            [write] = [write for mark, write in formats.items() if mark in request.path]
            data = write(reply, streaming, body)
        status = getattr(reply, "status", 200)
        kind = "text/event-stream" if streaming and status == 200 else "application/json"
        with suppress(ConnectionError):
            request.reply(status, data.encode(), {"Content-Type": kind, "retry-after-ms": 1})


def _events(events, named=False):
    return "".join(
        (f"event: {event['type']}\n" if named else "") + f"data: {json.dumps(event)}\n\n" for event in events
    )


def _gemini(reply, streaming, _):
    parts = [{"text": reply.text}] if reply.text else []
    parts += [{"functionCall": {"name": name, "args": args}} for name, args in reply.calls]
    end = {} if reply.reason is None else {"finishReason": reply.reason or "STOP"}
    usage = {"usageMetadata": {"promptTokenCount": 5, "candidatesTokenCount": 2, "totalTokenCount": 7}}
    if not streaming:
        return json.dumps({"candidates": [{"content": {"role": "model", "parts": parts}} | end]} | usage)
    chunks = [{"candidates": [{"content": {"role": "model", "parts": [part]}}]} for part in parts]
    return _events([*chunks, {"candidates": [{"content": {"role": "model", "parts": [{"text": ""}]}} | end]} | usage])


def _ollama(reply, _, body):
    calls = [{"function": {"name": name, "arguments": args}} for name, args in reply.calls]
    lines = [{"message": {"role": "assistant", "content": reply.text, "tool_calls": calls}, "done": False}]
    if reply.reason is not None:
        end = {"done": True, "done_reason": reply.reason or "stop", "prompt_eval_count": 5, "eval_count": 2}
        lines.append({"message": {"role": "assistant", "content": ""}} | end)
    return "".join(json.dumps({"model": body["model"]} | line) + "\n" for line in lines)


def _anthropic(reply, streaming, body):
    blocks = [{"type": "text", "text": reply.text}] if reply.text else []
    blocks += [
        {"type": "tool_use", "id": f"toolu_{len(body['messages'])}_{number}", "name": name, "input": args}
        for number, (name, args) in enumerate(reply.calls)
    ]
    reason = reply.reason if reply.reason != "" else "tool_use" if reply.calls else "end_turn"
    usage = {"input_tokens": 5, "output_tokens": 2}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": body["model"], "usage": usage}
    if not streaming:
        return json.dumps(message | {"content": blocks, "stop_reason": reason})
    events = [{"type": "message_start", "message": message | {"content": []}}]
    for index, block in enumerate(blocks):
        if block["type"] == "text":
            start, delta = block | {"text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            start, delta = (
                block | {"input": {}},
                {"type": "input_json_delta", "partial_json": json.dumps(block["input"])},
            )
        events.append({"type": "content_block_start", "index": index, "content_block": start})
        events.append({"type": "content_block_delta", "index": index, "delta": delta})
        events.append({"type": "content_block_stop", "index": index})
    if reason:
        events += [
            {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
            {"type": "message_stop"},
        ]
    return _events(events, named=True)


def _openai(reply, streaming, body):
    calls = [
        {"index": number, "id": f"call_{len(body['messages'])}_{number}", "type": "function"}
        | {"function": {"name": name, "arguments": json.dumps(args)}}
        for number, (name, args) in enumerate(reply.calls)
    ]
    message = {"role": "assistant", "content": reply.text} | ({"tool_calls": calls} if calls else {})
    reason = reply.reason if reply.reason != "" else "tool_calls" if calls else "stop"
    head = {"id": "chat-1", "created": 0, "model": body["model"]}
    usage = {"usage": {"prompt_tokens": 5, "completion_tokens": 2, "total_tokens": 7}}
    if not streaming:
        return json.dumps(head | usage | {"choices": [{"index": 0, "message": message, "finish_reason": reason}]})
    chunks = [head | {"choices": [{"index": 0, "delta": message, "finish_reason": reason}]}]
    if body.get("stream_options", {}).get("include_usage"):
        chunks.append(head | usage | {"choices": []})
    return _events(chunks) + "data: [DONE]\n\n"


@contextmanager
def provider_server():
    server = Server()
    with http(server.answer) as server.url:
        yield server
