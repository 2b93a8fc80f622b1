"""Sets up `.venv` on first use, then runs `test` or any `staffroom` command: `python3 run.py serve`."""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / os.environ.get("VENV_FOLDER", ".venv")
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def set_up(extras: str) -> None:
    stamp = VENV / f"installed{extras}"
    wanted = (ROOT / "pyproject.toml").read_bytes() + (ROOT / "constraints.txt").read_bytes()
    if stamp.is_file() and stamp.read_bytes() == wanted:
        return
    print(f"Installing into {VENV.name} ...", file=sys.stderr)
    if not PYTHON.exists():
        venv.create(VENV, with_pip=True)
    subprocess.run([PYTHON, "-m", "pip", "install", "-q", "uv"], check=True)
    install = ["-m", "uv", "pip", "install", "-q", "--compile-bytecode", "-c", "constraints.txt", "-e", f".{extras}"]
    subprocess.run([str(PYTHON), *install, "--python", str(PYTHON)], cwd=ROOT, check=True)
    stamp.write_bytes(wanted)


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("Staffroom needs Python 3.11 or later.")
    testing = arguments[:1] == ["test"]
    set_up("[dev,bench]" if testing else "")
    command = [str(PYTHON), "-m", *(["pytest", "-n", "auto", *arguments[1:]] if testing else ["staffroom", *arguments])]
    if testing:
        os.chdir(ROOT)
    if os.name == "nt":
        return subprocess.call(command)
    os.execv(PYTHON, command)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
