import re

from langgraph.types import Command

from staffroom.testing import answer
from tests.docs import ROOT, run_page
from tests.servers.deepseek import call, handoff, text_of
from tests.talk import Talk

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def test_the_page_on_agents_runs(model, tmp_path, monkeypatch, capsys):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/home.md").write_text("The wifi password is plum.\n\nBins go out on Monday.")
    monkeypatch.chdir(tmp_path)
    model.prompts = {
        "lead": "You lead",
        "librarian": "Answer only",
        "analyst": "You are an analyst of travel",
        "scribe": "Adds",
        "finder": "Finds logins",
        "reader": "Reads one",
    }
    model.script(
        lead=[handoff("librarian", "a", look_up={"words": "wifi"})], librarian=["Plum."], analyst=["Notes.", "Digest."]
    )
    model.script(finder=[answer(network="home", password="plum")], reader=[call("read_shelf"), "Monday."])
    page = run_page("agents.md")
    assert page["login"].password == "plum"
    assert "Bins go out" in text_of(model.asked("reader")[1])
    assert capsys.readouterr().out == "Plum.\nDigest.\n"
    assert "is plum" in text_of(model.asked("librarian")[0])
    assert "Bins" not in text_of(model.asked("librarian")[0])

    model.script(lead=[handoff("librarian", "a")], librarian=["For Ann.", "A peer."])
    assert page["notes"].compile().invoke({"messages": [("user", "Hi")], "reader": "Ann"})["last_note"] == "For Ann."
    assert page["peers"].invoke({"messages": [("user", "Hi")]})["messages"][-1].text == "A peer."

    model.script(
        **{"?": [call("scribe", task="Note it."), "Proposed."]}, scribe=[call("add_note", text="Milk", finished=True)]
    )
    page["host"].invoke({"messages": [("user", "Note milk")]}, page["thread"])
    assert not (tmp_path / "notes/inbox.md").exists()
    page["host"].invoke(Command(resume="yes"), page["thread"])
    assert (tmp_path / "notes/inbox.md").read_text() == "Milk\n\n"

    model.prompts = {"tidier": ""}
    model.script(tidier=[call("delete_note", name="inbox.md", finished=True)])
    tidying = Talk(page["tidier"])
    assert "Waiting" in tidying.say("Delete it") and (tmp_path / "notes/inbox.md").exists()
    assert "Deleted inbox.md" in tidying.resume("yes") and not (tmp_path / "notes/inbox.md").exists()


def test_every_page_with_code_is_run_by_a_test():
    assert {page.name for page in PAGES if "```python" in page.read_text("utf-8")} == {
        "agents.md",
        "migrating.md",
        "testing.md",
        "studio-and-sdk.md",
    }


def test_links_between_pages_lead_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!\w+:)([^)#]+)", page.read_text("utf-8"))]
    assert len(links) > 20
    assert [link for page, link in links if not (page.parent / link).exists()] == []


def test_every_setting_that_the_code_reads_is_documented():
    code = "".join(path.read_text("utf-8") for path in (ROOT / "staffroom").rglob("*.py"))
    read = set(re.findall(r'"((?:STAFFROOM|DEEPSEEK|TAVILY|OPEN_METEO)_[A-Z_]+)"', code))
    assert len(read) > 15
    for name in ("docs/settings.md", ".env.example"):
        assert read - set(re.findall(r"\w+", (ROOT / name).read_text("utf-8"))) == set()
