"""A small stand-in for a project that the first release copied: no stamp, and tools on services that are gone."""

import json
import subprocess
import sys

import pytest

from staffroom import copies
from staffroom.cli import copied
from tests.server.office import environment
from tests.servers.loopback import free_port

OLD_TOOLS = '''from staffroom.services.arithmetic import long_gone
from staffroom.toolkit import tool


@tool()
def calculate(expression: str) -> str:
    """Works it out."""
    return long_gone(expression)
'''
ADDED = '''
import statistics

RATES = [0.1, 0.3]


def _rate():
    return statistics.mean(RATES)


@tool()
def tax(amount: float) -> float:
    """The tax on an amount."""
    return amount * _rate()  # 我的税率


def tip(amount: float) -> float:
    """The tip."""
    return amount / 10
'''
GRAPH = """from staffroom import Agent, Team
from tools.{} import {}

agent = Agent("clerk", description="Counts.", prompt="You count.", tools=[{}])
graph = Team("mine", description="Mine.", prompt="You lead.", members=[agent]).compile()
"""


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def run(folder, *arguments):
    command = [sys.executable, "-m", *arguments]
    ended = subprocess.run(
        command, cwd=folder, env=environment(folder, {}), capture_output=True, text=True, timeout=120
    )
    return ended.returncode, ended.stdout + ended.stderr


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@pytest.fixture
def old(tmp_path):
    served = json.loads((copies.shipped() / "langgraph.json").read_bytes())
    served["graphs"] = {"supervisor": "./graphs/mine.py:graph"}
    as_copied = {"tools/__init__.py": "", "tools/math.py": OLD_TOOLS, "tools/retired.py": "", "graphs/writing.py": "#"}
    as_copied |= {"graphs/__init__.py": "", "graphs/weather.py": "#", "graphs/swarm.py": "#"}
    write(tmp_path, as_copied | {"langgraph.json": json.dumps(served)})
    write(tmp_path, {"graphs/mine.py": GRAPH.format("math", *["calculate"] * 2)})
    (tmp_path / copied.RECORD).write_bytes(copied.record_of({name: text.encode() for name, text in as_copied.items()}))
    return tmp_path


@pytest.mark.parametrize("command", ["ask hi", "chat", "tool calculate {}", "serve --no-browser --port PORT"])
def test_a_command_stops_with_one_line_that_names_the_step(old, command):
    status, output = run(old, "staffroom", *command.replace("PORT", str(free_port())).split())
    [line] = output.splitlines()
    assert status == 1 and f"staffroom init --upgrade {old}" in line


def test_so_do_langgraph_dev_and_an_import(old, monkeypatch):
    assert "init --upgrade" in run(old, "graphs.mine")[1].splitlines()[-1]
    # As under the `langgraph` script, which does not put the current folder first.
    monkeypatch.setenv("PYTHONSAFEPATH", "1")
    status, output = run(old, "langgraph_cli", "dev", "--no-browser", "--no-reload", "--port", str(free_port()))
    assert status and output.count("init --upgrade") == 1 and "Traceback" not in output


def test_a_project_with_only_its_own_tools_runs_and_is_left_alone(old):
    own = f"from staffroom.toolkit import tool\n{ADDED}"
    write(old, {"tools/math.py": own, "graphs/mine.py": GRAPH.format("math", "tax", "tax")})
    before = contents(old)
    assert run(old, "staffroom", "tool", "tax", '{"amount": 10}') == (0, '{"value": 2.0}\n')
    assert run(old, "graphs.mine") == (0, "")
    assert "Nothing was changed" in run(old, "staffroom", "init", "--upgrade", ".")[1]
    assert contents(old).items() >= before.items() and not list(old.glob("backup*"))


def test_the_upgrade_keeps_all_that_the_user_wrote(old):
    write(old, {"tools/math.py": OLD_TOOLS + ADDED, "graphs/weather.py": "# mine", "tools/__init__.py": "MINE = 1"})
    write(old, {"graphs/mine.py": GRAPH.format("math", *["calculate, tax, tip"] * 2), ".env": "A=1"})
    write(old, {"requirements.txt": "numpy\nstaffroom[postgres]==0.0.1\n"})
    (old / "graphs/swarm.py").unlink()
    before = contents(old)
    status, output = run(old, "staffroom", "init", "--upgrade", ".")
    assert status == 0, output
    after, [backup], shipped = contents(old), old.glob("backup-*"), copied.shipped_files()
    assert all(content in (after.get(name), contents(backup).get(name)) for name, content in before.items())
    assert all(after[name] == before[name] for name in ("graphs/weather.py", "graphs/mine.py", "langgraph.json"))
    assert after["graphs/weather.py.new"] == shipped["graphs/weather.py"]
    assert after["graphs/writing.py"] == shipped["graphs/writing.py"]
    assert not {"graphs/swarm.py", "tools/retired.py"} & after.keys()
    assert after["requirements.txt"].decode() == f"numpy\nstaffroom[postgres]{copied.origin()}\n"
    assert "# 我的税率" in after["tools/math.py"].decode() and b"MINE = 1\n" in after["tools/__init__.py"]
    for words in ("Your tax, tip went with it", "Kept your graphs/weather.py", "Removed tools/retired.py", backup.name):
        assert words in output
    assert run(old, "staffroom", "tool", "tax", '{"amount": 10}') == (0, '{"value": 2.0}\n')
    assert '"value": "4"' in run(old, "staffroom", "tool", "calculate", '{"expression": "2+2"}')[1]
    assert "Nothing was changed" in run(old, "staffroom", "init", "--upgrade", ".")[1]


def test_a_file_of_the_users_that_no_longer_loads_is_named(old):
    write(old, {"graphs/mine.py": "\nfrom staffroom.services.arithmetic import long_gone"})
    status, output = run(old, "staffroom", "init", "--upgrade", ".")
    assert status == 1 and "graphs/mine.py, line 2 needs a change" in output and "long_gone" in output


def test_a_new_copy_is_stamped_and_a_newer_one_is_refused(tmp_path):
    run(tmp_path, "staffroom", "init", ".")
    assert copied.recorded(tmp_path) == {name: copied.digest(text) for name, text in copied.shipped_files().items()}
    assert "Nothing was changed" in run(tmp_path, "staffroom", "init", "--upgrade", ".")[1]
    write(tmp_path, {"tools/__init__.py": "STAFFROOM_TOOLS_FORMAT = 999"})
    for command in (["ask", "hi"], ["init", "--upgrade", "."]):
        assert "Upgrade Staffroom" in run(tmp_path, "staffroom", *command)[1]
