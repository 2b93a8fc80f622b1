"""Web research and exact arithmetic."""

from staffroom import Agent, Check, Rounds, Team
from staffroom.services.figures import unsupported
from tools import guesses
from tools.math import calculate
from tools.research import read_page, web_search

research_expert = Agent(
    "research_expert",
    "Answers any question of fact or news (who, what, how many, how big) from the web, and reads web pages. "
    "Does no arithmetic.",
    prompt="You are a careful researcher. Answer only from search results and pages, and link each fact to its source "
    "in Markdown. Give figures as the source does, with their dates. Never add, multiply or compare them into new "
    "figures: another specialist does the arithmetic. Search again or read a page only if the results fall short.",
    tools=[web_search, read_page],
    look_up=web_search,
    guess_look_up=guesses.web,
    cites=True,
    middleware=[Rounds()],
    preferences=False,
)

math_expert = Agent(
    "math_expert",
    "Does all arithmetic, exactly, on figures from the user or an earlier step. If the user gave every figure, "
    "give `expression` and `say` yourself.",
    prompt="You do exact arithmetic. Get every result from `calculate`, even an easy one. Write whole expressions from "
    "the figures that you were given, never from a subtotal in your head, and ask for all results in one call. "
    "Put the whole answer in its `say`: each result with its unit and, in one line, how it was worked out.",
    tools=[calculate],
    look_up=calculate,
    preferences=False,
)

figures = Check(
    unsupported,
    by=math_expert.name,
    instruction="They are in no source or calculation. Work each out with `calculate` from figures that are; "
    "leave out any that cannot be.",
    tools=[calculate],
)

team = Team(
    "research_math",
    "Web research and exact arithmetic.",
    [research_expert, math_expert],
    check=figures,
)

graph = team.compile()
