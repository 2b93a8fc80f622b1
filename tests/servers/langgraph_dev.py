"""The real `langgraph dev`, on a copy of the project so that a developer's `.env` and threads stay out of it."""

import json
import os
import shutil
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from tests.servers.loopback import free_port, process

ROOT = Path(__file__).parents[2]


def copy_project(folder):
    for name in ("graphs", "tools", "staffroom"):
        shutil.copytree(ROOT / name, folder / name, dirs_exist_ok=True)
    shutil.copy(ROOT / "langgraph.json", folder)


@contextmanager
def langgraph_dev(folder, settings, *flags, graphs=None):
    """Yields the process, with its address as `url`. Its home folder is `folder/home`. `graphs` are served too."""
    copy_project(folder)
    served = json.loads((folder / "langgraph.json").read_bytes())
    (folder / "langgraph.json").write_text(json.dumps(served | {"graphs": served["graphs"] | (graphs or {})}))
    port = free_port()
    command = [sys.executable, "-m", "langgraph_cli", "dev", "--no-browser", "--no-reload", "--port", str(port), *flags]
    unset = {"STAFFROOM_TAVILY_URL": "unset://", "STAFFROOM_WEATHER_URL": "unset://"}
    own = {"STAFFROOM_HOME": str(folder / "home"), "STAFFROOM_TIMEZONE": "Asia/Shanghai"}
    with process(command, port, folder / "server.log", cwd=folder, env=os.environ | unset | own | settings) as server:
        server.url = f"http://127.0.0.1:{port}"
        deadline = time.monotonic() + 120
        while True:
            with suppress(httpx.TransportError):
                httpx.get(f"{server.url}/ok")
                break
            assert server.poll() is None and time.monotonic() < deadline, (folder / "server.log").read_text()[-4000:]
            time.sleep(0.1)
        yield server
