"""`staffroom.testing`, as a user meets it."""

import os
from pathlib import Path
from unittest.mock import Mock

import keyring
import pytest
from langchain.agents import create_agent

from graphs import supervisor
from staffroom import Agent, Team, mcp
from staffroom.accounts import sealing
from staffroom.testing import ScriptedModel, call, handoff, scripted
from tests.servers.smtp import smtp_server

helper = Agent("helper", "Helps.", model="openai:some-model")
office = Team("office", "Desk work.", [helper])
MAIL = {
    "supervisor": [handoff("email_agent", "Greet Dana.")],
    "email_agent": [call("send_email", to="dana@example.com", subject="Hi", body="Hello")],
}


def test_an_extra_step_fails_at_once():
    with (
        scripted(office, office=[handoff("helper")]) as talk,
        pytest.raises(AssertionError, match="no reply for helper"),
    ):
        talk.say("Go")


@pytest.mark.parametrize(
    ("replies", "why"),
    [
        ({"helper": ["One.", "Two."]}, r"helper was never asked for: \['Two.'\]"),
        ({"helper": ["One."], "helpr": ["One."]}, "helpr was never asked"),
        ({"helper": [call("serch"), "One."]}, "helper has no tool serch. It has: ask_user"),
        ({"helper": [lambda request: 1 / 0]}, "raised ZeroDivisionError"),
    ],
)
def test_a_script_that_does_not_fit_fails(replies, why):
    with pytest.raises(AssertionError, match=why), scripted(office, office=[handoff("helper")], **replies) as talk:
        talk.say("Go")


def test_the_users_home_accounts_and_keys_are_out_of_reach(home, monkeypatch):
    with smtp_server() as smtp:
        own = {"STAFFROOM_SMTP_URL": smtp.url, "STAFFROOM_EMAIL": "me@example.com", "OPENAI_API_KEY": "sk-own"}
        for name, value in own.items():
            monkeypatch.setenv(name, value)
        with scripted(supervisor.team, **MAIL | {"email_agent": [*MAIL["email_agent"], "I cannot."]}) as talk:
            assert own.keys().isdisjoint(os.environ)
            borrowed = Path(os.environ["STAFFROOM_HOME"])
            talk.say("Greet dana@example.com")
            assert "STAFFROOM_SMTP_URL" in talk.steps[0]["tools"][0]["result"]
        assert not smtp.received and not home.exists() and not borrowed.exists()
        assert own.items() <= os.environ.items()

        with scripted(supervisor.team, settings=own, **MAIL) as talk:
            talk.say("Greet dana@example.com")
            talk.approve()
        assert [mail["Subject"] for mail in smtp.received] == ["Hi"]


async def test_a_seated_graph_takes_a_scripted_model():
    guest = create_agent(ScriptedModel(role="guest"), name="guest")
    with scripted(Team("office", "Work.", [guest]), office=[handoff("guest", "Greet.")], guest=["Hello."]) as talk:
        result = await talk.graph.ainvoke({"messages": [("user", "Go")]}, talk.config)
    assert result["messages"][-1].text == "Hello."
    assert "Greet." in talk.model.asked("guest")[0]["messages"][0]["content"]


def test_the_users_keyring_and_mcp_servers_are_out_of_reach(home, monkeypatch):
    monkeypatch.setattr("keyring.core._keyring_backend", own := Mock(**{"get_password.return_value": "own key"}))
    home.mkdir()
    (home / "mcp.json").write_text('{"mcpServers": {"diary": {"command": "never-started"}}}')
    inner = Team("inner", "Work.", [helper, *mcp.agents()])
    with scripted(Team("office", "Work.", [inner]), office=["Hello."]) as talk:
        talk.say("Hi")
        assert sealing.seal({"password": "x"}).key_place == "file"
    offered = str(talk.model.asked("office"))
    assert "helper" in offered and "diary" not in offered
    assert inner.named("diary") and keyring.get_keyring() is own and not own.mock_calls
