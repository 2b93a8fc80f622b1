"""The same four teams as peers: one speaks to the user until it hands the conversation on."""

from graphs import assistant, research_math, weather, writing
from staffroom import Swarm

team = Swarm(
    "swarm",
    "Four teams that hand the conversation to each other.",
    [assistant.team, research_math.team, weather.team, writing.team],
    check=research_math.figures,
)

graph = team.compile()
