"""A conversation with a graph in this process, and small members for tests of the engine."""

from uuid import uuid4

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from staffroom import Agent, Team


def agent(name, *tools, **options):
    return Agent(name, f"Does {name} work.", f"[{name}]", tools, **options)


def team(name, *members, **options):
    return Team(name, f"The {name} team.", members, prompt=f"[{name}]", **options)


def decide(*decisions):
    return {"decisions": [{"type": one} if isinstance(one, str) else one for one in decisions]}


def edit(name, args):
    return {"type": "edit", "edited_action": {"name": name, "args": args}}


class Talk:
    def __init__(self, declared, store=None):
        self.graph = declared.compile(checkpointer=InMemorySaver(), store=store)
        self.config = {"configurable": {"thread_id": str(uuid4())}}

    def say(self, text, **options):
        return self.run({"messages": [("user", text)]}, **options)

    def resume(self, answer):
        return self.run(Command(resume=answer))

    def run(self, given, **options):
        self.state = self.graph.invoke(given, self.config, **options)
        return self.state["messages"][-1].text

    @property
    def pause(self):
        pauses = self.state.get("__interrupt__", [])
        assert len(pauses) <= 1
        return pauses[0].value if pauses else None

    async def stream(self, text):
        """The streamed tokens as (step, text), and the progress events."""
        tokens, events = [], []
        given = {"messages": [("user", text)]}
        async for _, mode, part in self.graph.astream(
            given, self.config, stream_mode=["messages", "custom"], subgraphs=True
        ):
            if mode == "custom":
                events.append(part)
            elif part[0].type == "AIMessageChunk":
                tokens.append((part[1]["step"], part[0].text))
        self.answer = (await self.graph.aget_state(self.config)).values["messages"][-1].text
        return tokens, events
