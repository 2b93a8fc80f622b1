import asyncio
import builtins
import getpass
import sys
import threading
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.tasks.isolation import isolated
from staffroom.accounts import accounts, store
from staffroom.cli import connect as command
from staffroom.cli import doctor
from staffroom.connect import model as connecting
from staffroom.errors import ServiceError
from staffroom.models.clients import default_model
from staffroom.server.access import STUDIO
from staffroom.services import calendar, mail
from staffroom.watch import listening
from staffroom.watch.state import Watch
from tests.later.conftest import until
from tests.mail.accounts import ImapAccount, LocalAccount, subjects
from tests.mail.samples import mail as letter
from tests.models import servers as models
from tests.server.office import files_holding
from tests.servers import caldav
from tests.servers.deepseek import KEY, deepseek_server
from tests.servers.imap import PASSWORD, USER, relay
from tests.servers.loopback import http
from tests.talk import Talk, agent, team
from tools.mail import search_email


@pytest.fixture
def provider():
    """A model that no setting names."""
    with deepseek_server({"trial": connecting.QUESTION}) as model:
        yield model
        model.check()


def names():
    return [each.name for each in accounts().listed]


async def test_a_mailbox_is_saved_only_if_it_works_and_is_then_read(connect, servers, imap_port, home):
    ImapAccount(imap_port, None).put(letter("Lunch"))
    assert "password" in connect("mail", USER, *servers, secret="wrong-password", status=1)
    assert names() == []
    assert "logged in" in connect("mail", USER, *servers, secret=PASSWORD)
    connect("mail", USER, *servers, secret="wrong-password", status=1)
    assert await subjects() == ["Lunch"] and mail.can_send()
    assert files_holding(home, PASSWORD) == []
    assert {path.stat().st_mode & 0o777 for path in (home / "accounts").iterdir()} == {0o600}
    assert files_holding(home, "Lunch")
    connect("remove", USER)
    assert files_holding(home, "Lunch") == [] and await subjects() == []


def test_a_terminal_is_asked_for_each_part(servers, monkeypatch, capsys):
    typed = iter(["9", "２", USER, servers[1], servers[3]])
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    monkeypatch.setattr(builtins, "input", lambda prompt: next(typed))
    monkeypatch.setattr(getpass, "getpass", lambda prompt: PASSWORD)
    assert command.run(Namespace(job=None)) == 0
    assert [(each.address, each.smtp_url) for each in accounts().listed] == [(USER, servers[3])]


@pytest.mark.parametrize(
    ("arguments", "tried"),
    [
        (["li@163.com"], ("imaps://imap.163.com", "smtps://smtp.163.com")),
        (["Dana <Dana@Gmail.com>"], ("imaps://imap.gmail.com", "smtps://smtp.gmail.com")),
        (["dana@gmail.com", "--imap", "relay.example"], ("imaps://relay.example", "")),
        (["a@b.example", "--imap", "in:143", "--smtp", "out:587"], ("imap://in:143", "smtp://out:587")),
    ],
)
def test_servers_are_filled_in_from_the_address(connect, monkeypatch, arguments, tried):
    monkeypatch.setattr(mail, "diagnose", lambda: str([(each.imap_url, each.smtp_url) for each in accounts().listed]))
    assert str([tried]) in connect("mail", *arguments, secret=PASSWORD)


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ([], "Say what to connect"),
        (["mail", "not an address"], "address"),
        (["mail", "a@unknown.example"], "--imap"),
        (["mail", "a@outlook.com"], "connect microsoft"),
        (["model", "openai"], "model's name"),
        (["model", "--url", "ftp://127.0.0.1"], "server's address"),
        (["model", "--url", "http://127.0.0.1:99999"], "server's address"),
        (["subscription", "--name", "a\tb"], "“name” holds a line break"),
        (["google"], "client id"),
        (["microsoft", "--client-id", "id", "--tenant", "../x"], "tenant is an id"),
        (["remove", "nobody"], "Nothing is saved as"),
    ],
)
def test_bad_input_is_explained(connect, arguments, advice):
    assert advice in connect(*arguments, secret=PASSWORD, status=1)
    assert store.saved() == {}


def test_calendars_are_named_ordered_and_listed_after_the_settings(connect, feed, tmp_path, monkeypatch):
    with caldav.radicale(tmp_path) as url:
        connect("calendar", url, "--user", caldav.Account(url).user, "--name", "work", secret=caldav.PASSWORD)
    connect("subscription", secret=f"{feed}/not-a-calendar", status=1)
    connect("subscription", "--name", "club", secret=f"{feed}/good-secret.ics")
    assert "taken" in connect("change", "club", "--name", "Work", status=1)
    connect("change", "club", "--name", "choir", "--alias", "alto@example.com", "--first")
    monkeypatch.setenv("STAFFROOM_EMAIL", USER)
    assert names() == ["main", "choir", "work"]
    listed = connect("list")
    assert "choir: alto@example.com, calendar" in listed and "good-secret" not in listed
    checks = [doctor._attempt(check) for _, check in doctor._account_checks()]
    assert [(passed, line.partition(":")[0]) for passed, line in checks] == [
        (True, "choir"),
        (False, "work"),
        (True, "main"),
    ]


async def test_an_account_whose_key_is_lost_is_named_and_hides_no_other(connect, servers, feed, home, monkeypatch):
    connect("mail", USER, *servers, "--name", "work", secret=PASSWORD)
    connect("subscription", f"{feed}/good.ics", "--name", "club")
    (home / "accounts/key").unlink()
    monkeypatch.setattr(store, "_last", (None, {}))
    LocalAccount().put(letter("Imported"))
    found = await search_email.run({})
    assert [each["subject"] for each in found.data["emails"]] == ["Imported"]
    assert "saved for work cannot be decrypted" in str(found)
    with pytest.raises(ServiceError, match="saved for club cannot be decrypted"):
        calendar.diagnose()
    assert "may be left" in connect("remove", "work")


def test_a_running_listener_hears_an_inbox_from_when_it_is_connected(connect, imap_port, monkeypatch):
    monkeypatch.setattr(listening, "_ACCOUNTS_SECONDS", 0.05)
    listening.start(Watch(drafts=False, language="en"))
    stop = threading.Event()
    with relay(imap_port) as server, ThreadPoolExecutor(1) as thread:
        heard = thread.submit(listening.listen, stop)
        try:
            connect("mail", USER, "--imap", server.url, secret=PASSWORD)
            until(lambda: server.sent("IDLE"))
        finally:
            stop.set()
    heard.result()


def test_the_environment_comes_first_and_that_is_said(connect, servers, provider, monkeypatch):
    monkeypatch.setenv("STAFFROOM_EMAIL", USER)
    connect("mail", USER, *servers, secret=PASSWORD)
    assert names() == [USER]
    monkeypatch.setenv("STAFFROOM_IMAP_URL", servers[1])
    assert names() == ["main"] and "describes this mailbox too" in connect("list")
    monkeypatch.setenv("DEEPSEEK_API_KEY", "sk-of-the-environment")
    provider.script(trial=["OK"])
    said = connect("model", "deepseek", "deepseek-v4-pro", "--url", provider.url, secret=KEY)
    assert "DEEPSEEK_API_KEY in the environment" in said and default_model() == "deepseek:deepseek-flash"


def test_a_model_is_used_changed_and_removed_within_one_conversation(connect, provider, home):
    talk = Talk(team("lead", agent("one")))
    assert "staffroom connect" in talk.say("Hi")
    assert "refused the key" in connect("model", "--url", provider.url, secret="sk-wrong-key", status=1)
    provider.script(trial=["OK", "OK"], lead=["First.", "Second."])
    connect("model", "--url", provider.url, secret=KEY)
    assert talk.say("Hi") == "First."
    connect("model", "openai", "other-model", "--url", provider.url, secret=KEY)
    assert talk.say("Hi") == "Second."
    assert [each["model"] for each in provider.asked("lead")] == ["deepseek-flash", "other-model"]
    assert files_holding(home, KEY) == []
    connect("remove", "model")
    assert "staffroom connect" in talk.say("Hi")


def test_a_benchmark_gets_the_saved_model_and_no_saved_account(connect, provider, servers):
    provider.script(trial=["OK", "OK"])
    connect("model", "openai", "other-model", "--url", provider.url, secret=KEY)
    connect("mail", USER, *servers, secret=PASSWORD)
    with isolated(), isolated():
        assert connecting.diagnose(default_model()) == "openai:other-model answers."
        assert names() == []


async def test_routes_give_no_secret_back_and_send_none_to_a_new_server(
    page, provider, servers, imap_port, feed, monkeypatch
):
    provider.script(trial=["OK"])
    monkeypatch.setenv("OPENAI_API_KEY", "sk-of-the-environment")
    mailbox = {"address": USER, "imap": servers[1]}
    replies = [
        await page.post("settings/model", json={"url": provider.url, "key": KEY}),
        await page.post(
            "settings/mail", json=mailbox | {"imap": servers[1].replace("//", f"//me%40example.com:{PASSWORD}@")}
        ),
        await page.post("settings/subscription", json={"url": f"{feed}/good-secret.ics"}),
    ]
    saved, keys = f"settings/saved/{replies[1].json()['accounts'][0]['id']}", []

    def other_model(request):
        keys.append(request.headers["Authorization"])
        request.reply(401, {})

    with relay(imap_port) as moved, http(other_model) as url:
        replies += [
            await page.post("settings/mail", json=mailbox | {"imap": moved.url}),
            await page.post(saved, json={"imap": moved.url}),
            await page.post("settings/model", json={"url": url}),
            await page.post("settings/sign-in", json={"kind": "google", "client_secret": KEY, "token_uri": url}),
            await page.post("settings/mail", json=mailbox | {"password": f"{PASSWORD}\nA1 LOGOUT"}),
            await page.post("settings/mail", content=f'{{"password": "{PASSWORD}"'),
            await page.post("settings/model", json={"provider": "local", "model": "m", "url": url}),
        ]
    replies.append(await page.get("settings"))
    assert [reply.status_code for reply in replies] == [200] * 3 + [422] * 6 + [424, 200]
    assert replies[-1].json()["accounts"][0]["servers"]["imap"] == servers[1]
    assert moved.clients == [] and keys == ["Bearer none"]
    assert [each for each in (KEY, PASSWORD, "good-secret") for reply in replies if each in reply.text] == []


@pytest.mark.parametrize("pasted", [" {} ", "{}\t", "\ufeff{}\u200b", "{}\xa0", "{}\u3000"])
def test_what_copying_brings_along_is_dropped(connect, servers, pasted):
    connect("mail", pasted.format(USER), "--imap", pasted.format(servers[1]), secret=pasted.format(PASSWORD))
    assert [(each.address, each.mail_password) for each in accounts().listed] == [(USER, PASSWORD)]


def test_the_command_speaks_chinese_though_that_locale_is_not_installed(connect, monkeypatch):
    monkeypatch.setenv("LC_ALL", "zh_CN.UTF-8")
    assert "请说明要连接什么" in connect(status=1)
    assert "上限是 80" in connect("change", "any", "--name", "x" * 81, status=1)


@pytest.mark.parametrize("name", ["anthropic", "gemini", "ollama"])
async def test_a_saved_model_of_another_provider_answers_with_its_own_key_and_address(page, monkeypatch, name):
    provider, _, model = models.MODELS[name].partition(":")
    with models.provider_server() as server, models.provider_server() as of_environment:
        for setting, value in of_environment.settings(name).items():
            if setting != "STAFFROOM_MODEL":
                monkeypatch.setenv(setting, value)
        monkeypatch.setenv("OLLAMA_API_KEY", models.KEY)
        server.replies = [models.Reply("OK"), models.Reply("Hello.")]
        form = {"provider": provider, "model": model, "url": server.url, "key": KEY}
        assert (await page.post("settings/model", json=form)).json()["model"]["name"] == models.MODELS[name]
        assert await asyncio.to_thread(Talk(team("lead", agent("one"))).say, "Hi") == "Hello."
        with isolated():
            await asyncio.to_thread(connecting.diagnose, default_model())
    assert [(KEY in sent, models.KEY in sent) for sent in server.headers] == [(True, False)] * 3
    assert of_environment.requests == []


def test_a_models_address_may_be_its_endpoint_and_a_wrong_one_is_named(connect, provider, feed):
    assert "Check the address" in connect("model", "local", "m", "--url", feed, status=1)
    provider.script(trial=["OK"])
    connect("model", "--url", f"{provider.url}/chat/completions/", secret=KEY)
    assert store.saved()["model"].secrets["url"] == provider.url


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": STUDIO, "Sec-Fetch-Site": "cross-site"}, 403),
        ({"Origin": "http://127.0.0.1:3000"}, 403),
        ({"Origin": "http://127.0.0.1"}, 200),
        ({"Origin": "https://proxy.example", "Sec-Fetch-Site": "same-origin"}, 200),
    ],
)
async def test_only_the_servers_own_page_may_use_the_routes(page, feed, headers, status):
    added = await page.post("settings/subscription", json={"url": f"{feed}/good.ics"}, headers=headers)
    assert added.status_code == (await page.get("settings", headers=headers)).status_code == status
    assert len(names()) == (status == 200)


@pytest.mark.parametrize(
    ("route", "form", "advice"),
    [
        ("subscription", {"url": "nonsense"}, "请检查订阅地址"),
        ("mail", {"address": USER, "password": "密码", "imap": "IMAP"}, "半角"),
        ("mail", {"address": USER, "password": PASSWORD, "imap": "FEED"}, "应写成 imaps://"),
        ("calendar", {"url": "FEED"}, "读取日历时"),
    ],
)
async def test_a_failed_trial_is_told_in_chinese(page, servers, feed, route, form, advice):
    form = {name: {"IMAP": servers[1], "FEED": feed}.get(value, value) for name, value in form.items()}
    assert advice in (await page.post(f"settings/{route}?language=zh", json=form)).json()["detail"]
