"""How long the commands and the server take to start, and how much of it is ours: python -m benchmarks.startup"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from benchmarks.peers import report, serving
from benchmarks.peers.sandbox import sandbox
from staffroom.cli.project import shipped

_MODEL_CLIENTS = ("openai", "langchain_openai", "langchain_deepseek", "anthropic")
# Each command, and how the names of the packages that it must not import begin.
COMMANDS = {
    "--help": (["--help"], ("langchain", "langgraph", *_MODEL_CLIENTS)),
    "tool calculate": (["tool", "calculate", '{"expression": "1 + 1"}'], _MODEL_CLIENTS),
}
COMMAND_RUNS, SERVER_RUNS = 7, 3
MOST_ASK_CPU = 0.4
# It ends at its first connection, which is to a port that it has opened itself.
_ASK = """
import json, os, socket, sys, time
model = socket.create_server(("127.0.0.1", 0))
os.environ["DEEPSEEK_API_BASE"] = f"http://127.0.0.1:{model.getsockname()[1]}"

def at_request(event, _):
    if event == "socket.connect":
        libraries = [name for name in sys.modules if not name.startswith(("staffroom", "tools", "graphs", "_"))]
        print(json.dumps([time.process_time(), libraries]), file=sys.stderr, flush=True)
        os._exit(0)

sys.addaudithook(at_request)
sys.argv[1:] = ["ask", "Hello"]
from staffroom.cli.main import main
main()
"""
_IMPORT = """
import contextlib, gc, importlib, sys, time
sys.addaudithook(lambda *_: None)
gc.disable()
for name in sys.argv[1:]:
    with contextlib.suppress(ImportError):
        importlib.import_module(name)
print(time.process_time(), file=sys.stderr)
"""
_EMPTY_GRAPH = """\
from langgraph.graph import START, MessagesState, StateGraph

graph = StateGraph(MessagesState).add_node("idle", lambda state: {}).add_edge(START, "idle").compile()
"""


def _python(*arguments: str) -> str:
    return subprocess.run([sys.executable, *arguments], cwd=shipped(), capture_output=True, check=True).stderr.decode()


def unwanted_imports(command: str) -> list[str]:
    arguments, unwanted = COMMANDS[command]
    lines = _python("-X", "importtime", "-m", "staffroom", *arguments).splitlines()
    packages = {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}
    return sorted(package for package in packages if package.startswith(unwanted))


def command_seconds(arguments: Sequence[str]) -> float:
    seconds = []
    for _ in range(1 + COMMAND_RUNS):
        began = time.perf_counter()
        _python(*arguments)
        seconds.append(time.perf_counter() - began)
    return median(seconds[1:])


def ask_cpu_seconds() -> float:
    """The CPU time of `staffroom ask` up to its first request, less that of importing the libraries it has by then."""
    ours = []
    for _ in range(1 + COMMAND_RUNS):
        used, libraries = json.loads(_python("-c", _ASK).splitlines()[-1])
        ours.append(used - float(_python("-c", _IMPORT, *libraries).splitlines()[-1]))
    return median(ours[1:])


def server_seconds(folder: Path, *program: str) -> float:
    seconds = []
    for _ in range(1 + SERVER_RUNS):
        with serving.serve(folder, program=program) as server:
            seconds.append(server.start_up_seconds)
    return median(seconds[1:])


def main() -> list[str]:
    with sandbox() as folder:
        # Whatever the installer did, each command's first run leaves bytecode here, and is not counted.
        os.environ.update(PYTHONPYCACHEPREFIX=str(folder / "bytecode"), PYTHONDONTWRITEBYTECODE="")
        python = command_seconds(["-c", ""])
        found = {name: (command_seconds(["-m", "staffroom", *given]), python) for name, (given, _) in COMMANDS.items()}
        ask = ask_cpu_seconds()
        ours = server_seconds(folder, "staffroom", "serve")
        (folder / "empty.py").write_text(_EMPTY_GRAPH)
        bare = {"dependencies": ["."], "graphs": {"empty": "./empty.py:graph"}}
        (folder / "langgraph.json").write_text(json.dumps(bare))
        found["serve"] = ours, server_seconds(folder, "langgraph_cli", "dev", "--no-reload")
        failures = [f"`staffroom {name}` imports {package}." for name in COMMANDS for package in unwanted_imports(name)]
    rows = [
        [f"`staffroom {name}`", *(f"{seconds:.2f}" for seconds in (whole, base, whole - base))]
        for name, (whole, base) in found.items()
    ]
    print(report.table(["command", "seconds", "bare Python or dev server", "ours, with our libraries"], rows))
    print(f"\n`staffroom ask` uses {ask:.2f} s of CPU before its first request, beyond importing its libraries.")
    return failures + [f"That is over {MOST_ASK_CPU} s."] * (ask > MOST_ASK_CPU)


if __name__ == "__main__":
    report.conclude(main)
