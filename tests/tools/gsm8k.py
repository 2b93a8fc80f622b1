"""Word problems from GSM8K, which is not part of this project."""

import json
import re

import pytest

from tests.public import DATA

STEP = re.compile(r"<<([^=>]*)=([^>]*)>>")


def problems():
    if not (files := sorted(DATA.glob("gsm8k/*.jsonl"))):
        pytest.skip("PUBLIC_TEST_DATA has no gsm8k folder")
    return [json.loads(line) for path in files for line in path.read_text(encoding="utf-8").splitlines()]
