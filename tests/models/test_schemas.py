"""What Gemini and Ollama receive, after their clients have had their way with a schema."""

import json
from importlib import import_module

import pytest

from staffroom import copies
from staffroom.models import clients
from staffroom.toolkit import Tool
from tests.models.servers import MODELS, Reply

pytestmark = pytest.mark.parametrize("provider", ["gemini", "ollama"])

NESTED = {
    "type": "object",
    "properties": {
        "when": {
            "type": "object",
            "description": "A span.",
            "properties": {"start": {"type": "string"}, "end": {"type": "string"}},
            "required": ["start"],
        },
        "to": {"anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}}]},
        "count": {"type": "integer", "minimum": 1, "default": 3},
    },
}


def sent(request):
    """Each tool's description and parameters, by name."""
    tools = request["tools"]
    declared = tools[0].get("functionDeclarations") or [tool["function"] for tool in tools]
    keys = ("parameters", "parametersJsonSchema", "parameters_json_schema")
    return {tool["name"]: (tool["description"], next(filter(None, map(tool.get, keys)), {})) for tool in declared}


def as_read(field):
    """Ollama's model finds in the description what its client has no place for."""
    words, brace, rest = field.get("description", "").partition('{"')
    if not brace:
        return field
    whole = field | {"description": words.strip()} | json.loads(brace + rest)
    return {key: value for key, value in whole.items() if value != "" and (key != "type" or "anyOf" not in whole)}


def assert_survive(meant, received):
    assert received.keys() == meant.keys()
    for name, (description, schema) in meant.items():
        said, got = received[name]
        assert (said, got.get("required") or []) == (description, schema.get("required", [])), name
        assert {key: as_read(field) for key, field in got.get("properties", {}).items()} == schema["properties"], name


async def test_every_shipped_tool_and_a_nested_one_survive(server, provider):
    modules = [import_module(f"tools.{path.stem}") for path in (copies.shipped() / "tools").glob("[!_]*.py")]
    tools = [value for module in modules for value in vars(module).values() if isinstance(value, Tool)]
    meant = {tool.name: (tool.description, tool.parameters) for tool in tools} | {"nested": ("Nested.", NESTED)}
    assert {"find_free_slots", "send_email", "get_weather"} <= meant.keys()
    functions = [{"name": name, "description": words, "parameters": schema} for name, (words, schema) in meant.items()]
    server.replies = [Reply("Hello.")]
    model = await clients.client(MODELS[provider])
    await model.bind_tools([{"type": "function", "function": function} for function in functions]).ainvoke("Hi")
    assert_survive(meant, sent(server.requests[0]))


@pytest.mark.parametrize("graph", ["supervisor", "assistant", "swarm"])
async def test_every_handoff_survives(server, provider, monkeypatch, graph):
    server.replies = [Reply("Hello.")]
    # OpenAI's client sends a schema as it is given.
    for name in ("qwen", provider):
        monkeypatch.setenv("STAFFROOM_MODEL", MODELS[name])
        await import_module(f"graphs.{graph}").graph.ainvoke({"messages": [("user", "Hi")]})
    meant, received = map(sent, server.requests)
    assert any(name.startswith("transfer_to_") for name in meant)
    assert_survive(meant, received)
