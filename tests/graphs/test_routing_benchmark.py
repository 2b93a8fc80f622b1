import json
import subprocess
import sys

import pytest

from benchmarks.routing import score
from tests.servers.deepseek import call, handoff

find = handoff("research_math", "a", member="research_expert", look_up={"queries": ["x"]})
add = handoff("research_math", "b", member="math_expert", after=["a"])


@pytest.mark.parametrize(
    ("plan", "reply", "right"),
    [
        ("text", "Hello.", 1),
        ("math_expert", "It is 7,006,000.", 0),
        ("research_expert; math_expert < research_expert", [find, add], 1),
        ("research_expert; math_expert", [find, add], 0),
        ("research_expert?", find, 0),
        ("research_expert", (find[0], find[1] | {"data_only": True}), 0),
        ("math_expert", add, 0),
        ("remember", call("remember", key="home_city", value="Porto", finished=True), 1),
    ],
)
async def test_only_a_labelled_plan_scores_and_no_step_runs(model, plan, reply, right):
    model.script(supervisor=[reply])
    assert (await score([{"request": "Porto", "plans": [plan], "awake": ["research_expert"]}], 1))[0] == right


def test_the_users_mcp_servers_stay_out_of_it(home):
    home.mkdir(exist_ok=True)
    (home / "mcp.json").write_text(json.dumps({"mcpServers": {"private_notes": {"command": "unused"}}}))
    code = "from benchmarks.routing import team; print(*(member.name for member in team.members))"
    members = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "weather" in members and "private_notes" not in members
