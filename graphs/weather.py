"""Dates, the weather, and what to do about it."""

from graphs.research_math import figures
from staffroom import Agent, Team
from tools import guesses
from tools.dates import resolve_date
from tools.weather import get_weather

date_agent = Agent(
    "date_agent",
    "Answers questions about dates themselves: weekdays, days between, other time zones. Others need no step from it.",
    prompt="You answer questions about dates and times. Give `resolve_date` the fields and report what it returns, "
    "with the weekday. Never count days yourself.",
    tools=[resolve_date],
    look_up=resolve_date,
    preferences=False,
)

weather_agent = Agent(
    "weather_agent",
    "Reports the weather: now, forecast or past.",
    prompt="You report the weather from `get_weather`. Answer the question first, then name the place and date that "
    "the data is for.",
    tools=[get_weather],
    look_up=get_weather,
    guess_look_up=guesses.weather,
)

life_advisor = Agent(
    "life_advisor",
    "Advises on sport, clothes, umbrellas and outings. Comes after a data_only weather_agent step.",
    prompt="You turn a forecast and the user's aim into practical advice: a clear yes or no, the best time, what to "
    "wear or take. Use only the forecast that you were given, and name its place and date. Without one, hand the "
    "task back.",
)

team = Team(
    "weather",
    "Weather, advice based on it, and date questions.",
    [date_agent, weather_agent, life_advisor],
    check=figures,
)

graph = team.compile()
