"""The report tasks: their web, their score, and a whole run on a scripted model."""

import re

import pytest

from benchmarks.tasks import planted, summary, task
from benchmarks.tasks.attempt import attempt
from tests.servers.deepseek import call, shipped_prompts, text_of

TASK = next(each for each in task.load() if each.id == "report-2000")
PAGES = planted.PLANTED["pages"]
FACTS = [fact for page in PAGES for fact, _ in page["facts"]]
SOURCES = f"\n\n## Sources\n\n1. [Finance]({PAGES[1]['url']})\n2. [Audit]({PAGES[2]['url']})"
COMMENT = "A reader who weighs the project should keep this point in mind, and set it beside the rest of what is known."


def test_each_planted_fact_supports_itself():
    report = " ".join(f"{fact[:-1]} ([source]({page['url']}))." for page in PAGES for fact, _ in page["facts"])
    found = planted.measure(report)
    assert (found.cited_claims, found.unsupported, found.both_sides) == (58, [], True)


@pytest.mark.parametrize(
    ("claim", "supported"),
    [
        ("It cost €312 million [1], though auditors say €389 million [2].", True),
        ("It cost €312m. [1]", True),
        ("审计署认为造价为3.89亿欧元[2]。", True),
        ("Another €45 million came from the state [1].", True),
        ("The Regional Audit Office, reporting in 2025, puts it at €389 million [2].", True),
        ("It missed its design target in both 2024 and 2025 ([grid](https://gridwatch.example/skarvik)).", True),
        ("It missed its design target of 167 ([grid](https://gridwatch.example/skarvik)).", False),
        ("It missed its design target in 2023 ([grid](https://gridwatch.example/skarvik)).", False),
        ("The Regional Audit Office puts it at €265 million [2].", False),
        ("The Regional Audit Office says that €389 million was set aside [2].", False),
        ("It cost €389 million [1].", False),
        ("It cost €170 million [1].", False),
        ("It cost €321 million [1]⚠.", False),
        ("It cost €312 million [3].", False),
        ("It cost €312 million [?]⚠.", False),
        ("Whales avoid the sound [1].", False),
    ],
)
def test_a_claim_is_scored_by_the_facts_of_the_page_that_it_cites(claim, supported):
    found = planted.measure(f"# Cost\n\nRead on. {claim}{SOURCES}")
    assert (found.cited_claims, not found.unsupported) == (1, supported)


def test_each_fault_of_a_report_is_named():
    found = planted.measure(f"It cost €312 million [1]. It has 99 turbines [2].{SOURCES}")
    named = " ".join(planted.faults(found, 2000, 35, ["Skarvik 2,000 words"]))
    for fault in ("8 words", "1 planted facts", "both sides", "1 of 2 cited", "searched for"):
        assert fault in named


@pytest.mark.parametrize("most", [8, 6])
async def test_a_long_report_goes_through_the_graph_with_no_false_mark(model, most):
    def write(request):
        passages = re.findall(r"(\[P\d+\]) “(.*?)\.”", text_of(request))
        return "\n\n".join(f"{text} {label}. {COMMENT}" for label, text in passages)

    model.prompts = shipped_prompts()
    model.script(
        research_expert=[
            call("web_search", queries=[f"Skarvik {page['topics'].partition('|')[0]}" for page in PAGES[:-1]]),
            [call("read_page", url=page["url"]) for page in PAGES[:-1]],
            call("web_search", queries=["Norrvane gearbox"]),
            call("read_page", url=PAGES[-1]["url"]),
            "\n".join(f"<q>{fact[5:60]}</q>" for fact in FACTS),
        ],
        writer=[write],
        editor=["No changes."],
    )
    found = await attempt(TASK.model_copy(update={"most_calls_in_series": most}), "staffroom")
    assert found.reasons == ["it took 7 model calls in series, not 6"] * (most == 6)
    assert "⚠" not in found.answers[0]
    assert "58 of 58 cited claims supported, 7 model calls in series" in summary.text([found])
