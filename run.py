"""Sets up `.venv` on first use, then runs `test` or any `staffroom` command: `python3 run.py serve`."""

import os
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
INTERPRETER = "Scripts/python.exe" if os.name == "nt" else "bin/python"
PYTHON = VENV / INTERPRETER


def set_up(extras: str) -> None:
    stamp = VENV / f"installed{extras}"
    wanted = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt", ".python-version"))
    if stamp.is_file() and stamp.read_bytes() == wanted and PYTHON.exists():
        return
    print("Installing into .venv ...", file=sys.stderr)
    version = (ROOT / ".python-version").read_text().strip()
    with tempfile.TemporaryDirectory() as installer:
        venv.create(installer, with_pip=True)
        module = [str(Path(installer, INTERPRETER)), "-m"]
        subprocess.run([*module, "pip", "install", "-q", "uv"], check=True)
        if not runs_on(version):
            # uv finds that version on this machine, or else downloads it.
            subprocess.run([*module, "uv", "venv", "-q", "--clear", "--seed", "--python", version, VENV], check=True)
        install = ["uv", "pip", "install", "-q", "--compile-bytecode", "-c", "constraints.txt", "-e", f".{extras}"]
        subprocess.run([*module, *install, "--python", PYTHON], cwd=ROOT, check=True)
    stamp.write_bytes(wanted)


def runs_on(version: str) -> bool:
    return PYTHON.exists() and subprocess.check_output([PYTHON, "-V"], text=True).startswith(f"Python {version}.")


def main(arguments: list[str]) -> int:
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
