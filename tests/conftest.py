import gc
import os
import tempfile

os.environ["PYTHON_DOTENV_DISABLED"] = "1"
for name in [name for name in os.environ if name.startswith(("STAFFROOM_", "DEEPSEEK_", "TAVILY_"))]:
    del os.environ[name]
os.environ.update(LANGGRAPH_CLI_NO_ANALYTICS="1", LANGGRAPH_NO_VERSION_CHECK="true", LANGSMITH_TRACING="false")
os.environ["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"
# Imports and module fixtures come before `home`, and must not find the developer's own mcp.json or accounts.
os.environ["STAFFROOM_HOME"] = (_unused_home := tempfile.TemporaryDirectory()).name

import pytest  # noqa: E402

from staffroom.testing.rehearsal import own_settings  # noqa: E402
from tests.servers.deepseek import deepseek_server  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--kills", type=int, default=3, help="how often the crash test kills the server")
    parser.addoption("--calendars", action="append", help="a back end for all the calendar behaviour tests")
    parser.addoption("--seed", type=int, default=1, help="the seed of the random tests")


def pytest_collection_modifyitems(items):
    # Tests that start whole servers go first, so that no worker is left alone with them at the end.
    items.sort(key=lambda item: item.path.parent.name not in ("server", "page", "terminal", "demo"))


def pytest_collection_finish():
    # The collector would otherwise walk every imported library again and again.
    gc.freeze()


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name, value in own_settings(tmp_path / "home").items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("STAFFROOM_TIMEZONE", "Asia/Shanghai")
    return tmp_path / "home"


@pytest.fixture
def model(monkeypatch):
    with deepseek_server() as server:
        for name, value in server.settings.items():
            monkeypatch.setenv(name, value)
        yield server
        server.check()
