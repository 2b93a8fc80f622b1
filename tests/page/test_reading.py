import json

from playwright.sync_api import expect

from staffroom.markdown import plain
from tests.page.steps import BODY, PHONE, ask, button
from tests.servers.deepseek import call, handoff

TABLE = """\
| 日期 | 天气状况 | 气温 | 降水概率 | 风力 | 建议 |
| --- | --- | --- | --- | --- | --- |
| 星期五 | 多云转小雨 | 3–9 °C | 60% | 东北风三级 | 下午有雨，出门请带伞，傍晚路面湿滑<br>注意保暖 |
"""


def drawn(page, module, expression, value):
    """Puts a node that one of the page's modules makes of `value` into the chat."""
    script = f"async value => document.querySelector('#column').append((await import('./{module}.js')).{expression})"
    page.evaluate(script, value)
    return page.locator("#column > :last-child")


def test_a_chinese_table_keeps_its_words_together_on_a_phone(visit, model):
    model.script(supervisor=[TABLE])
    page = visit(locale="zh-CN", **PHONE)
    ask(page, "请做成表格：3–9 °C，降水概率 60%，东北风三级。")
    expect(page.locator("td br")).to_have_count(1)
    lines = """cells => cells.map(cell => {
        const range = new Range(); range.selectNode(cell.firstChild); return range.getClientRects().length })"""
    assert page.locator("th, td:not(:last-child)").evaluate_all(lines) == [1] * 11
    assert page.locator("#scroller").evaluate("pane => pane.scrollWidth === pane.clientWidth")


def test_a_long_answer_is_shown_from_its_start(visit, model):
    model.script(supervisor=["What you asked for.\n\n" + "More.\n\n" * 60])
    page = visit(**PHONE)
    ask(page, "Tell me a lot.")
    expect(page.locator(".answer").get_by_text("What you asked for.")).to_be_in_viewport()


def test_bold_and_formulas_are_drawn_and_prices_and_strangers_text_are_left(visit):
    page = visit()
    text = r"__Total__ 是$x^2$和 \(\frac{1{,}200}{3} \times 5\%\) $\unknown{a}$" + "\n\n$$\n\\sqrt{a_1}\n- 2\n$$"
    prose = drawn(page, "markdown", "markdown(value)", text)
    expect(prose.locator("b")).to_have_text("Total")
    expect(prose.locator("math")).to_have_text(["x2", "1,2003×5%", "a1−2"])
    expect(prose.locator("msup, mfrac, [display=block] msqrt msub")).to_have_count(3)
    expect(prose.locator("code")).to_have_text(r"\unknown{a}")

    expect(drawn(page, "markdown", "markdown(value)", "R&amp;D &lt;b&gt;")).to_have_text("R&D <b>")

    prices, subject = (
        "From $5 to $10, US$3=$4 or a__b__c",
        r"&lt; [Ext] $a=b$ \(x\) __init__ <br> [2] x^2 [3] [a](b) c\)",
    )
    prose = drawn(page, "markdown", "markdown(value)", f"{prices}\n\n{plain(subject)}\n\n`https://example.com/a`")
    expect(prose.locator("p")).to_have_text([prices, subject, "https://example.com/a"])
    expect(prose.locator("a")).to_have_count(0)


def test_a_draft_looks_like_a_mail_and_can_be_copied(visit, model):
    draft = call("draft_email", to="Ana <ana@example.com>", subject="Friday", body=BODY, finished=True)
    model.script(supervisor=[handoff("assistant", "mail", member="email_agent")], email_agent=[draft])
    page = visit(permissions=["clipboard-read", "clipboard-write"])
    ask(page, "Draft a mail to Ana <ana@example.com>.")
    answer = page.locator(".answer")
    expect(answer.locator("li > span")).to_have_text(["From", "To", "Subject"])
    font = "node => getComputedStyle(node).font"
    assert answer.locator("pre").evaluate(font) == answer.locator(".prose").evaluate(font)
    copies = []
    for part in (".letter", "footer"):
        button(answer.locator(part), "Copy").click()
        expect(button(answer.locator(part), "Copied")).to_be_visible()
        copies.append(page.evaluate("navigator.clipboard.readText()"))
    assert copies[0] == BODY
    assert "To: Ana <ana@example.com>" in copies[1] and copies[1].endswith(f"\n\n{BODY}")


def test_a_tools_result_is_shown_as_fields_and_cut_between_them(visit):
    page = visit()
    events = [{"title": 'Stand-up, "daily" {x}', "start": "2040-03-02T09:30:00+08:00", "all_day": False}] * 9
    for shift in range(0, 90, 7):
        result = json.dumps({"note": "n" * shift, "events": events}, separators=(",", ":"))[:400]
        shown = drawn(page, "calls", "toolCall(value)", {"name": "list_events", "args": {}, "result": result})
        values = set(shown.locator("dd dd").all_inner_texts())
        assert values == {'Stand-up, "daily" {x}', "2040-03-02 09:30 +08:00", "no"}
    shown = drawn(page, "calls", "toolCall(value)", {"name": "read_page", "result": ("seventeen " * 50)[3:403]})
    assert shown.inner_text().endswith("seventeen…")
