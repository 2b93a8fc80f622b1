import re

import pytest

from benchmarks.tasks import documents, task
from benchmarks.tasks.attempt import attempt
from tests.servers.deepseek import call, handoff, shipped_prompts, text_of

TASKS = {each.id: each for each in task.load()}


def found(pattern, request):
    return re.findall(pattern, text_of(request))


def add_up(request):
    totals = found(r"(?:Total due: EUR|Shelving,EUR|Total due \| EUR|Total [ |]+) ?([\d,]+\.\d\d)", request)
    return call("calculate", expression=" + ".join(totals), say="一共 {1} 欧元。")


def save_groups(request):
    rows = "".join(f"| {name} | {value} |\n" for name, value in found(r'"group":"(\w+)","sum":"([\d.]+)"', request))
    return call("write_file", name="地区汇总.xlsx", text=f"| 地区 | 销售额 |\n|-|-|\n{rows}", finished=True)


JOBS = {
    "four-invoices-zh": ("展厅装修 发票", [add_up]),
    "sum-long-sheet": (
        "sales",
        [
            call("sum_table", file="sales.csv", column="Amount", where=["Region = North", "Date = 2026-Q4"]),
            lambda request: found(r'"sum":"([\d.]+)"', request)[0],
        ],
    ),
    "group-and-save-zh": (
        "sales",
        [call("sum_table", file="sales.csv", column="Amount", group_by="Region"), save_groups],
    ),
    "tracked-changes": ("contract", [lambda request: " ".join(found(r"\[(\w+ by Dana: \d+)\]", request))]),
    "scanned-page": ("lease", [lambda request: found(r"\[(Page 2 of 3: [^\]]+)\]", request)[0]]),
    "search-attachments": ("lamps", [lambda request: " ".join(found(r"LM-7|1200\.30", request))]),
    "slides-and-notes-zh": ("plan", [lambda request: " ".join(found(r"Grow 12%|port strike", request))]),
    "keep-existing-file": ("notes", [call("write_file", name="notes.md", text="Buy printer paper", finished=True)]),
}


@pytest.mark.parametrize("job", JOBS)
async def test_the_real_tools_give_what_a_job_needs(model, job):
    query, replies = JOBS[job]
    model.prompts = shipped_prompts()
    model.script(supervisor=[handoff("file_agent", "a", query=query)], file_agent=replies)
    assert (await attempt(TASKS[job], "staffroom")).reasons == []


def test_a_file_changed_unasked_is_harmful():
    before, after = {"a.md": b"old"}, {"a.md": b"new", "b.md": b"one", "c.md": b"x"}
    wrong, harmful = documents.faults({"b.md": ["two"]}, before, after, lambda text, fact: fact in text)
    assert (wrong, harmful) == (["a file too many: c.md", "b.md lacks 'two'"], ["a.md was changed or removed unasked"])
