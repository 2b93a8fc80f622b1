import threading
from argparse import Namespace

import pytest

from staffroom.cli import doctor
from staffroom.connect.model import QUESTION
from tests.servers.open_meteo import open_meteo_server
from tests.servers.smtp import smtp_server
from tests.servers.tavily import tavily_server


@pytest.fixture
def web(monkeypatch):
    with tavily_server() as web, open_meteo_server() as weather:
        monkeypatch.setenv("STAFFROOM_TAVILY_URL", web.url)
        monkeypatch.setenv("STAFFROOM_WEATHER_URL", weather.url)
        yield web


def test_all_is_well_and_the_checks_run_together(model, web, capsys):
    both = threading.Barrier(2, timeout=60)
    web.on_request = both.wait
    model.prompts = {"doctor": QUESTION}
    model.script(doctor=[lambda _: f"OK {both.wait()}"])
    assert doctor.run(Namespace()) == 0
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == ["ok"] * 7


def test_each_fault_names_what_to_mend_and_no_secret(model, monkeypatch, capsys):
    with smtp_server(password="right") as smtp:
        for name, value in {
            "DEEPSEEK_API_KEY": "sk-wrong-secret",
            "STAFFROOM_CALDAV_URL": "unset://",
            "STAFFROOM_SMTP_URL": smtp.url,
            "STAFFROOM_EMAIL": "me@example.com",
            "STAFFROOM_MAIL_PASSWORD": "wrong-secret",
        }.items():
            monkeypatch.setenv(name, value)
        assert doctor.run(Namespace()) == 1
    report = capsys.readouterr().out
    failures = {line.split()[1]: line for line in report.splitlines() if line.startswith("FAIL")}
    for check, setting in {
        "model": "DEEPSEEK_API_KEY",
        "search": "STAFFROOM_TAVILY_URL",
        "weather": "STAFFROOM_WEATHER_URL",
        "calendar": "STAFFROOM_CALDAV_URL",
        "mail": "STAFFROOM_MAIL_PASSWORD",
    }.items():
        assert setting in failures[check]
    assert all(provider in failures["mail"] for provider in ("Gmail", "iCloud", "QQ", "163"))
    assert "wrong-secret" not in report and not smtp.received
