"""The pages on testing and migrating, and the test that `staffroom init` writes."""

import runpy
from collections import Counter

from staffroom.cli.main import main
from staffroom.testing import ScriptedModel, answer, call, handoff, scripted, text_of
from tests.docs import ROOT, run_page

QUESTION = "How many people do Acme and Globex employ together?"


def run_tests(names):
    return len([test() for name, test in names.items() if name.startswith("test_")])


def test_the_page_on_testing_runs():
    assert run_tests(run_page("testing.md")) == 2


def test_init_writes_a_test_that_passes_and_keeps_one_that_is_there(tmp_path, monkeypatch):
    (tmp_path / "old/tests").mkdir(parents=True)
    (tmp_path / "old/tests/test_team.py").write_text("# mine")
    for name in ("new", "old"):
        monkeypatch.setattr("sys.argv", ["staffroom", "init", str(tmp_path / name)])
        assert main() == 0
    assert run_tests(runpy.run_path(tmp_path / "new/tests/test_team.py")) == 1
    assert (tmp_path / "old/tests/test_team.py").read_text() == "# mine"


def test_the_page_on_migrating_runs_and_its_counts_are_true(model):
    model.prompts = {"analyst": "You are an analyst"}
    model.script(analyst=[call("search", query="Acme"), "1,200.", answer(company="Acme", staff=1200)])
    page = run_page("migrating.md")
    assert page["profile"] == page["Profile"](company="Acme", staff=1200)

    found, summed = "1,200 and 800.", [call("add", a=1200, b=800), "2,000 people."]
    research = [call("transfer_to_researcher"), call("search", query="staff"), found]
    with scripted(page["experts"], stock=[*research, call("transfer_to_calculator"), *summed, "2,000."]) as theirs:
        stock = page["stock_supervisor"](ScriptedModel(role="stock"))
        assert stock.invoke({"messages": [("user", QUESTION)]})["messages"][-1].text == "2,000."
    roles = {"Pass": "experts", "Find": "researcher", "Do": "calculator"}
    stock_calls = Counter(roles[text_of(request).split()[0]] for request in theirs.model.requests)

    plan = [handoff("researcher", query="staff", hide=True), handoff("calculator", after=["researcher"])]
    with scripted(page["experts"], experts=[plan], researcher=[found], calculator=summed) as talk:
        assert talk.say(QUESTION) == "2,000 people."
    assert "Globex employs 800" in text_of(talk.model.asked("researcher")[0])

    our_calls = Counter(request["role"] for request in talk.model.requests)
    for system, calls in (("langgraph-supervisor", stock_calls), ("Staffroom", our_calls)):
        row = [calls[role] for role in ("experts", "researcher", "calculator")]
        assert f"| {system} | {' | '.join(map(str, [*row, sum(row)]))} |" in (ROOT / "docs/migrating.md").read_text(
            "utf-8"
        )
