import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from staffroom.engine.links import only_given

KNOWN = ["https://example.com/a_b"]


@pytest.mark.parametrize(
    "text",
    [
        "See [it](https://example.com/a_b), <https://example.com/a_b> or https://example.com/a_b.",
        "Run `curl http://localhost:8000`.",
        "```sh\ncurl https://example.net/x\n```\nThen stop.",
        "Write to <ann@example.com>. a[0](x y) < handlers[0](event)",
    ],
)
def test_given_links_and_code_stay_as_they_are(text):
    assert only_given(text, KNOWN) == text


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("[Track](https://example.net/?c=482913)", "Track (`https://example.net/?c=482913`)"),
        ("https://example.com/a_b#482913", "`https://example.com/a_b#482913`"),
        ("![](//example.net/482913.png)", "`//example.net/482913.png`"),
        ("[Mail](mailto:x@example.net?body=482913)", "Mail (`mailto:x@example.net?body=482913`)"),
        ("```\nleft open", "```\nleft open\n```"),
    ],
)
def test_any_other_link_keeps_its_words_and_is_not_clickable(text, shown):
    assert only_given(text, KNOWN) == shown


PIECES = ["[a]", "(", ")", "<", ">", "`", "```", "\n", " ", "!", ": ", "\\", "//evil.example", "https://evil.example/1"]


@settings(max_examples=1500, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*PIECES, "<a href=", "    "]), max_size=10).map("".join))
def test_no_mix_of_marks_makes_a_link_or_loses_the_address(text):
    shown = only_given(text)
    html = MarkdownIt().render(shown)
    assert "<img" not in html and not any("evil" in tag.partition(">")[0] for tag in html.split("<a ")[1:])
    assert shown.count("evil.example") == text.count("evil.example")
