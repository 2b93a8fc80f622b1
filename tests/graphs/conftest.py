import pytest

from graphs import supervisor
from tests.graphs.scenes import PAGE
from tests.servers.deepseek import shipped_prompts
from tests.servers.tavily import tavily_server
from tests.talk import Talk


@pytest.fixture
def model(model):
    model.prompts = shipped_prompts()
    return model


@pytest.fixture
def web(monkeypatch):
    with tavily_server() as server:
        server.pages = [PAGE]
        monkeypatch.setenv("STAFFROOM_TAVILY_URL", server.url)
        yield server


@pytest.fixture
def talk():
    return Talk(supervisor.team)
