import os
from functools import reduce
from operator import add

import pytest

from staffroom.models import clients, gemini
from tests.models.servers import MODELS, provider_server


@pytest.fixture(params=MODELS)
def provider(request):
    return request.param


@pytest.fixture
def server(provider, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("OPENAI_", "ANTHROPIC_", "GOOGLE_", "GEMINI_"))]:
        monkeypatch.delenv(name)
    # Its pauses between tries take seconds.
    monkeypatch.setattr(gemini, "_TRIES", 1)
    with provider_server() as running:
        for name, value in running.settings(provider).items():
            monkeypatch.setenv(name, value)
        yield running


@pytest.fixture(params=["whole", "streamed"])
def ask(request, server):
    """One call to the configured model, through its real client."""

    async def asked(tools=()):
        model = await clients.client(clients.choose("role", None, None, None))
        bound = model.bind_tools(tools) if tools else model
        messages = [("system", "Be brief."), ("user", "Hi")]
        if request.param == "whole":
            return await bound.ainvoke(messages)
        return reduce(add, [chunk async for chunk in bound.astream(messages)])

    return asked
