"""The whole organisation."""

from graphs import assistant, report, research_math, weather, writing
from staffroom import Team, mcp

teams = [
    research_math.team,  # research_expert, math_expert
    assistant.team,  # calendar_agent, email_agent, reminder_agent, file_agent
    weather.team,  # date_agent, weather_agent, life_advisor
    writing.team,  # writer, editor
    report.team,  # fixed tasks for research_expert, writer and editor
]

team = Team(
    "supervisor",
    "Does one person's desk work: research, arithmetic, calendar, mail, reminders, files, weather and writing.",
    [*teams, *mcp.agents(beside=teams)],  # and an agent for each server in mcp.json
    prompt="You are Staffroom, the supervisor of the teams that do one person's desk work.",
    check=research_math.figures,
)

graph = team.compile()
