"""The built wheel, in a new environment outside the checkout. It borrows this one's libraries, to need no network."""

import json
import shlex
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.server.office import environment, new_thread, say, serving
from tests.servers.langgraph_dev import ROOT


def command(python, *arguments, folder, status=0):
    env = environment(folder, {})
    ended = subprocess.run([python, "-m", *map(str, arguments)], cwd=folder, env=env, capture_output=True, text=True)
    assert ended.returncode == status, ended.stdout + ended.stderr
    return ended.stdout + ended.stderr


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    command(sys.executable, "hatchling", "build", "-t", "wheel", "-d", folder, folder=ROOT)
    venv.create(folder / "venv", symlinks=True)
    python, [wheel] = folder / "venv/bin/python", folder.glob("*.whl")
    command(sys.executable, "uv", "pip", "install", "--offline", "--no-deps", "-p", python, wheel, folder=folder)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder / "venv"}))
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    return SimpleNamespace(python=python, packages=packages, wheel=wheel)


def image_settings(dockerfile):
    """The ENV lines, split as Docker splits them: by the shell's rules for quotes."""
    words = [shlex.split(line) for line in dockerfile.read_text().splitlines() if line.startswith("ENV ")]
    assert {len(line) for line in words} == {2}
    return dict(line[1].split("=", 1) for line in words)


def as_deployed(image, program, folder):
    env = environment(folder, image | {"LANGGRAPH_RUNTIME_EDITION": "postgres"})
    return subprocess.run([sys.executable, "-c", program], cwd=folder, env=env, capture_output=True, text=True)


def files_in(folder):
    return {path for path in folder.rglob("*") if "__pycache__" not in path.parts}


def test_the_wheel_serves_every_graph_from_an_empty_folder(installed, office, tmp_path):
    assert not {"graphs", "tools"} & {path.name for path in installed.packages.iterdir()}
    before = files_in(installed.packages)
    dotenv = office.settings | {"STAFFROOM_HOME": tmp_path / "beaten-by-the-shell"}
    (tmp_path / ".env").write_text("".join(f"{name}={value}\n" for name, value in dotenv.items()))
    (tmp_path / "tools").mkdir()
    (tmp_path / "tools/__init__.py").write_text("raise SystemExit('not ours')")
    env = environment(tmp_path, {"PYTHON_DOTENV_DISABLED": "0", "STAFFROOM_HOME": "home"})
    with serving(tmp_path, {}, python=installed.python, env=env) as server:
        assert len(server.client.assistants.search()) == 8
        assert say(server, new_thread(server), "hello")["messages"][-1]["content"] == "Heard: hello"
        assert f"{server.url}/app\n" in (log := (tmp_path / "server.log").read_text())
        assert f"/studio/?baseUrl={server.url}" in log
    assert files_in(installed.packages) == before
    assert {path.name for path in tmp_path.iterdir()} == {".env", "tools", "home", "server.log"}


def test_init_gives_a_project_that_langgraph_accepts(installed, tmp_path):
    project = tmp_path / "mine"
    command(installed.python, "staffroom", "init", project, folder=tmp_path)
    assert (project / "requirements.txt").read_text() == f"staffroom[postgres] @ {installed.wheel.as_uri()}\n"
    (project / "graphs/writing.py").write_text("# edited")
    assert "already has graphs" in command(installed.python, "staffroom", "init", project, folder=tmp_path, status=1)
    assert (project / "graphs/writing.py").read_text() == "# edited"

    local = json.loads((project / "langgraph.json").read_text())
    local["graphs"]["writing"]["description"] = "Mei's writer"
    (project / "langgraph.json").write_text(json.dumps(local))
    command(installed.python, "staffroom", "init", "--hosted", ".", folder=project)
    hosted = json.loads((project / "langgraph.hosted.json").read_text(encoding="utf-8"))
    local["graphs"]["writing"]["description"] = "Mei’s writer"
    assert hosted == {key: value for key, value in local.items() if key not in ("checkpointer", "store")}
    assert "is valid" in command(installed.python, "langgraph_cli", "validate", folder=project)
    command(
        installed.python, "langgraph_cli", "dockerfile", "-c", "langgraph.hosted.json", "Dockerfile", folder=project
    )
    image = image_settings(project / "Dockerfile")
    assert json.loads(image["LANGSERVE_GRAPHS"])["writing"]["description"] == "Mei’s writer"
    assert json.loads(image["LANGGRAPH_HTTP"])["app"] == "staffroom.server.app:app"
    assert not {"LANGGRAPH_CHECKPOINTER", "LANGGRAPH_STORE"} & image.keys()
    started = as_deployed(image, "import staffroom.server.app", project)
    assert started.returncode == 0, started.stderr


def test_the_checkout_gives_a_sound_dockerfile_whose_server_refuses_to_use_local_files(tmp_path):
    assert "is valid" in command(sys.executable, "langgraph_cli", "validate", folder=ROOT)
    command(sys.executable, "langgraph_cli", "dockerfile", tmp_path / "Dockerfile", folder=ROOT)
    image = image_settings(tmp_path / "Dockerfile")
    graphs = json.loads((ROOT / "langgraph.json").read_text())["graphs"]
    built = json.loads(image["LANGSERVE_GRAPHS"])
    assert [graph["description"] for graph in built.values()] == [graph["description"] for graph in graphs.values()]
    opening = "import asyncio, staffroom.server.storage as storage; asyncio.run(storage.check())"
    for program in ("import staffroom.server.app", opening):
        refused = as_deployed(image, program, tmp_path)
        assert refused.returncode == 1 and "staffroom init --hosted" in refused.stderr
    assert not (tmp_path / "home").exists()


def test_help_imports_no_langchain():
    ended = subprocess.run([sys.executable, "-X", "importtime", "-m", "staffroom", "--help"], capture_output=True)
    assert b"doctor" in ended.stdout and b"langchain" not in ended.stderr
