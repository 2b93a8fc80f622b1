import threading

import pytest

from tests.graphs.scenes import FOUND, LINK, SOURCES, search
from tests.servers.deepseek import call, handoff, text_of
from tests.servers.open_meteo import open_meteo_server
from tools import calendar


@pytest.fixture
def sky(monkeypatch):
    with open_meteo_server() as server:
        monkeypatch.setenv("STAFFROOM_WEATHER_URL", server.url)
        yield server


def forecast(place, **more):
    return handoff("weather", "sky", member="weather_agent", look_up={"place": place}, data_only=True, **more)


def test_the_run_question_takes_two_calls(model, sky, talk):
    advice = handoff("weather", "advice", member="life_advisor", after=["sky"])
    model.script(supervisor=[[forecast("北京"), advice]], life_advisor=["带伞。"])
    answer = talk.say("今天在北京跑步合适吗？需要带伞吗？")
    assert answer.startswith("带伞。\n\n**北京市")
    assert answer.endswith("\n\n来源：\n- [Open-Meteo (CC BY 4.0)](https://open-meteo.com/)")
    assert "降水概率 70%" in text_of(model.asked("life_advisor")[0])


def test_four_teams_look_up_together_and_end_in_one_draft_in_three_calls(model, sky, web, desk, talk, monkeypatch):
    desk()
    together = threading.Barrier(3, timeout=20)
    read_days, read_sky = calendar.look_at_days.function, sky._weather
    assert calendar.look_at_days.parameters
    monkeypatch.setattr(sky, "_weather", lambda *given: (together.wait(), read_sky(*given))[1])
    web.on_request = together.wait

    def look_at_days(**given):
        together.wait()
        return read_days(**given)

    monkeypatch.setattr(calendar.look_at_days, "function", look_at_days)
    agenda = handoff("assistant", "cal", look_up={"day": {"date": "2030-03-08"}}, data_only=True)
    invite = handoff("assistant", "mail", member="email_agent", after=["cal", "sky", "find"])
    draft = call("draft_email", to="Dana", subject="Outing", body="Come along.", finished=True)
    model.script(
        supervisor=[[agenda, forecast("Shanghai"), search, invite]], research_expert=[FOUND], email_agent=[draft]
    )
    assert talk.say("Check my day, the weather and Acme, then draft an invitation").count("Draft saved") == 1
    for part in ("Design review", "chance of rain", FOUND):
        assert part in text_of(model.asked("email_agent")[0])


def test_sources_survive_a_writer_and_an_editor_who_drop_or_invent_links(model, web, talk):
    steps = [
        (search[0], search[1] | {"hide": True}),
        handoff("writing", "write", member="writer", after=["find"], hide=True),
        handoff("writing", "edit", member="editor", after=["write"]),
    ]
    model.script(
        supervisor=[steps],
        research_expert=[FOUND],
        writer=["Acme is big."],
        editor=["[Acme](https://example.net) is large."],
    )
    assert talk.say("Write about Acme") == f"Acme (`https://example.net`) is large.\n\n{SOURCES}"
    assert LINK in text_of(model.asked("writer")[0])


def test_an_invented_link_is_not_clickable_some_turns_after_the_research(model, web, talk):
    model.script(
        supervisor=[search, "You are welcome.", handoff("writing", "write", member="writer")],
        research_expert=[FOUND],
        writer=["[Acme](https://example.net) is large."],
    )
    talk.say("Look up Acme")
    talk.say("Thanks")
    assert talk.say("Now write it up") == "Acme (`https://example.net`) is large."
