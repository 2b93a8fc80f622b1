"""A conversation with a graph in this process, and small members for tests of the engine."""

from staffroom import Agent, Team, testing
from staffroom.testing import decide as decide
from staffroom.testing import edit as edit


def agent(name, *tools, **options):
    return Agent(name, f"Does {name} work.", f"[{name}]", tools, **options)


def team(name, *members, **options):
    return Team(name, f"The {name} team.", members, prompt=f"[{name}]", **options)


class Talk(testing.Talk):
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
