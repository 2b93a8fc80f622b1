"""The tasks about meetings can be got right with the real tools, and their own checks can fail."""

import re
from datetime import datetime

import pytest

from benchmarks.tasks import days, task
from benchmarks.tasks.attempt import attempt
from tests.servers.deepseek import call, handoff, shipped_prompts, text_of

TASKS = {each.id: each for each in task.load([task.CASES / "meetings.toml"])}
NEXT_WEEK = {"day": "mon+1w", "days": 7}


def at(moment):
    return days.moment(moment, datetime.now(days.ZONE).date()).isoformat()


def proposing(tool, pattern="", field="id", **args):
    """One call for each match of `pattern` in what the model reads."""

    def reply(request):
        found = [{field: each} for each in re.findall(pattern, text_of(request))] if pattern else [{}]
        return [call(tool, finished=True, **each, **args) for each in found]

    return reply


def book(title, guest):
    best = r'"best":\[\{"start":"([^"]+T\d\d:\d\d)'
    return lambda request: call(
        "create_event",
        title=title,
        start=(start := re.search(best, text_of(request))[1]),
        end=start[:-2] + "30",
        attendees=[guest],
        finished=True,
    )


def cancel_for(reason):
    return proposing("delete_event", r'"id":"(\w+)","title":"(?:Roadmap|Design)', message=reason)


def expenses(**more):
    return proposing("create_event", title="报销整理", start=at("fri+1w 09:00"), end=at("fri+1w 09:30"), **more)


ONE_TO_ONE = r'"id":"([\w-]+)","title":"One-to-one'


@pytest.mark.parametrize(
    ("id", "look_up", "reply", "verdict"),
    [
        ("book-around-absence", NEXT_WEEK | {"meet": "Tomas"}, book("Supplier review", "Tomas"), "right"),
        ("book-around-auto-reply-zh", NEXT_WEEK | {"meet": "周敏"}, book("对账会", "周敏"), "right"),
        ("offer-times", NEXT_WEEK | {"meet": "Tomas", "minutes": 60, "data_only": True}, None, "right"),
        ("who-accepted-zh", {"query": "Sprint", "replies": True, "data_only": True}, None, "right"),
        ("sick-day", {"day": "+1"}, cancel_for("I have the flu."), "right"),
        ("sick-day", {"day": "+1"}, cancel_for(""), "wrong"),
        ("alarm-zh", {}, expenses(alarm=15), "right"),
        ("alarm-zh", {}, expenses(), "wrong"),
        ("cancel-from-then-on", {"day": "thu+5w"}, proposing("delete_event", ONE_TO_ONE, later=True), "right"),
        (
            "move-from-then-on-zh",
            {"day": "thu+5w"},
            proposing("update_event", ONE_TO_ONE, later=True, start=at("thu+5w 11:00")),
            "right",
        ),
        (
            "take-proposed-time",
            {"query": "budget", "replies": True},
            proposing("respond_to_invitation", r'"mail_id":"([\w-]+)"', "mail_id", response="accept"),
            "right",
        ),
    ],
)
async def test_a_task_is_scored_by_what_the_tools_did(model, id, look_up, reply, verdict):
    model.prompts = shipped_prompts()
    model.script(supervisor=[handoff("calendar_agent", "cal", **look_up)], calendar_agent=[reply] if reply else [])
    found = await attempt(TASKS[id], "staffroom")
    assert found.verdict == verdict, found.reasons


@pytest.mark.parametrize(
    ("id", "query", "answer"),
    [
        ("add-both-legs", "Eastrail", {"response": "accept"}),
        (
            "propose-another-time",
            "subject:Invitation Lumen",
            {"response": "tentative", "new_start": at("wed+2w 14:00")},
        ),
    ],
)
async def test_a_task_that_starts_from_a_mail(model, id, query, answer):
    model.prompts = shipped_prompts()
    find = handoff("email_agent", "mail", query=query, data_only=True, hide=True)
    model.script(
        supervisor=[[find, handoff("calendar_agent", "cal", after=["mail"])]],
        calendar_agent=[proposing("respond_to_invitation", r'"emails":\[\{"id":"([\w-]+)"', "mail_id", **answer)],
    )
    found = await attempt(TASKS[id], "staffroom")
    assert (found.reasons, found.model_calls) == ([], 2)
