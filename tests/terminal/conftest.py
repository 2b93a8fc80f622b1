import pytest

from tests.servers.deepseek import deepseek_server, shipped_prompts
from tests.servers.smtp import smtp_server


@pytest.fixture(scope="module")
def services():
    """They outlive a test, because a `langgraph dev` that knows their addresses does."""
    with deepseek_server(shipped_prompts()) as model, smtp_server() as postbox:
        yield model, postbox, model.settings | {"STAFFROOM_SMTP_URL": postbox.url, "STAFFROOM_EMAIL": "kim@example.com"}


@pytest.fixture
def model(services, monkeypatch):
    model, _, settings = services
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    model.requests.clear()
    yield model
    model.check()


@pytest.fixture
def postbox(services):
    services[1].received.clear()
    return services[1]
