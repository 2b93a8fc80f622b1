import socket
from types import SimpleNamespace

import pytest

from staffroom.errors import BadInput, OutcomeUnknown, ServiceError
from tests.mail.accounts import id_of
from tests.mail.samples import mail
from tests.servers.loopback import http
from tools.mail_lists import unsubscribe

ONE_CLICK = {"list_unsubscribe_post": "List-Unsubscribe=One-Click"}


@pytest.fixture
def site():
    state = SimpleNamespace(requests=[], status=200)

    def answer(request):
        body = request.rfile.read(int(request.headers.get("Content-Length", 0)))
        state.requests.append((request.command, request.path, body, request.headers["Cookie"]))
        request.reply(state.status, b"", {"Location": "/elsewhere", "Set-Cookie": "a=b"})

    with http(answer) as state.url:
        yield state


@pytest.fixture
def allowed(monkeypatch):
    monkeypatch.setenv("STAFFROOM_UNSUBSCRIBE_LOOPBACK", "1")


async def propose(maildir, header, **more):
    maildir.put(mail("News", list_unsubscribe=header, **more))
    return await unsubscribe.run({"id": await id_of("News")})


async def test_one_click_is_one_post_after_approval(maildir, site, allowed):
    proposal = (await propose(maildir, f"<mailto:stop@example.com>, <{site.url}/u?t=1>", **ONE_CLICK)).proposal
    assert f"\n{site.url}/u?t=1\n" in proposal.description
    assert site.requests == []
    assert unsubscribe.act(proposal).startswith("Asked Dana Wu")
    assert site.requests == [("POST", "/u?t=1", b"List-Unsubscribe=One-Click", None)]


@pytest.mark.parametrize(("status", "error"), [(307, OutcomeUnknown), (404, ServiceError), (500, OutcomeUnknown)])
async def test_a_redirect_or_a_refusal_is_no_success(maildir, site, allowed, status, error):
    site.status = status
    with pytest.raises(error, match=f"HTTP {status}"):
        unsubscribe.act((await propose(maildir, f"<{site.url}/u>", **ONE_CLICK)).proposal)
    assert len(site.requests) == 1


async def test_an_address_on_this_machine_is_not_proposed(maildir, site):
    with pytest.raises(BadInput, match="no safe way"):
        await propose(maildir, f"<{site.url.replace('http', 'https')}/u>", **ONE_CLICK)


async def test_a_name_that_leads_to_this_machine_gets_nothing(maildir, site, monkeypatch):
    look_up = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *rest, **more: look_up("127.0.0.1", *rest, **more))
    result = await propose(maildir, f"<{site.url.replace('http://127.0.0.1', 'https://news.example')}/u>", **ONE_CLICK)
    with pytest.raises(ServiceError, match="on this machine or a private network"):
        unsubscribe.act(result.proposal)


async def test_a_page_without_one_click_is_left_to_the_user(maildir, site, allowed):
    result = await propose(maildir, f"<{site.url}/form>")
    assert (result.proposal, result.data["page"], site.requests) == (None, f"{site.url}/form", [])


async def test_a_mailto_goes_to_one_address_as_shown(maildir, smtp):
    header = "<mailto:stop+7@example.com?subject=Stop%0ABcc:x&cc=boss@example.com>"
    proposal = (await propose(maildir, header)).proposal
    assert "To: stop+7@example.com\nSubject: Stop Bcc:x\n" in proposal.description
    assert smtp.received == []
    unsubscribe.act(proposal)
    assert (smtp.envelopes[0].rcpt_tos, smtp.received[0]["Subject"]) == (["stop+7@example.com"], "Stop Bcc:x")
