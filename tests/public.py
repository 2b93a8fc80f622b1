"""Test files that other projects published. They are not ours to ship, so their tests skip without them."""

import os
from pathlib import Path

import pytest

DATA = Path(os.environ.get("PUBLIC_TEST_DATA") or Path(__file__).parents[2] / "shared" / "data")
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="PUBLIC_TEST_DATA names no folder of public test files")
