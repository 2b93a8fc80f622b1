"""What real IMAP and SMTP servers do."""

import logging
import ssl
import subprocess
import sys

import pytest
import trustme

from staffroom.accounts.providers import GMAIL
from staffroom.errors import PartlyDone, ServiceError
from staffroom.services.mail import account, diagnose, servers
from staffroom.services.mail.imap import Imap
from tests.mail.accounts import finish_indexing, id_of, subjects
from tests.mail.samples import DANA, mail
from tests.servers.imap import PASSWORD, other_client, relay
from tests.servers.smtp import smtp_server
from tools.mail import file_email, search_email
from tools.mail_writing import draft_email, send_email

NOTE = {"to": DANA, "subject": "Moved", "body": "Three o'clock."}


async def send():
    return send_email.act((await send_email.run(NOTE)).proposal)


@pytest.fixture
def certified(tmp_path, monkeypatch):
    """Makes a server's context for a host name, from an authority that the settings trust."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("STAFFROOM_MAIL_CA_FILE", str(tmp_path / "ca.pem"))

    def context(host):
        made = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert(host).configure_cert(made)
        return made

    return context


async def test_a_second_search_fetches_only_what_is_new(imap):
    imap.put(*(mail(f"Old {number}") for number in range(30)))
    await subjects()
    imap.relay.commands.clear()
    await subjects(query="old")
    assert imap.relay.sent("FETCH") == []

    imap.put(mail("New", day=2))
    imap.relay.downloaded = 0
    assert await subjects(limit=1) == ["New"]
    [download] = imap.relay.sent("BODY")
    assert download.split()[2].isdigit()
    assert imap.relay.downloaded < 2500


async def test_a_first_search_out_of_time_counts_what_it_missed_and_indexing_goes_on(imap, monkeypatch):
    monkeypatch.setenv("STAFFROOM_MAIL_SYNC_SECONDS", "0.000001")
    monkeypatch.setattr(Imap, "batch", 2)
    monkeypatch.setattr("staffroom.services.mail.imap._FLAGS_AT_ONCE", 3)
    imap.put(*(mail(f"Mail {day}", day=day) for day in range(1, 8)))

    first = await search_email.run({"limit": 2})
    assert [hit["subject"] for hit in first.data["emails"]] == ["Mail 7", "Mail 6"]
    assert first.data["not_searched_yet"] == 5
    assert "5 older mails" in first.notice

    finish_indexing()
    later = await search_email.run({})
    assert (len(later.data["emails"]), later.notice) == (7, "")


async def test_indexing_skips_the_bulk_of_attachments_but_no_text(imap, monkeypatch):
    monkeypatch.setattr("staffroom.services.mail.imap._PREVIEW_BYTES", 2000)
    imap.put(
        mail("Long", "word " * 1000 + "finale"), mail("Heavy", files=[("a.zip", "application/zip", bytes(50_000))])
    )
    assert await subjects(query="finale") == ["Long"]
    assert await subjects(query="a.zip") == ["Heavy"]
    assert imap.relay.downloaded < 20_000


async def test_one_mail_read_and_another_marked_unread_are_both_noticed(imap):
    imap.put(mail("One"))
    imap.put(mail("Two"), seen=True)
    imap.put(mail("Three"), seen=True)
    assert await subjects(unread=True) == ["One"]
    with other_client(imap.port) as client:
        client.select_folder("INBOX")
        one, two, _ = client.search()
        client.add_flags([one], [b"\\Seen"])
        client.remove_flags([two], [b"\\Seen"])
    assert await subjects(unread=True) == ["Two"]


async def test_a_renumbered_folder_is_read_again(imap):
    imap.put(mail("Before"), folder="Clients")
    assert await subjects() == ["Before"]
    with other_client(imap.port) as client:
        client.delete_folder("Clients")
    imap.put(mail("After"), folder="Clients")
    assert await subjects() == ["After"]


async def test_163_gets_id_before_a_folder_is_opened_and_server_search_is_never_asked(imap):
    imap.put(mail("会议"), mail("Other"))
    imap.relay.refuse = lambda command, earlier: (
        "SEARCH" in command
        or (command.startswith(("SELECT", "EXAMINE")) and not any(c.startswith("ID ") for c in earlier))
    )
    assert await subjects(query="会议") == await subjects(query="会议", unread=True) == ["会议"]


async def test_folders_go_by_special_use_flag_and_then_by_name(imap, smtp):
    for folder in ("Entwürfe", "Drafts", "已发送"):
        imap.put(folder=folder)
    imap.relay.rewrites = [(rb"LIST \((.*)\)(.*Entw&APw-rfe)", rb"LIST (\\Drafts \1)\2")]
    await draft_email.run(NOTE)
    await send()
    assert [len(imap.held(folder)) for folder in ("Entwürfe", "Drafts", "已发送", "Sent")] == [1, 0, 1, 0]


async def test_a_server_that_files_its_own_copy_gets_no_second(imap, smtp):
    smtp.on_receive = lambda raw: imap.put(raw, folder="Sent")
    await send()
    assert len(imap.held("Sent")) == 1


async def test_gmail_gets_no_copy_though_its_own_comes_late(imap, smtp, monkeypatch):
    monkeypatch.setattr(servers.Server, "provider", GMAIL)
    assert (await send()).startswith("Sent")
    assert imap.relay.sent("APPEND") == []


async def test_a_failed_sent_copy_is_still_sent(imap, smtp):
    imap.relay.refuse = lambda command, _: command.startswith("APPEND")
    with pytest.raises(PartlyDone, match=r"^Sent “Moved” to Dana Wu, but no copy is in Sent\.$"):
        await send()


async def test_without_move_or_uidplus_archiving_expunges_nothing(imap):
    imap.relay.rewrites = [(rb" (MOVE|UIDPLUS)\b", b"")]
    imap.put(mail("One"), mail("Two", day=2))
    file_email.act((await file_email.run({"ids": [await id_of("One")], "archive": True})).proposal)
    assert (await subjects(folder="inbox"), await subjects(folder="archive")) == (["Two"], ["One"])
    assert imap.relay.sent("EXPUNGE|MOVE|CLOSE") == []


async def test_a_mail_or_folder_that_the_server_withholds_is_named_and_tried_again(imap):
    imap.put(mail("Damaged"), mail("Fine", day=2))
    imap.put(mail("Shared", day=3), folder="Team")
    with other_client(imap.port) as client:
        client.select_folder("INBOX", readonly=True)
        damaged = client.search()[0]
    imap.relay.refuse = lambda command, _: "Team" in command or ("BODY" in command and f"FETCH {damaged}" in command)
    result = await search_email.run({})
    assert [hit["subject"] for hit in result.data["emails"]] == ["Fine"]
    assert f":{damaged}: it could not be fetched" in result.notice
    assert "folder Team" in result.notice
    imap.relay.refuse = None
    assert await subjects() == ["Shared", "Fine", "Damaged"]


async def test_a_failed_search_is_an_error_even_with_an_index(imap):
    imap.put(mail())
    await subjects()
    imap.relay.refuse = lambda command, _: "INBOX" in command
    with pytest.raises(ServiceError, match="inbox cannot be read"):
        await subjects()


@pytest.mark.parametrize("mode", ["tls", "starttls"])
@pytest.mark.parametrize("case", ["trusted", "wrong name", "unknown authority"])
def test_tls_is_verified_before_any_password_goes(imap_port, certified, monkeypatch, mode, case):
    options = {mode: certified("other.example" if case == "wrong name" else "127.0.0.1")}
    if case == "unknown authority":
        monkeypatch.delenv("STAFFROOM_MAIL_CA_FILE")
    with relay(imap_port, **options) as imap, smtp_server(password=PASSWORD, **options) as smtp:
        monkeypatch.setenv("STAFFROOM_IMAP_URL", imap.url)
        monkeypatch.setenv("STAFFROOM_SMTP_URL", smtp.url)
        monkeypatch.setenv("STAFFROOM_MAIL_PASSWORD", PASSWORD)
        if case == "trusted":
            assert diagnose().endswith("logged in.")
        else:
            with pytest.raises(ServiceError, match=r"(certificate verify failed.*){2}"):
                diagnose()
        assert len(imap.sent("LOGIN")) == len(smtp.logins) == (case == "trusted")
        assert smtp.received == []


def test_tls_is_verified_with_truststore_injected_as_langgraph_dev_does(imap_port, certified, monkeypatch):
    program = "import truststore; truststore.inject_into_ssl(); import staffroom.services.mail as m; m.diagnose()"
    with relay(imap_port, tls=certified("127.0.0.1")) as imap, smtp_server(starttls=certified("other.example")) as smtp:
        monkeypatch.setenv("STAFFROOM_IMAP_URL", imap.url)
        monkeypatch.setenv("STAFFROOM_SMTP_URL", smtp.url)
        monkeypatch.setenv("STAFFROOM_MAIL_PASSWORD", PASSWORD)
        verdict = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr.splitlines()[
            -1
        ]
    assert "in the inbox" in verdict
    assert "certificate verify failed" in verdict


def test_no_password_goes_in_clear_beyond_loopback(imap, monkeypatch):
    monkeypatch.setattr(servers.Server, "on_loopback", False)
    with smtp_server(password=PASSWORD) as smtp:
        monkeypatch.setenv("STAFFROOM_SMTP_URL", smtp.url)
        with pytest.raises(ServiceError, match=r"(offers no TLS.*){2}"):
            diagnose()
    assert imap.relay.sent("LOGIN") == smtp.logins == []


def test_a_refused_login_gives_hints_and_no_secret(imap, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG, "imapclient")
    with smtp_server(password=PASSWORD) as smtp:
        monkeypatch.setenv("STAFFROOM_MAIL_PASSWORD", "wr0ng-one")
        monkeypatch.setenv("STAFFROOM_SMTP_URL", smtp.url)
        with pytest.raises(
            ServiceError, match=r"(refused the log-in.*Gmail.*iCloud.*QQ.*163.*staffroom connect.*){2}"
        ) as caught:
            diagnose()
    assert "wr0ng" not in str(caught.value) + caplog.text


def test_a_server_that_hangs_up_on_the_password_is_not_blamed_on_its_address(imap, monkeypatch):
    imap.relay.hang_up_on = "LOGIN"
    with smtp_server(password=PASSWORD) as smtp:
        smtp.fault = "drop_on_login"
        monkeypatch.setenv("STAFFROOM_SMTP_URL", smtp.url)
        with pytest.raises(ServiceError) as caught:
            diagnose()
    # Only over SMTP is a provider known to answer a wrong password so.
    reading, _, sending = str(caught.value).partition("Try again later.")
    assert "broke off the log-in" in reading and "PASSWORD" not in reading
    assert "refused the log-in" in sending and "STAFFROOM_MAIL_PASSWORD" in sending
    assert "_URL" not in str(caught.value)


def test_credentials_may_be_in_the_url(monkeypatch):
    with smtp_server(password="p@ss/word") as smtp:
        monkeypatch.setenv("STAFFROOM_SMTP_URL", smtp.url.replace("//", "//dana:p%40ss%2Fword@"))
        assert diagnose().endswith("logged in.")
    assert smtp.logins == ["dana"]


@pytest.mark.parametrize(
    "url", ["imap.example.com", "https://example.com", "imaps://u:12/s3cret@example.com", "imaps://u:s3cret@"]
)
def test_a_malformed_url_is_named_but_not_repeated(monkeypatch, url):
    monkeypatch.setenv("STAFFROOM_IMAP_URL", url)
    with pytest.raises(ServiceError, match="STAFFROOM_IMAP_URL must look like") as caught:
        servers.server(account.first(), "imap")
    assert "s3cret" not in str(caught.value)


@pytest.mark.parametrize(
    ("host", "hint", "files_copy"),
    [
        ("smtp.gmail.com", "app password", True),
        ("smtp.qq.com", "授权码", False),
        ("smtp.office365.com", "staffroom connect", True),
    ],
)
def test_providers_are_known_by_host(monkeypatch, host, hint, files_copy):
    monkeypatch.setenv("STAFFROOM_SMTP_URL", f"smtps://{host}")
    server = servers.server(account.first(), "smtp")
    assert hint in str(server.refused_login("no"))
    assert (server.provider.files_sent_mail, server.on_loopback) == (files_copy, False)
