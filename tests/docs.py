import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def run_page(name):
    """Run a page's Python blocks as one program, and return its names."""
    names = {"__name__": "page"}
    for block in re.findall(r"```python\n(.*?)```", (ROOT / "docs" / name).read_text("utf-8"), re.DOTALL):
        exec(compile(block, name, "exec", dont_inherit=True), names)
    return names
