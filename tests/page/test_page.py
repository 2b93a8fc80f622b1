import re

import httpx
import pytest
from playwright.sync_api import expect

from graphs import swarm
from tests.graphs.scenes import FOUND, SUMMED, add_up, search
from tests.page.steps import ask, button, member, propose
from tests.servers.deepseek import handoff

HOSTILE = """\
<script>window.hacked = 1</script><img src="https://example.net/a.png" onerror="window.hacked = 1">

![pixel](https://example.net/b.png) [run](javascript:window.hacked=1) [file](data:text/html,x) [here](/threads)

**bold *and* more** \\*plain\\* `<b>` 2*3*4 snake_case_name [safe](https://example.com/a_(b))

| Name | Staff |
| --- | ---: |
| A \\| B | <i>1</i> |

3. third
   - inner

````text
```
<style>*{display:none}</style>
````
"""


def test_handoffs_light_up_survive_a_reload_and_can_be_stepped_through(visit, model, gate):
    note = handoff("writing", "note", "Write a greeting.")
    total = handoff("research_math", "sum", "Add them up.", member="math_expert", after=["find"])
    model.script(
        supervisor=[[search, note, total]],
        research_expert=[FOUND],
        writing=[handoff("writer", "draft", "Greet the staff.")],
        writer=[gate.hold("Hello, everyone.")],
        math_expert=[add_up, SUMMED],
    )
    page = visit()
    ask(page, "How many staff together, and doubled? Greet them too.")
    for _ in range(2):
        states = {"writing": "working", "writer": "working", "research_expert": "done", "editor": "idle"}
        for name, state in states.items():
            expect(member(page, name)).to_have_attribute("data-state", state)
        expect(page.locator(".provisional").first).to_contain_text("Acme had 1,551,000 staff")
        expect(page.locator(".provisional a")).to_have_count(0)
        expect(page.locator(".asked")).to_have_count(1)
        page.reload()
    gate.set()
    expect(page.locator(".answer")).to_contain_text(SUMMED)
    expect(page.locator(".provisional")).to_have_count(0)

    page.reload()
    expect(page.get_by_role("tab")).to_have_count(3)
    page.get_by_role("tab", name="Writer").click()
    expect(page.get_by_role("tabpanel")).to_contain_text(re.compile("Greet the staff.*Hello, everyone"))
    page.keyboard.press("End")
    expect(page.get_by_role("tab", name="Math expert")).to_be_focused()
    expect(page.get_by_role("tabpanel")).to_contain_text(re.compile("Add them up.*calculate.*3,430,000", re.DOTALL))
    expect(member(page, "research_math")).to_have_attribute("data-chosen", "")
    button(page, "Previous step").click()
    expect(page.locator("#timeline")).to_contain_text("2 of 3")


def test_hostile_text_stays_text(visit, model, site):
    propose(model, "<img src=x> [a](https://example.net)", body=HOSTILE)
    page = visit()
    ask(page, f"To ana@example.com: {HOSTILE}")
    expect(page.locator(".proposal pre")).to_have_text(HOSTILE)
    expect(page.locator(".proposal")).to_contain_text("<img src=x> [a](https://example.net)")
    expect(page.locator("#column a")).to_have_count(0)

    # The engine takes some of this out of a model's text, so the renderer is also given it whole.
    draw = "async text => document.querySelector('#live').append((await import('./markdown.js')).markdown(text))"
    page.evaluate(draw, HOSTILE + "> " * 5000 + "**[`_" * 5000)
    prose = page.locator("#live .prose")
    expect(prose).to_contain_text("![pixel](https://example.net/b.png) [run](javascript:window.hacked=1)")
    expect(prose).to_contain_text("bold and more *plain* <b> 2*3*4 snake_case_name safe")
    expect(prose.locator("a")).to_have_attribute("href", "https://example.com/a_(b)")
    expect(prose.locator("strong em").first).to_have_text("and")
    expect(prose.locator("td")).to_have_text(["A | B", "<i>1</i>"])
    expect(prose.locator("ol[start='3'] ul")).to_have_text("inner")
    expect(prose.locator("pre")).to_have_text("```\n<style>*{display:none}</style>")
    expect(page.locator(":is(#chat, #work, #threads) :is(img, script, style, iframe)")).to_have_count(0)
    assert page.evaluate("window.hacked") is None
    policy = httpx.get(f"{site.url}/app/").headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
    assert httpx.get(f"{site.url}/app/__init__.py").status_code == 404


def test_the_keyboard_is_enough_from_the_token_to_the_mail(visit, model, mails, site):
    def tab_to(target):
        target.wait_for()
        for _ in range(30):
            if target.evaluate("node => node === document.activeElement"):
                return
            page.keyboard.press("Tab")
        pytest.fail(f"Tab does not reach {target}")

    propose(model, "Friday")
    page = visit(token=None)
    page.keyboard.type("wrong\n")
    expect(page.get_by_role("dialog")).to_contain_text("refused")
    page.keyboard.type(f"{site.token}\n")
    expect(page.locator(".welcome")).to_be_visible()
    tab_to(button(page, "Skip to the message box"))
    page.keyboard.press("Enter")
    page.keyboard.type("Write to ana@example.com.\n")
    page.locator(".approval").wait_for()
    page.keyboard.press("Shift+Tab")
    expect(button(page, "Confirm")).to_be_focused()
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("ArrowRight")
    tab_to(page.get_by_label("Subject"))
    page.keyboard.type("Saturday")
    tab_to(button(page, "Confirm"))
    page.keyboard.press("Enter")
    expect(page.locator(".answer")).to_contain_text("Sent “Saturday”")
    assert len(mails) == 1
    assert site.token not in page.url


def test_a_phone_in_chinese_never_scrolls_sideways(visit, model):
    def sideways():
        panes = "[...document.querySelectorAll('html, #scroller, #work, #threads')]"
        return page.evaluate(f"{panes}.filter(pane => pane.scrollWidth > pane.clientWidth).map(pane => pane.id)")

    propose(model, "周五" + "x" * 200, body="y" * 500)
    page = visit(locale="zh-CN", viewport={"width": 340, "height": 700}, is_mobile=True, has_touch=True)
    box, text = page.get_by_label("消息"), "请写信告诉 ana@example.com 周五可以 " + "z" * 200
    box.fill(text)
    box.dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    expect(box).to_have_value(text)
    button(page, "发送").tap()
    expect(page.get_by_role("heading", name="等待你的批准")).to_be_visible()
    assert not sideways()
    page.get_by_role("radio", name="修改").tap()
    expect(page.get_by_label("主题")).to_be_visible()
    assert not sideways()
    for view, pane in {"团队": "#step", "会话": "#new"}.items():
        button(page, view).tap()
        expect(page.locator(pane)).to_be_visible()
        assert not sideways()


def test_every_graph_is_drawn_and_a_description_offers_examples(visit, model, site):
    offer = {"graph_id": "supervisor", "name": "with_examples", "description": "Try one.\n- Say hello"}
    httpx.post(f"{site.url}/assistants", json=offer, headers={"Authorization": f"Bearer {site.token}"})
    page = visit()
    page.get_by_label("Whom to ask").select_option(label="Report")
    expect(page.locator(".member")).to_have_text(["Report", "Research expert", "Writer", "Editor"])
    page.get_by_label("Whom to ask").select_option(label="Swarm")
    teams = page.get_by_role("list", name="peers").locator("> li > .member")
    expect(teams).to_have_text(["Assistant", "Research math", "Weather", "Writing"])
    expect(page.locator(".member")).to_have_count(len(list(swarm.team.everyone())))
    model.script(supervisor=["Hello!"])
    page.get_by_label("Whom to ask").select_option(label="With examples")
    button(page, "Say hello").click()
    expect(page.locator(".answer")).to_contain_text("Hello!")


def test_summarised_messages_are_loaded_from_the_history(visit, model, site):
    model.script(supervisor=["Noted.", "Noted again."], summary=["They chatted."])
    old = [{"type": kind, "content": f"{kind} {turn}"} for turn in range(20) for kind in ("human", "ai")]
    with httpx.Client(base_url=site.url, headers={"Authorization": f"Bearer {site.token}"}, timeout=60) as client:
        thread = client.post("/threads", json={}).json()["thread_id"]
        for messages in (old[:-1], [{"type": "human", "content": "One more"}]):
            run = {"assistant_id": "supervisor", "input": {"messages": messages}}
            client.post(f"/threads/{thread}/runs/wait", json=run)
    page = visit(f"/#{thread}")
    expect(page.locator(".asked")).to_have_count(11)
    button(page, "Show earlier messages").click()
    expect(page.locator(".asked")).to_have_count(21)
    expect(page.locator(".asked").first).to_contain_text("human 0")
    expect(button(page, "Show earlier messages")).to_have_count(0)
