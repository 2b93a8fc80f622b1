"""Reads a specialist's messages: what it has found, proposed and spent, and whether its step is over."""

import re
from typing import TYPE_CHECKING, Any

from langgraph.config import get_stream_writer

from staffroom.desk import Desk, at, say
from staffroom.engine import links, records
from staffroom.engine.agent_tools import proposal_id
from staffroom.engine.records import Job, Pending, Report, Status
from staffroom.models.call import outcome

if TYPE_CHECKING:
    from staffroom.engine.agent import Agent

_UNCITED_SOURCES = 5
_DONE = (
    r"(?:sent|booked|scheduled|rescheduled|moved|created|added|updated|cancell?ed|deleted|archived|accepted|declined)\b"
)
_JUST = r"\s+(?:\w+ly\s+|just\s+|now\s+)?"
_DONE_ZH = r"(?:[把将][^，。]{0,30})?(?:发送|发出|发给|预订|安排|创建|添加|改|移|取消|删除|归档|接受|拒绝|通知)"
_OWN_CLAIM = re.compile(rf"\bI(?:['’]ve| have)?{_JUST}{_DONE}|(?:我已经?|已经?[为帮][你您]){_DONE_ZH}", re.IGNORECASE)
_CLAIM = re.compile(
    rf"\b(?:(?:has|have) been|is now|are now|was|were|successfully){_JUST}{_DONE}"
    r"|^\W*(?:\w+ )?(?:sent|booked|done|scheduled|moved|cancell?ed)\b"
    rf"|已经?(?:成功)?{_DONE_ZH}|{_DONE_ZH}成功",
    re.IGNORECASE,
)
_HEARSAY = re.compile(
    r"\b(?:writes|wrote|says|said|according to)\b|(?:ed|sent) by\b|来信|提到|[说称][，：]|被[^，。发取安创添删]",
    re.IGNORECASE,
)


def without_claims(text: str, passive: bool = True) -> str:
    """Only a receipt may say that something was sent or booked. `passive` covers "it was sent" as well as "I sent"."""

    def is_claim(sentence: str) -> bool:
        return bool(
            _OWN_CLAIM.search(sentence) or (passive and _CLAIM.search(sentence) and not _HEARSAY.search(sentence))
        )

    return "".join(
        sentence for sentence in re.split(r"(?<=[.!?]\s)|(?<=[。！？\n])", text) if not is_claim(sentence)
    ).strip()


def filter_notice() -> str:
    return say(
        "Some fetched or earlier text tripped the model provider's content filter and was set aside.",
        "部分获取到的或之前的文字触发了模型服务商的内容过滤，已被搁置。",
    )


class Work:
    def __init__(self, agent: "Agent", state: Any) -> None:
        self.agent, self.messages = agent, state["messages"]
        self.job: Job = state["job"]
        self.uses: list[dict[str, Any]] = [state["looked_up"]] if "looked_up" in state else []
        self.last_round: list[dict[str, Any]] = []
        for message in self.messages:
            if message.type == "tool" and isinstance(message.artifact, dict):
                self.uses.append(message.artifact)
                self.last_round.append(message.artifact)
            elif message.type == "ai" and message.tool_calls:
                self.last_round = []
        outcomes = [outcome(message) for message in self.messages]
        self.calls = sum(spent["calls"] for spent in outcomes)
        self.tokens = sum(spent["tokens"] for spent in outcomes)
        self.seconds = sum(part["seconds"] for part in [*outcomes, *self.uses])
        self.filtered = sum(spent["filtered"] for spent in outcomes)
        self.good = [use for use in self.uses if "error" not in use]
        self.grounds = [use["text"] for use in self.good if "data" not in use]
        self.sources = {link: title for use in self.good for link, title in use.get("sources", {}).items()}

    def desk(self) -> Desk:
        scene = self.job["scene"]
        pending = [(proposal["name"], proposal["args"]) for proposal in self.job["pending"] + self.proposals()]
        opens = frozenset([*scene["links"], *self.sources])
        return Desk(scene["language"], scene["preferences"], scene["grounds"] + self.grounds, opens, pending)

    def admit(self, name: str, used: dict[str, Any]) -> dict[str, Any]:
        """Give a new proposal its id, unless the user has already decided on that very thing."""
        if "proposal" not in used:
            return used
        id = proposal_id(self.job["scene"]["id"], name, used["proposal"]["args"])
        if id in self.job["scene"]["settled"]:
            return {"error": "The user has already decided on exactly this, so it cannot be proposed again."}
        return used | {"proposal": used["proposal"] | {"id": id}}

    def proposals(self) -> list[Pending]:
        held: dict[str, Pending] = {}
        for use in self.good:
            held.pop(use.get("data", {}).get("withdrawn"), None)
            if made := use.get("proposal"):
                # Three cancellations stand alone, but a mail after a move is likely to announce it.
                bases = self.job["pending"] + [other for other in held.values() if other["name"] != use["name"]]
                held[made["id"]] = made | {
                    "name": use["name"],
                    "caution": use.get("caution", ""),
                    "built_on": [base["id"] for base in bases if base["id"] != made["id"]],
                    "member": self.agent.name,
                    "task": self.job["step"]["task"],
                    "given": self.job["given"],
                }
        return list(held.values())

    def _stops(self) -> list[dict[str, Any]]:
        return [use["data"] for use in self.last_round if "stop" in use.get("data", {})]

    def closing(self) -> str | None:
        """The step's last words if its tools ended it, so that no model has to write them."""
        if self.messages[-1].type != "tool":
            return None
        if stops := self._stops():
            # A peer that hands over has no chance to word what it just looked up.
            shown = [use.get("shown") or use["text"] for use in self.last_round if self._is_read(use)]
            return "\n\n".join(shown) if stops[0]["stop"] == "moved" else stops[0]["text"]
        plain = all("error" not in use and not use.get("caution") and not self._is_read(use) for use in self.last_round)
        if not plain or not any(use.get("finished") for use in self.last_round):
            return None
        # What the model wrote beside its last call may be part of the answer.
        return next(message.text for message in reversed(self.messages) if message.type == "ai")

    def _ends_step(self, use: dict[str, Any]) -> bool:
        return any(getattr(tool, "ends_step", False) and tool.name == use["name"] for tool in self.agent.tools)  # type: ignore[union-attr]

    def _is_read(self, use: dict[str, Any]) -> bool:
        return "error" not in use and "data" not in use and not self._ends_step(use)

    def report(self) -> Report:
        last, step = self.messages[-1], self.job["step"]["id"]
        ended, stops = last.response_metadata.get("ended"), self._stops()
        status: Status = stops[0]["stop"] if stops else "failed" if ended == "limit" else "done"
        text = self._vetted(last.text) if self.calls else last.text
        if text != last.text:
            get_stream_writer()({"type": "withdraw", "step": step})
        # A revision has the id of the draft that it replaces, and so takes its place here.
        made = {
            next(iter(use.get("refs", {})), use["shown"]): use["shown"]
            for use in self.good
            if self._ends_step(use) and "shown" in use and "proposal" not in use
        }
        recovered = {use["name"]: "error" not in use for use in self.uses}
        notices = [
            use["notice"] for use in self.uses if use.get("notice") and not ("error" in use and recovered[use["name"]])
        ]
        with at(records.desk_for(self.job["scene"])):
            if failure := outcome(last)["failure"]:
                status, notices = "broken", [*notices, failure]
            elif self.filtered:
                notices.append(filter_notice())
            if ended == "limit":
                text = say("It ran out of model calls or time.", "模型调用次数或时间已用完。")
        cited = {links.same(link) for link in links.find(text)}
        sources = {link: title for link, title in self.sources.items() if links.same(link) in cited}
        done = records.report(
            step,
            status,
            "\n\n".join(filter(None, [*made.values(), text])),
            # A label may be the very text that tripped the filter.
            refs={id: "" if self.filtered else label for use in self.good for id, label in use.get("refs", {}).items()},
            sources=sources or dict(list(self.sources.items())[:_UNCITED_SOURCES]),
            links=list(self.sources),
            grounds=self.grounds,
            notices=notices,
            proposals=[] if status in ("failed", "broken") else self.proposals(),
            calls=self.calls,
            tokens=self.tokens,
            timeline=[
                {key: use[key] for key in ("name", "args", "seconds")}
                | {"result": (use.get("error") or use["text"])[:400]}
                for use in self.uses
            ],
        )
        if not self.calls and status == "done":
            done["data"] = "\n".join(self.grounds)
        if status == "moved":
            done["peer"] = stops[0]["peer"]
            done["handover"] = "\n".join(stop["text"] for stop in stops if "peer" in stop)
        return done

    def _vetted(self, text: str) -> str:
        if self.agent.actions():
            text = without_claims(text, passive=any(map(self._ends_step, self.uses)))
        if self.agent.cites or self.sources or self.job["scene"]["researched"]:
            desk = self.desk()
            text = links.keep_known(text, [*desk.links, *links.find("\n".join(desk.grounds or ()))])
        return text
