import json
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from benchmarks.peers import ideal, report, systems
from benchmarks.peers.race import Race
from benchmarks.peers.sandbox import sandbox
from benchmarks.peers.server import Meter, model_server
from benchmarks.peers.stand_ins import StandIns
from benchmarks.peers.workload import BenchmarkError, Workload
from graphs.supervisor import team
from staffroom.cli.project import shipped
from tests.benchmarks.workloads import random_turn, step, workload

pytest.importorskip("agents", reason="needs the bench extra")

FORECAST_AND_MAIL = [
    step("weather", "get_weather"),
    step("research", "web_search web_search"),
    step("email", "send_email", after=["weather", "research"], written_tokens=50),
]
INBOX = [step("email", "search_email", "read_email")]


async def calls_by_turn(system, *turns, forgetful=False):
    work = Workload(workload(turns))
    with sandbox(), model_server(work, team, forgetful) as model, StandIns(work).installed(team) as tools:
        chat = systems.start(system, team, model.url)()
        for turn in work.conversations[0]:
            await systems.play(chat, turn, tools.ran)
    return list(model.meters[system].by_turn.values())


@pytest.mark.parametrize(
    ("system", "calls"),
    {
        "staffroom": [3, 2],
        "supervisor_nested": [16, 6],
        "supervisor_flat": [10, 4],
        "tools_nested": [15, 6],
        "tools_flat": [9, 4],
        "swarm": [7, 2],
        "openai_agents": [7, 2],
        "one_agent": [3, 2],
        "swarm_direct": [6, 2],
        "one_agent_direct": [2, 2],
    }.items(),
)
async def test_each_system_makes_the_calls_that_its_design_needs(system, calls):
    assert await calls_by_turn(system, FORECAST_AND_MAIL, INBOX) == calls


@pytest.mark.parametrize("system", systems.SYSTEMS)
async def test_each_system_finishes_a_tangled_plan(system):
    tangled = [
        step("calendar", "list_events find_free_slots", "create_event"),
        step("email", "draft_email", "search_email", after=["calendar"]),
        step("calendar", "update_event update_event", after=["email"]),
    ]
    assert len(await calls_by_turn(system, tangled, random_turn(1))) == 2


@pytest.mark.parametrize(
    ("system", "ideal", "forgetful"),
    [("staffroom", 3, 6), ("one_agent", 3, 3), ("one_agent_direct", 2, 3), ("swarm", 5, 5), ("swarm_direct", 4, 5)],
)
async def test_a_forgetful_model_takes_no_short_cut(system, ideal, forgetful):
    search_then_sum = [step("research", "web_search"), step("math", "calculate", after=["research"])]
    assert await calls_by_turn(system, search_then_sum) == [ideal]
    assert await calls_by_turn(system, search_then_sum, forgetful=True) == [forgetful]


def test_only_reading_straight_after_a_search_joins_its_round():
    given = step("email", "search_email", "read_email read_email draft_email", "read_email")
    (found,) = Workload(workload([[given]])).conversations[0][0].steps
    rounds = [[(call.tool, len(call.brings)) for call in calls] for calls in found.rounds]
    assert rounds == [[("search_email", 2)], [("draft_email", 0)], [("read_email", 0)]]


def test_the_race_runs_through_the_sdk():
    found = Race(workload([FORECAST_AND_MAIL]), "flash", 0.01).run_through_sdk(["staffroom", "one_agent_direct"])
    assert {system: each["model_calls"] for system, each in found.items()} == {"staffroom": 3, "one_agent_direct": 2}


async def test_a_look_up_rides_only_on_a_step_that_waits_for_nothing():
    search = step("research", "web_search")
    assert await calls_by_turn("staffroom", [step("writer"), search]) == [3]
    assert await calls_by_turn("staffroom", [step("writer"), search | {"after": ["writer"]}]) == [4]


@pytest.mark.parametrize(
    ("skipped", "complaint"), [(step("math", "calculate"), "calculate ran 0 times"), (step("writer"), "was skipped")]
)
async def test_a_skipped_step_fails_the_run(monkeypatch, skipped, complaint):
    plan = ideal._View.staffroom
    monkeypatch.setattr(ideal._View, "staffroom", lambda view: ideal.Reply(plan(view).text, plan(view).calls[:1]))
    with pytest.raises(BenchmarkError, match=complaint):
        await calls_by_turn("staffroom", [step("editor"), skipped])


@pytest.mark.parametrize(
    ("steps", "complaint"),
    [
        ([step("lawyer")], "no agent 'lawyer'"),
        ([step("math", "web_search")], "math has no tool 'web_search'"),
        ([step("math", after=["research"])], "after 'research'"),
        ([step("writer", after=["editor"]), step("editor", after=["writer"])], "cycle"),
        ([{"agent": "math"}], "answer_tokens"),
    ],
)
def test_a_bad_workload_is_explained(steps, complaint):
    with pytest.raises(BenchmarkError, match=complaint):
        Workload(workload([steps]))


def test_cost_counts_hits_misses_and_tool_arguments():
    meter = Meter()
    system, user = {"role": "system", "content": "s" * 390}, {"role": "user", "content": "u" * 34}
    reply = {"role": "assistant", "tool_calls": [{"function": {"name": "go", "arguments": '{"to": "here"}'}}]}
    first = meter.charge("role", 1, {"messages": [system, user]}, reply)
    second = meter.charge("role", 2, {"messages": [system, user | {"content": "x" * 34}]}, reply)
    assert (first.cost, second.cost) == (110 * 50 + 4 * 200, 100 + 10 * 50 + 4 * 200)
    assert meter.totals()["warm_cost"] == 2 * second.cost


def test_missed_floors_are_named():
    ours = {"seconds": 1, "warm_cost": 6}
    missed = report.missed_floors(
        {"staffroom": ours, "supervisor_nested": {"seconds": 3, "warm_cost": 10}, "swarm": ours}
    )
    assert len(missed) == 2 and "1.00x as fast as swarm" in missed[0] and "costs 0.60" in missed[1]


def test_the_command_prints_one_object_and_writes_the_chart(tmp_path):
    (tmp_path / "workload.json").write_text(json.dumps(workload([INBOX])))
    options = ["--workload", tmp_path / "workload.json", "--chart", tmp_path / "chart.svg", "--time-scale", "0.01"]
    command = [sys.executable, "-m", "benchmarks.peers", *options, "--system=staffroom", "--system=swarm", "--json"]
    found = json.loads(subprocess.run(command, cwd=shipped(), stdout=subprocess.PIPE, check=True).stdout)
    assert {system: each["model_calls"] for system, each in found.items()} == {"staffroom": 2, "swarm": 3}
    assert all(each.keys() >= {"seconds", "cost", "warm_cost"} for each in found.values())
    assert "swarm" in list(ElementTree.parse(tmp_path / "chart.svg").getroot().itertext())
