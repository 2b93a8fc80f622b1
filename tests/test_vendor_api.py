"""The client for Google's and Microsoft's APIs."""

from types import SimpleNamespace

import pytest

from staffroom.accounts import Account
from staffroom.errors import OutcomeUnknown, ServiceError
from staffroom.services import vendor_api
from staffroom.services.vendor_api import Refused, VendorApi
from tests.servers.loopback import http

LIMITED = {"error": {"code": 403, "errors": [{"reason": "rateLimitExceeded"}]}}


@pytest.fixture
def vendor(monkeypatch):
    """Its `replies` are given in turn. None hangs up."""
    state = SimpleNamespace(replies=[], asked=[], waits=[])

    def answer(request):
        state.asked.append((request.path, request.headers["Authorization"]))
        if reply := state.replies.pop(0):
            request.reply(*reply)

    monkeypatch.setattr(vendor_api, "time", SimpleNamespace(sleep=state.waits.append))
    sign_in = SimpleNamespace(token=lambda refused=False: "s3cret-new" if refused else "s3cret-old")
    with http(answer) as state.url:
        state.api = VendorApi(Account("work", "google", sign_in=sign_in, api_url=f"{state.url}/v3"))
        yield state


def test_a_refused_token_is_renewed_once(vendor):
    vendor.replies = [(401, {}), (200, {"a": 1}), (401, {}), (401, {})]
    assert vendor.api.json("GET", "x") == {"a": 1}
    assert vendor.asked == [("/v3/x", "Bearer s3cret-old"), ("/v3/x", "Bearer s3cret-new")]
    with pytest.raises(ServiceError, match=r"work.*staffroom connect"):
        vendor.api.json("GET", "x")


def test_rate_limits_are_waited_out_but_not_for_long(vendor):
    vendor.replies = [(429, {}, {"Retry-After": 3}), (403, LIMITED), (503, {}, {"Retry-After": 5}), (204, b"")]
    assert vendor.api.json("POST", "x") == {} and vendor.waits == [3, 1, 5]
    vendor.replies = [(429, {}, {"Retry-After": 600})]
    with pytest.raises(Refused, match="Try again later"):
        vendor.api.json("POST", "x")
    assert vendor.waits == [3, 1, 5]


@pytest.mark.parametrize("reply", [None, (500, {}), (503, {}), (504, b"<html>"), (200, b"<html>")])
def test_a_write_with_no_clear_reply_is_not_sent_again(vendor, reply):
    vendor.replies = [reply]
    with pytest.raises(OutcomeUnknown):
        vendor.api.json("POST", "x")
    assert len(vendor.asked) == 1
    vendor.replies = [reply] * 4
    with pytest.raises(ServiceError):
        vendor.api.json("POST", "x", only_reads=True)


def test_pages_are_followed_but_never_to_another_host(vendor):
    reached = []
    with http(reached.append) as elsewhere:
        links = [{"@odata.nextLink": f"{url}/v3/x?$skip=2"} for url in (vendor.url, elsewhere)]
        vendor.replies = [(200, page) for page in [{"nextPageToken": "p"}, *links]]
        with pytest.raises(ServiceError, match="not followed"):
            list(vendor.api.pages("x", {"a": 1}))
    assert [path for path, _ in vendor.asked] == ["/v3/x?a=1", "/v3/x?a=1&pageToken=p", "/v3/x?$skip=2"]
    assert not reached


def test_an_error_gives_the_reason_and_never_the_token(vendor):
    vendor.replies = [(400, {"error": {"code": "BadToken", "message": "s3cret-old is odd"}})]
    with pytest.raises(Refused, match="400 BadToken") as refusal:
        vendor.api.json("GET", "x")
    assert "s3cret" not in str(refusal.value) and refusal.value.status == 400
