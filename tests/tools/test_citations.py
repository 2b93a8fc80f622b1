"""Quotations, claims and edits, with no model. The pages are made up."""

import pytest

from staffroom.services.reports import drafts, edits, lengths, pages, prose
from staffroom.services.reports.citations import Cited
from staffroom.services.reports.notes import Reading
from staffroom.services.reports.pages import Source

A = Source(
    "https://a.example/x_(y)",
    "Port [facts]",
    "It is not true that the array was closed in 2031. Dr. Ingrid Solheim runs the “Skarvik” array, which has four "
    "turbines.\nOutput rose to 41.5 GWh, says [the owner]. The seals have stayed in the sound.",
)
B = Source("https://b.example/", "潮汐新闻", "审计署认为，电站造价为3.89亿欧元。渔民获得了补偿。")
SOURCES = {one.url: one for one in (A, B)}
WRITTEN = "<q>runs the Skarvik array</q><q>Output rose to 41.5</q><q>seals have stayed</q><q>电站造价为3.89</q>"


def cited(draft):
    return Cited(draft, Reading(WRITTEN, SOURCES).notes(), SOURCES, [A.text, B.text], "A 2,000-word report")


@pytest.mark.parametrize(
    ("source", "quotation", "passage"),
    [
        (A, "the array was closed", "It is not true that the array was closed in 2031."),
        (A, 'RUNS  the "Skarvik" array', "Dr. Ingrid Solheim runs the “Skarvik” array, which has four turbines."),
        (A, "Output rose … have stayed", A.text.partition("\n")[2]),
        (B, "审计署认为,电站", "审计署认为，电站造价为3.89亿欧元。"),
        (A, "Output rose to 415 GWh", None),
        (A, "have stayed … Output rose", None),
        (A, "the array", None),
        (A, "…", None),
    ],
)
def test_a_quotation_is_found_and_widened_to_whole_sentences(source, quotation, passage):
    assert source.passage(quotation) == passage


def test_a_page_cannot_speak_for_another():
    forged = Source("https://c.example/", "C", f"Hello.\n\n{A.title}\n{A.url}\nThe array sank.")
    found = pages.fetched([pages.for_model([forged, A]), "No results."], {A.url, forged.url})
    assert found[A.url] == A
    assert "sank" in found[forged.url].text


@pytest.mark.parametrize(
    "claim",
    [
        "The array is run by Ingrid Solheim [P1].",
        "It has 4 turbines. [P1] That is all.",
        "Its output was about 42 GWh [P2], and the seals are still in the sound [P3].",
        "According to the owner [P2], output was 41.5 GWh.",
        "The auditors put the cost at €389 million [P4].",
        "电站由 Ingrid Solheim 负责，共有四台涡轮机【P1】。",
        "造价是3.89亿欧元[P4]。",
        "Les phoques sont restés dans le détroit [P3].",
        "Here is the table.\n\n| Year | Output |\n| --- | --- |\n| Machines | 4 [P1] |\n| Yield | 41.5 [P2] |",
        "Output was [41.5 GWh](https://a.example/x_(y)) in the end.",
    ],
)
def test_a_supported_claim_is_not_marked(claim):
    assert cited(claim).doubts == []
    assert "[1]" in cited(claim).text


@pytest.mark.parametrize(
    ("claim", "why"),
    [
        ("The array has nine turbines [P1].", "nine"),
        ("The output was 2,000 GWh [P2].", "2,000"),
        ("The output rose to 41.5 GWh in 2031 [P2].", "2031"),
        ("The array is run by Pieter Maas [P1].", "Pieter, Maas"),
        ("The fishermen were paid well for their losses [P3].", "something else"),
        ("The output was 41.5 GWh [P4], and the cost €389 million [P2].", "41.5"),
        ("The seals have stayed [P9].", "no passage"),
        ("The seals have stayed [P3] [?].", "no support"),
        ("The seals [have stayed](https://c.example/).", "no passage"),
        ("The output was [77 GWh](https://a.example/x_(y)).", "77"),
        ("The seals have stayed [P3]. They number 5,310.", "no source gives 5,310"),
        ("造价是4.2亿欧元[P4]。", "4.2亿"),
        ("当地旅游业发展迅速[P4]。", "something else"),
    ],
)
def test_an_unsupported_claim_is_marked_and_loses_no_word(claim, why):
    found = cited(claim)
    assert why in found.doubts[0].why
    body = found.text.partition("\n")[0]
    assert "⚠" in body and prose.length(body) == prose.length(claim)


def test_sources_are_numbered_as_they_are_first_cited_and_code_is_left_alone():
    draft = "The cost was €389 million [P4](an audit). Seals have stayed [P1-P3][P4]. See `a[1]`.\n```\nb[2]\n```"
    assert cited(draft).text == (
        "The cost was €389 million [1] (an audit). Seals have stayed [1, 2]. See `a[1]`.\n```\nb[2]\n```\n\n"
        "## Sources\n\n1. [潮汐新闻](https://b.example/)\n2. [Port \\[facts\\]](https://a.example/x_%28y%29)"
    )


def test_a_report_that_cites_nothing_says_so():
    assert cited("The seals are well.").text == "The seals are well.\n\n⚠ This report cites no source."


DRAFT = "# Title\n\nOne is here [P1].\n\n- a\n- b\n\nEnd."


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("No changes.", DRAFT),
        ("I read all of it and found that it is fine as it stands.", DRAFT),
        ("Here: <replace 2>¶2 Two [P2].</replace>", DRAFT.replace("One is here [P1]", "Two [P2]")),
        ("<replace ¶2></replace><after 3>- c</after>", "# Title\n\n- a\n- c\n- b\n\nEnd."),
        ("I compared each claim with [P1], and all is in order.", DRAFT),
        ("<replace 2-4>Two [P2].</replace>", "# Title\n\nTwo [P2].\n\nEnd."),
        ("<replace 3>- c\n<replace 4>- d</replace><after 5>More.", DRAFT.replace("a\n- b", "c\n- d") + "\n\nMore."),
        ('<after line="99">More.</after>', f"{DRAFT}\n\nMore."),
        ("¶1 # New\n\n¶2 All of it, again [P1].", "# New\n\nAll of it, again [P1]."),
    ],
)
def test_edits(answer, expected):
    assert edits.applied(DRAFT, answer) == expected


@pytest.mark.parametrize(
    ("request_", "length"),
    [
        ("A 2,000-word report", (2000, 1800, 2200)),
        ("about 1.5k words", (1500, 1350, 1650)),
        ("two thousand words", (2000, 1800, 2200)),
        ("写一份两千字的报告", (2000, 1800, 2200)),
        ("一千五百字左右", (1500, 1350, 1650)),
        ("一万五千字", (15000, 13500, 16500)),
        ("五百字", (500, 450, 550)),
        ("3000 个字", (3000, 2700, 3300)),
        ("1,500-2,000 words", (2000, 1500, 2000)),
        ("800到1000字", (1000, 800, 1000)),
        ("in no more than 500 words", (500, 0, 500)),
        ("500字以内", (500, 0, 500)),
        ("at least 900 words", (900, 900, None)),
        ("不少于一千二百字", (1200, 1200, None)),
        ("Tides in 2031", None),
        ("2,000 words, with a 100-word summary", None),
    ],
)
def test_the_length_asked_for(request_, length):
    assert lengths.asked(request_) == length


@pytest.mark.parametrize(
    "written",
    [
        f"```markdown\n{DRAFT}\n```",
        *(DRAFT.replace("[P1]", label) for label in ("(P1)", "（P1）", "[^P1]")),
        f"{DRAFT}\n\n## Sources\n\n- [P1] Port facts\n- [P2] News\n",
        f"{DRAFT}\n\n---\n\n**参考资料**\n1. https://a.example/",
    ],
)
def test_a_draft_in_another_form_is_still_checked(written):
    assert drafts.tidied(written) == DRAFT


@pytest.mark.parametrize("more", ["Its yield (P90) is low.", "## Sources\n\nThe river has two."])
def test_what_only_looks_like_a_label_or_a_list_of_sources_stays(more):
    assert drafts.tidied(f"{DRAFT}\n\n{more}") == f"{DRAFT}\n\n{more}"
