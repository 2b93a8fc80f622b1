"""Word problems from GSM8K, which is not part of this project. GSM8K_DIR names a folder of its .jsonl files."""

import json
import os
import re
from pathlib import Path

import pytest

STEP = re.compile(r"<<([^=>]*)=([^>]*)>>")


def problems():
    if not (folder := os.environ.get("GSM8K_DIR")):
        pytest.skip("set GSM8K_DIR to a folder of GSM8K .jsonl files")
    files = sorted(Path(folder).glob("*.jsonl"))
    return [json.loads(line) for path in files for line in path.read_text(encoding="utf-8").splitlines()]
