import pytest
from langchain_core.messages import HumanMessage

from staffroom import Agent, Team
from staffroom.models import clients, faults
from staffroom.models.call import Guarded
from staffroom.toolkit import tool
from tests.models.servers import Reply


async def test_a_whole_reply_is_sound_and_counted(server, ask):
    server.replies = [Reply("Hello.")]
    reply = await ask()
    assert (reply.text, reply.usage_metadata["total_tokens"]) == ("Hello.", 7)
    assert faults.flaw(reply, [], must_finish=False) == ""


@pytest.mark.parametrize(
    ("provider", "reason", "words"),
    [
        ("ollama", "length", "cut off"),
        ("ollama", None, "cut off"),
        ("gemini", "MAX_TOKENS", "cut off"),
        ("gemini", "OTHER", "cut off"),
        ("gemini", "SAFETY", "content filter"),
        ("gemini", "RECITATION", "content filter"),
        ("gemini", "MALFORMED_FUNCTION_CALL", "arguments"),
        ("anthropic", "max_tokens", "cut off"),
        ("anthropic", "model_context_window_exceeded", "cut off"),
        ("anthropic", None, "cut off"),
        ("anthropic", "refusal", "content filter"),
        ("qwen", "length", "cut off"),
    ],
)
async def test_a_reply_that_ended_early_is_not_used(server, ask, reason, words):
    server.replies = [Reply("Sending", [("send", {"body": "Dear"})], reason)]
    reply = await ask([{"name": "send", "description": "Sends.", "parameters": {"type": "object", "properties": {}}}])
    assert words in faults.flaw(reply, [], must_finish=False)


@pytest.mark.parametrize("provider", ["gemini"])
@pytest.mark.parametrize("on_call", [None, print], ids=["whole", "streamed"])
async def test_a_gemini_reply_with_no_reason_for_its_end_is_asked_for_again(server, on_call):
    server.replies = [Reply("Hel", [], None), Reply("Hello.")]
    model = Guarded(await clients.client(clients.choose("role", None, None, None)), on_call=on_call, hold=100)
    assert (await model.ainvoke([HumanMessage("Hi")])).text == "Hello."


@pytest.mark.parametrize("provider", ["ollama"])
async def test_ollama_is_given_a_context_that_holds_a_turn(server, ask, monkeypatch):
    server.replies = [Reply("Hello.")]
    await ask()
    monkeypatch.setenv("STAFFROOM_OLLAMA_CONTEXT", "8192")
    await ask()
    sent = [(request["model"], request["options"]["num_ctx"]) for request in server.requests]
    assert sent == [("qwen3:8b", 32768), ("qwen3:8b", 8192)]


@pytest.mark.parametrize("name", ["deepseek:deepseek-flash", "openai:qwen-plus", "anthropic:claude-x"])
@pytest.mark.parametrize("provider", ["qwen"])
async def test_no_client_has_a_shorter_wait_of_its_own(server, model, name):
    client = await clients.client(name)
    transport = getattr(client, "root_async_client", None) or client._async_client
    assert (client.stream_chunk_timeout, getattr(transport.timeout, "read", transport.timeout)) == (None, None)


@pytest.mark.parametrize("streamed", [False, True])
async def test_a_turn_runs_from_handoff_to_answer_past_a_cut_reply(server, provider, streamed):
    looked_up = []

    @tool()
    def look(word: str) -> str:
        """Looks a word up."""
        looked_up.append(word)
        return "a small cat"

    agent = Agent(name="reader", description="Reads.", prompt="You read.", tools=[look])
    team = Team(name="desk", description="A desk.", prompt="You lead.", members=[agent])
    cut = {"gemini": "MAX_TOKENS", "anthropic": "max_tokens"}.get(provider, "length")
    server.replies = [
        Reply(calls=[("transfer_to_reader", {"id": "a", "task": "Look it up."})]),
        Reply(calls=[("look", {"word": "kit"})], reason=cut),
        Reply(calls=[("look", {"word": "kitten"}), ("look", {"word": "kitty"})]),
        Reply("It is a small cat."),
    ]
    modes = ["values", "messages"] if streamed else ["values"]
    events = [event async for event in team.compile().astream({"messages": [("user", "Kitten?")]}, stream_mode=modes)]
    state = [value for mode, value in events if mode == "values"][-1]
    assert state["messages"][-1].content == "It is a small cat."
    assert sorted(looked_up) == ["kitten", "kitty"] and len(server.requests) == 4
