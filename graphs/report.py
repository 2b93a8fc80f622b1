"""A sourced report on the topic in the user's message, by a fixed list of tasks."""

from graphs.research_math import figures, research_expert
from graphs.writing import editor, writer
from staffroom import Task, Tasks

team = Tasks(
    "report",
    "Researches, writes and edits a short report.",
    [research_expert, writer, editor],
    [
        Task(
            "background",
            "Find the essential facts about: {topic}",
            "Five to eight facts, each with its link.",
            research_expert,
            look_up={"queries": ["{topic}"]},
        ),
        Task(
            "news",
            "Find the latest developments in: {topic}",
            "Three to five dated items, each with its link.",
            research_expert,
            look_up={"queries": ["{topic} latest news"]},
        ),
        Task(
            "draft",
            "Write a report on: {topic}",
            "About 400 words in Markdown, with a title, headings and links.",
            writer,
            after=["background", "news"],
        ),
        Task("edit", "Edit the report.", "The finished report, links kept.", editor, after=["draft"]),
    ],
    message_fills="topic",
    check=figures,
)

graph = team.compile()
