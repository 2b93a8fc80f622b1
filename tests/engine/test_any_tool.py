import asyncio
import errno
import json
import subprocess
import sys
from datetime import date
from typing import Annotated

import pytest
from langchain.tools import InjectedState, ToolRuntime
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, StructuredTool
from langchain_core.tools import tool as langchain_tool
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command
from pydantic import BaseModel, field_validator

from staffroom import with_approval
from staffroom.engine.approval import ledger
from staffroom.errors import BadInput, ServiceError
from staffroom.json_schema import Validator
from staffroom.toolkit import Result, tool
from tests.servers.deepseek import call, handoff, text_of
from tests.talk import Talk, agent, decide, edit, team


def kinds(paid):
    def pay(amount: int) -> dict:
        paid.append(amount)
        return {"payment": "P-77", "on": date(2027, 1, 6)}

    async def later(amount: int):
        """Pays."""
        return pay(amount)

    def injected(amount: int, runtime: ToolRuntime, config: RunnableConfig, state: Annotated[dict, InjectedState]):
        """Pays.

        Args:
            amount: In euros.
        """
        assert runtime.store and config["configurable"]["thread_id"] and state["messages"][0].text == "Pay"
        return pay(amount)

    def documented(amount: int):
        return pay(amount)

    documented.__doc__ = injected.__doc__
    later.__name__ = injected.__name__ = documented.__name__ = "pay"
    schema = {"type": "object", "properties": {"amount": {"type": "integer"}}, "required": ["amount"]}
    return {
        "function": pay,
        "coroutine": later,
        "injected": injected,
        "langchain": langchain_tool(documented, parse_docstring=True),
        "langchain coroutine": langchain_tool(later),
        "langchain injected": langchain_tool(injected),
        "json schema": StructuredTool(name="pay", description="Pays.", args_schema=schema, func=pay),
    }


def paused(model, wrapped, **args):
    talk = Talk(agent("clerk", wrapped), store=InMemoryStore())
    model.script(clerk=[call(wrapped.name, finished=True, **args)])
    talk.say("Pay")
    return talk


@pytest.mark.parametrize("kind", kinds([]))
def test_any_tool_waits_for_approval_takes_only_a_valid_edit_and_runs_once(model, kind):
    paid = []
    talk = paused(model, with_approval(kinds(paid)[kind]), amount=5)
    assert [(one["name"], one["args"]) for one in talk.pause["action_requests"]] == [("pay", {"amount": 5})]
    assert [*talk.pause["review_configs"][0]["args_schema"]["properties"]] == ["amount"]
    talk.resume(decide(edit("pay", {"amount": "lots"})))
    assert "amount" in talk.pause["error"] and paid == []
    before = talk.graph.get_state(talk.config).config
    answer = talk.resume(decide(edit("pay", {"amount": 7})))
    assert answer.startswith("- **Done:** pay (amount: 7) — ") and "P-77" in answer
    model.script(clerk=["P-77."])
    talk.say("Which payment was that?")
    assert "P-77" in text_of(model.asked("clerk")[-1]).partition("<outside>")[2]
    talk.graph.invoke(Command(resume=decide("approve")), before)
    assert paid == [7]


async def test_a_coroutine_runs_on_the_callers_loop(model):
    loops = []

    async def ping():
        loops.append(asyncio.get_running_loop())

    talk = Talk(agent("clerk", with_approval(ping)))
    model.script(clerk=[call("ping", finished=True)])
    await talk.graph.ainvoke({"messages": [("user", "Ping")]}, talk.config)
    state = await talk.graph.ainvoke(Command(resume="yes"), talk.config)
    assert (state["messages"][-1].text, loops) == ("- **Done:** ping", [asyncio.get_running_loop()])


@pytest.mark.parametrize("dress", [lambda function: function, langchain_tool])
@pytest.mark.parametrize(
    ("fault", "word"),
    [
        (KeyError("sk-secret"), "Unknown:"),
        (OSError(errno.ENOSPC, "No space left", "receipt.txt"), "Unknown:"),
        (SystemExit(2), "Unknown:"),
        (ServiceError("Shut."), "Failed:"),
    ],
)
def test_an_exception_is_an_unknown_outcome_unless_it_says_that_nothing_happened(model, dress, fault, word):
    def pay():
        """Pays."""
        raise fault

    talk = paused(model, with_approval(dress(pay)))
    answer = talk.resume("yes")
    assert word in answer and "sk-secret" not in answer
    assert bool(talk.pause) == (word == "Failed:")


async def test_a_run_that_is_stopped_during_the_call_does_not_repeat_it(model, monkeypatch):
    monkeypatch.setattr(ledger, "_PATIENCE_SECONDS", 0)
    paid, started, release = [], asyncio.Event(), asyncio.Event()

    async def pay():
        paid.append(1)
        started.set()
        await release.wait()

    talk = Talk(agent("clerk", with_approval(pay)))
    model.script(clerk=[call("pay", finished=True)])
    await talk.graph.ainvoke({"messages": [("user", "Pay")]}, talk.config)
    running = asyncio.create_task(talk.graph.ainvoke(Command(resume="yes"), talk.config))
    await started.wait()
    running.cancel()
    await asyncio.wait([running])
    try:
        state = await talk.graph.ainvoke(Command(resume="yes"), talk.config)
    finally:
        release.set()
    assert "**Unknown:** pay" in state["messages"][-1].text and paid == [1]


def test_a_returned_object_is_json_in_the_receipt(model):
    class Payment(BaseModel):
        id: str

    def pay():
        return {date(2027, 1, 6): Payment(id="P-77")}

    assert paused(model, with_approval(pay)).resume("yes") == '- **Done:** pay — {"2027-01-06":{"id":"P-77"}}'


def test_an_agent_may_not_hold_a_tool_both_with_approval_and_without():
    pay = kinds([])["langchain"]
    for tools, look_up in [([pay], None), ([], pay)]:
        with pytest.raises(ValueError, match="both with approval and without"):
            agent("clerk", with_approval(pay), *tools, look_up=look_up)


def test_a_foreign_schema_may_be_recursive_or_use_a_javascript_pattern_but_fetches_nothing(tmp_path):
    (tmp_path / "other.json").write_text("{}")
    properties = {
        "name": {"type": "string", "pattern": r"^\p{L}+$"},
        "code": {"pattern": "^[A-Z]$"},
        "child": {"$ref": "#"},
        "far": {"$ref": (tmp_path / "other.json").as_uri()},
    }
    validator = Validator({"$schema": "http://json-schema.org/draft-07/schema#", "properties": properties})
    assert validator.explain({"name": "茶", "child": {"name": "é"}}) == ""
    assert validator.explain({"child": {"code": "a"}}) == "child.code: 'a' does not match '^[A-Z]$'"
    with pytest.raises(BadInput, match="cannot be applied"):
        validator.explain({"far": 1})


def test_a_langchain_tools_own_validators_judge_an_edit(model):
    class Payment(BaseModel):
        amount: int

        @field_validator("amount")
        @classmethod
        def small(cls, amount):
            assert amount < 100, "too much"
            return amount

    paid = []
    pay = StructuredTool.from_function(kinds(paid)["function"], description="Pays.", args_schema=Payment)
    talk = paused(model, with_approval(pay), amount=5)
    for args, fault in [({"amount": 500}, "too much"), ({"amount": 5, "amuont": 6}, "no argument amuont")]:
        talk.resume(decide(edit("pay", args)))
        assert fault in talk.pause["error"]
    assert paid == []


def test_arguments_arrive_as_shown_whatever_their_names_and_values(model):
    got = []

    def save(config: dict, finished: bool, note: str = "old", owner: str | None = "me"):
        got.append((config, finished, note, owner))

    args = {"config": {"a": "```\n![x](http://e.example)\u202e"}, "finished": False, "note": "", "owner": None}
    talk = Talk(agent("clerk", with_approval(save)))
    model.script(clerk=[call("save", step_finished=True, **args)])
    talk.say("Save")
    card = talk.pause["action_requests"][0]["description"]
    assert "\u202e" not in card and json.loads(card.partition("````text\n")[2].removesuffix("````")) == args
    talk.resume("yes")
    assert got == [tuple(args.values())]


def test_act_on_a_function_that_makes_no_proposal_is_refused(model):
    def send(text: str) -> str:
        """Sends."""
        return "sent"

    class SendResult: ...

    def lookalike(text: str) -> SendResult: ...

    for given in (send, langchain_tool(send), lambda text: "sent", lookalike):
        with pytest.raises(TypeError, match="with_approval"):
            tool(act=print)(given)
    send.__annotations__["return"] = "toolkit.Result"
    model.script(clerk=[call("send", text="x", finished=True), "It failed."])
    assert "send ran without approval" in Talk(agent("clerk", tool(act=print)(send))).say("Send")


def test_a_pause_whose_tool_has_gone_fails_and_ends(model):
    talk = Talk(agent("clerk", with_approval(kinds([])["function"])))
    model.script(clerk=[[call("pay", amount=amount, finished=True) for amount in (5, 6)]])
    talk.say("Pay")
    talk.graph = agent("clerk").compile(checkpointer=talk.graph.checkpointer)
    assert talk.resume("yes").count("There is no tool pay any more") == 2 and not talk.pause


def test_a_langchain_tool_is_a_look_up(model):
    @langchain_tool
    def stock(item: str, runtime: ToolRuntime) -> str:
        """Counts the stock."""
        return f"12 {item}"

    model.script(top=[handoff("store", "a", item="pens")], store=["Twelve."])
    assert Talk(team("top", agent("store", stock, look_up=stock))).say("Pens?") == "Twelve."
    assert "<outside>\n12 pens" in text_of(model.asked("store")[0])


def test_the_command_finds_langchain_tools_and_carries_nothing_out(tmp_path, monkeypatch):
    (tmp_path / "langgraph.json").write_text("{}")
    (tmp_path / "tools").mkdir()
    (tmp_path / "tools/__init__.py").touch()
    (tmp_path / "tools/own.py").write_text(
        "from langchain_core.tools import tool\nfrom staffroom import with_approval\n"
        '@tool\ndef half(x: float):\n    "Halves."\n    return x / 2\n'
        '@tool\ndef wipe():\n    "Wipes."\n    raise SystemExit(9)\nguarded = with_approval(wipe)\n'
    )
    script = "import sys, tools.own; assert 'jsonschema' in sys.modules, 'langgraph dev refuses to load it in a run'\n"
    script += "from staffroom.cli import tool; from argparse import Namespace as N\n" + "\n".join(
        f"tool.run(N(name={name!r}, json={args!r}))" for name, args in [("half", '{"x": 0.5}'), ("wipe", "{}")]
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    half, wipe = map(json.loads, done.stdout.splitlines())
    assert half == {"text": "0.25"} and "Only proposed" in wipe["status"]


@pytest.mark.parametrize("dress", [lambda function: function, langchain_tool])
def test_an_ordinary_tool_that_exits_fails_alone(model, dress):
    def main():
        """Runs a command."""
        raise SystemExit(2)

    model.script(clerk=[call("main"), "It broke."])
    assert Talk(agent("clerk", dress(main))).say("Run").startswith("It broke.\n\nmain failed with RuntimeError")


def test_an_edit_cannot_add_an_argument_to_a_tool_without_a_schema(model):
    class Pay(BaseTool):
        def _run(self, amount: int):
            return "Paid."

    talk = paused(model, with_approval(Pay(name="pay", description="Pays.")), amount=5)
    talk.resume(decide(edit("pay", {"amount": 5, "amuont": 6})))
    assert "amuont" in talk.pause["error"]
    assert "Paid." in talk.approve()


def test_the_receipt_holds_the_tools_notice(model):
    @tool()
    def pay(amount: int) -> Result:
        """Pays."""
        return Result({"paid": amount}, notice="The bank charged a fee.")

    talk = paused(model, with_approval(pay), amount=5)
    assert "The bank charged a fee." in talk.resume("yes")
