"""Turns a specialist's finished work into its report."""

import re

from staffroom.claims import asks_for_action, may_claim_action
from staffroom.desk import say
from staffroom.engine import links
from staffroom.engine.marks import filter_notice
from staffroom.engine.members.agent import Agent
from staffroom.engine.state import Handover, Report, Status, ToolOutcome, new_report
from staffroom.engine.step.toolsets import UNREACHABLE
from staffroom.engine.step.typed_answer import TYPED
from staffroom.engine.step.work import Work, made_in
from staffroom.markdown import plain
from staffroom.toolkit import toolset_of

_UNCITED_SOURCES = 5
_TOKEN = re.compile(r"[!-~]*")


def out_of_budget() -> str:
    return say("It ran out of model calls or time.", "模型调用次数或时间已用完。")


def report(agent: Agent, work: Work) -> Report:
    last, stops = work.messages[-1], work.stops()
    ending = last.response_metadata
    filtered = any(message.response_metadata.get("filtered") for message in work.messages)
    done = new_report(work.job.step["id"], _status(agent, work), work.words())
    if ending.get("ended") == "limit":
        done["text"] = out_of_budget()
    elif ending.get("ended") == "look-up":
        done["author"] = "code"
    if TYPED in ending and done["status"] == "done":
        done["typed"] = ending[TYPED]
    done["made"] = made_in(work.messages)
    calls = (one["args"].values() for one in work.outcomes if one["kind"] in ("made", "proposed"))
    done["wrote"] = [text for args in calls for text in args if isinstance(text, str) and not _TOKEN.fullmatch(text)]
    # A label may be the very text that tripped the filter.
    done["refs"] = {id: "" if filtered else label for one in work.worked for id, label in one["refs"].items()}
    cited = {links.same(link.partition("#")[0]) for link in links.find(done["text"])}
    sources = {link: title for link, title in work.sources.items() if links.same(link) in cited}
    done["sources"] = sources or dict(list(work.sources.items())[:_UNCITED_SOURCES])
    done["evidence"] = work.evidence()
    done["notices"] = _notices(work)
    if failure := ending.get("failure") or (filter_notice() if filtered else ""):
        done["notices"].append(failure)
    done["proposals"] = [] if done["status"] in ("failed", "broken") else work.proposals()
    done["timeline"] = [
        {"name": one["name"], "args": one["args"], "seconds": one["seconds"], "result": _excerpt(one)}
        for one in work.outcomes
    ]
    done["may_mislead"] = done["author"] != "code" and _may_mislead(agent, work, done)
    if done["status"] == "moved":
        done["handover"] = Handover(peer=stops[0]["peer"], task="\n".join(one["text"] for one in stops if one["peer"]))
    return done


def _status(agent: Agent, work: Work) -> Status:
    ending = work.messages[-1].response_metadata
    service_failed = any(outcome["kind"] == "failed" and outcome["notice"] for outcome in work.outcomes)
    if ending.get("failure"):
        return "broken"
    if work.waits_for_a_search():
        return "asked"
    if agent.cites and service_failed and not work.found:
        return "broken"
    if stops := work.stops():
        return stops[0]["status"]
    return "failed" if ending.get("ended") == "limit" else "done"


def _notices(work: Work) -> list[str]:
    """A failure that a later call to the same tool made good is no news."""
    failing = {outcome["name"]: outcome["kind"] == "failed" for outcome in work.outcomes}
    told = (one["notice"] for one in work.outcomes if one["kind"] != "failed" or failing[one["name"]])
    down = (why for message in work.messages for why in message.response_metadata.get(UNREACHABLE, {}).values())
    sent = (_sent(work, place) for place in map(toolset_of, failing))
    return list(dict.fromkeys(filter(None, [*told, *down, *sent])))


def _sent(work: Work, toolset: str) -> str:
    calls = (outcome for outcome in work.outcomes if toolset_of(outcome["name"]) == toolset)
    sent = "; ".join(dict.fromkeys(f"“{plain(words)}”" for outcome in calls for words in outcome["sent"]))
    if toolset:
        return sent and say(f"Sent to {toolset}: ", f"已发送给 {toolset}：") + sent
    return sent and say("Looked up online: ", "已在网上查询：") + sent


def _excerpt(outcome: ToolOutcome) -> str:
    text = str(outcome.get("shown") or outcome["text"])
    return text if len(text) <= 400 else text[:400].rsplit(None, 1)[0] + "…"


def _may_mislead(agent: Agent, work: Work, done: Report) -> bool:
    """The plan and the tools tell more than the wording: an action was wanted or tried, and none was proposed."""
    tried = any(one["kind"] == "failed" and getattr(work.tools.get(one["name"]), "act", None) for one in work.outcomes)
    wanted = agent.proposes and asks_for_action(work.job.step["task"]) and not done["made"]
    empty_handed = done["status"] == "done" and not done["proposals"]
    return (empty_handed and (tried or wanted)) or may_claim_action(done["text"])
