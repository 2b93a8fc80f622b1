import pytest

from graphs import supervisor
from staffroom.services import calendar, mail
from tests.graphs.scenes import PAGE
from tests.servers.deepseek import shipped_prompts
from tests.servers.smtp import smtp_server
from tests.servers.tavily import tavily_server
from tests.talk import Talk


@pytest.fixture
def model(model):
    model.prompts = shipped_prompts()
    return model


@pytest.fixture
def web(monkeypatch):
    with tavily_server() as server:
        server.pages = [PAGE]
        monkeypatch.setenv("STAFFROOM_TAVILY_URL", server.url)
        yield server


@pytest.fixture
def talk():
    return Talk(supervisor.team)


@pytest.fixture
def smtp(monkeypatch):
    with smtp_server() as server:
        monkeypatch.setenv("STAFFROOM_SMTP_URL", server.url)
        monkeypatch.setenv("STAFFROOM_EMAIL", "me@example.com")
        yield server


@pytest.fixture
def desk(tmp_path):
    """A calendar with three meetings on Friday 8 March 2030, and one mail from the client."""

    def fill(notes="Bring the slides."):
        events = "".join(
            f"BEGIN:VEVENT\nUID:{hour}\nSUMMARY:{title}\nDESCRIPTION:{notes}\nDTSTART:20300308T{hour}0000\n"
            f"DTEND:20300308T{hour + 1}0000\nEND:VEVENT\n"
            for hour, title in ((10, "Stand-up"), (13, "Design review"), (17, "Wrap-up"))
        )
        (tmp_path / "week.ics").write_text(f"BEGIN:VCALENDAR\nVERSION:2.0\n{events}END:VCALENDAR\n")
        (tmp_path / "one.eml").write_text(
            "From: Dana Client <dana@example.com>\nTo: me@example.com\nSubject: Budget\n"
            f"Date: Mon, 4 Mar 2030 09:00:00 +0800\nMessage-ID: <1@example.com>\n\n{notes}\n"
        )
        calendar.import_file(tmp_path / "week.ics")
        mail.import_file(tmp_path / "one.eml")

    return fill
