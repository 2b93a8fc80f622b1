import asyncio
import io
import re

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.messages import AIMessageChunk
from langchain_deepseek import ChatDeepSeek
from langgraph.checkpoint.memory import InMemorySaver
from rich.console import Console

from graphs import supervisor
from staffroom.engine.approval import decisions
from staffroom.markdown import block, plain
from staffroom.terminal.local import LocalThread
from staffroom.terminal.progress import Progress
from staffroom.terminal.prose import Prose
from staffroom.terminal.screen import Screen, play_turn
from staffroom.terminal.thread import Token
from tests.servers.deepseek import call, handoff
from tests.terminal.scenes import BODY, REQUEST, bodies, mail, propose, to_mail

CONFIG = {"configurable": {"thread_id": "one"}}
HOSTILE = "\x1b]0;title\x07 \x9b2J \r\u202e &#x202e; [blink]x[/nothing] :smile: <b>kept</b>"


def console(**options):
    return Console(file=io.StringIO(), **{"width": 120, "height": 24} | options)


def drawn(renderable, **options):
    (target := console(**options)).print(renderable)
    return target.file.getvalue()


def answering(*decisions):
    left = list(decisions)

    async def answer(requests):
        return None if left[0] is None else [left.pop(0) for _ in requests]

    return answer


async def played(text, *decisions, graph=None, **options):
    graph, target = graph or supervisor.team.compile(checkpointer=InMemorySaver()), console(**options)
    await play_turn(graph, CONFIG, text, answering(*decisions), target)
    return target.file.getvalue()


async def test_other_peoples_text_stays_text_everywhere(model):
    model.script(
        supervisor=[[handoff("writing", "w", HOSTILE, member="writer"), to_mail]],
        writer=[HOSTILE],
        math_expert=[HOSTILE],
        email_agent=[mail(HOSTILE)],
    )
    shown = await played(REQUEST, None, force_terminal=True, color_system=None)
    shown = re.sub(r"\x1b\[(\?25[lh]|2K|1A)|\r(?=\x1b)", "", shown)
    assert not re.search("[\x1b\x07\x9b\r\u202e]", shown)
    assert shown.count("[blink]x[/nothing] :smile: <b>kept</b>") >= 4


def test_markdown_hides_no_address_and_cuts_no_cell():
    assert "bank (https://example.net/x)" in drawn(Prose("[bank](https://example.net/x)"), force_terminal=False)
    assert drawn(Prose(f"| a | b |\n|---|---|\n| {'长' * 60} | c |"), width=40).count("长") == 60


@pytest.mark.parametrize("width", [40, 60, 80, 100, 120])
def test_a_wide_table_keeps_its_words_whole(width):
    head = ["城市", "最高气温", "Wind", "Advice", "Precipitation", "Recommendation"]
    row = ["北京", "12", "north-westerly", "a coat and a scarf " * 3, "2.4 millimetres", "Comfortable afternoon"]
    source = "\n".join(f"| {' | '.join(line)} |" for line in (head, ["---"] * 6, row))
    shown = drawn(Prose(source), width=width)
    assert sorted(shown.replace("─", "").split()) == sorted(" ".join(head + row).split())


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("Ann <ann@example.com> <https://a.example/_b_>", "Ann <ann@example.com> <https://a.example/_b_>"),
        (
            r"__So__ \(\frac{1{,}200 + x}{3} \times 10^{-2} \approx \sqrt{a_1}\%\)",
            "So ((1,200 + x)/3) × 10⁻² ≈ √(a_1)%",
        ),
        ("**注意：**带伞，看**《报告》**吧，**甲**和**乙**", "注意：带伞，看《报告》吧，甲和乙"),
        ("$$\nx^2\n- 1 \\text{ km}\n$$", "x² - 1 km"),
        (r"$\unknown{a}$, from $5 to $10<br>next", "\\unknown{a}, from $5 to $10\nnext"),
        (plain(r"[Ext] $a=b$ \(x\) __init__ <br>"), r"[Ext] $a=b$ \(x\) __init__ <br>"),
        (
            block("Hi **Ann**,\n\n$$\nx\n$$\n" + "word " * 12),
            " │ Hi **Ann**,\n │\n │ $$\n │ x\n │ $$\n │" + " word" * 9 + "\n │" + " word" * 3,
        ),
    ],
)
def test_markdown_reads_as_it_was_meant(source, shown):
    assert [line.rstrip() for line in drawn(Prose(source), width=48).splitlines()] == shown.splitlines()


async def test_each_proposal_gets_its_decision_and_nothing_is_shown_twice(model, postbox):
    event = call("create_event", title="Lunch", start="2031-03-07T12:00", finished=True)
    steps = [handoff("writing", "w", member="writer"), handoff("assistant", "e", member="calendar_agent"), to_mail]
    model.script(
        supervisor=[steps],
        writer=["One.\n\n```\na\n\nb\n```"],
        calendar_agent=[event],
        email_agent=[mail("Long."), mail()],
    )
    approve = {"type": "approve"}
    shown = await played(REQUEST, approve, {"type": "reject", "message": "Ask about noon"}, approve)
    assert bodies(postbox) == [BODY]
    once = ["One.", "approval 1/2", "approval 2/2", "Booked", "Sent “Lunch”", "model calls"]
    assert [shown.count(text) for text in once] == [1] * len(once)
    assert "Waiting for your approval" not in shown


async def test_proposals_whose_pause_was_never_reached_are_asked_about(model, postbox):
    propose(model)
    thread = LocalThread(supervisor.team.compile(checkpointer=InMemorySaver()), CONFIG)
    await thread.graph.ainvoke({"messages": [("user", REQUEST)]}, CONFIG, interrupt_before=["approval"])
    standing = await thread.standing()
    assert standing.waits and not standing.pauses
    assert (await Screen(console(), answering(None)).turn(thread, None)).pauses
    assert not postbox.received


async def test_a_plain_langchain_agent_is_approved_too(model):
    def ring(bell: str) -> str:
        """Ring a bell."""
        return f"Rang {bell}."

    model.script(own=[call("ring", bell="front"), "It rang."])
    llm = ChatDeepSeek(model="deepseek-flash", extra_body={"thinking": {"type": "disabled"}})
    guard = [HumanInTheLoopMiddleware({"ring": True})]
    graph = create_agent(llm, [ring], system_prompt="[own]", middleware=guard, checkpointer=InMemorySaver())
    shown = await played("Ring", {"type": "approve"}, graph=graph)
    assert "Needs your approval: ring" in shown
    assert re.search(r"It rang\.\s+[\d.]+ s\n$", shown)


@pytest.mark.parametrize("height", [6, 24])
def test_the_live_picture_fits_the_window(height):
    progress = Progress()
    for step in range(30):
        progress.take({"type": "handoff", "step": str(step), "member": "writer", "task": "long " * 90})
        progress.take(Token(str(step), AIMessageChunk(content=f"text {step}")))
    shown = drawn(progress, height=height)
    assert shown.count("\n") < height
    assert "writer" in shown and "text 29" in shown


def test_the_tree_nests_plans_and_drops_withdrawn_text():
    progress = Progress()
    for event in [
        {"type": "handoff", "step": "a", "member": "team", "task": "Outer"},
        {"type": "handoff", "step": "a/b", "member": "agent", "task": "Inner"},
        {"type": "tool", "step": "a/b", "name": "search", "args": {"queries": ["x", "y"], "finished": True}},
        Token("a/b", AIMessageChunk(content="Wrong")),
        {"type": "withdraw", "step": "a/b"},
        {"type": "result", "step": "a/b", "member": "agent", "status": "failed", "seconds": 2},
        "an event of the user's own",
    ]:
        progress.take(event)
    lines = [line.rstrip() for line in drawn(progress.tree()).splitlines()]
    assert lines == ["· team  Outer", "└── ✗ agent  2.0 s  Inner", "    └── search x, y"]
    assert "Wrong" not in drawn(progress)


async def test_a_cancelled_approval_does_not_outweigh_a_later_rejection(model, postbox, monkeypatch):
    propose(model)
    thread = LocalThread(supervisor.team.compile(checkpointer=InMemorySaver()), CONFIG)
    reading = asyncio.Event()

    async def never(*_):
        reading.set()
        await asyncio.Future()

    with monkeypatch.context() as patch:
        patch.setattr(decisions, "read", never)
        for text in (REQUEST, None):
            turn = asyncio.create_task(Screen(console(), answering({"type": "approve"})).turn(thread, text))
            await reading.wait()
            reading.clear()
            turn.cancel()
            await asyncio.wait([turn])
    standing = await Screen(console(), answering({"type": "reject"})).turn(thread, None)
    assert not postbox.received
    assert "as you chose" in standing.answer
