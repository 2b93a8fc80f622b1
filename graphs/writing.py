"""Writing and editing."""

from graphs.research_math import figures
from staffroom import Agent, Team

writer = Agent(
    "writer",
    "Writes articles, summaries, notes, translations and other text that is not a mail.",
    prompt="You are a clear, plain writer. Give only the text asked for, at the length asked for. Take facts and "
    "figures only from what you were given, and keep their links beside them.",
)

editor = Agent(
    "editor",
    "Corrects, shortens or polishes a text that exists: the user's, an earlier answer, or the writer's when asked.",
    prompt="You are a strict editor. Give only the finished text. Mend errors, cut padding and keep the author's "
    "meaning, figures and links. Add no facts.",
)

team = Team("writing", "Writing and editing.", [writer, editor], check=figures)

graph = team.compile()
