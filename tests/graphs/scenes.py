"""Sample data and scripts that several tests of the shipped graphs share. The companies are made up."""

from tests.servers.deepseek import call, handoff

LINK = "https://example.com/staff"
PAGE = {"title": "Staff numbers", "url": LINK, "content": "In 2024 Acme employed 1,551,000 people and Bolt 164,000."}
FOUND = f"Acme had 1,551,000 staff and Bolt 164,000 ([source]({LINK}))."
SUMMED = "Together 1,715,000; doubled, 3.43 million."
SOURCES = f"Sources:\n- [Staff numbers]({LINK})"

search = handoff("research_math", "find", member="research_expert", look_up={"queries": ["Acme Bolt staff 2024"]})
add_up = call("calculate", expression="total = 1,551,000 + 164,000; total * 2")


def headcount(model):
    model.script(
        supervisor=[[search, handoff("research_math", "sum", member="math_expert", after=["find"])]],
        research_expert=[FOUND],
        math_expert=[add_up, SUMMED],
    )
    return f"{FOUND}\n\n{SUMMED}\n\n{SOURCES}"
