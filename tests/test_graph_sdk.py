"""Where msgraph-sdk is installed, the stand-in for Graph checks every exchange of every test against it."""

import pytest

from staffroom.accounts import Account
from staffroom.services.microsoft import Graph
from tests.servers.api import Request
from tests.servers.graph import graph_server, sdk

pytestmark = pytest.mark.skipif(not sdk.INSTALLED, reason="needs msgraph-sdk: see docs/outlook.md")
EVENT = "calendars/1/events/2"


def test_the_stand_in_has_what_it_serves_checked():
    with pytest.raises(AssertionError, match="has no colour"), graph_server("me@example.org") as graph:
        graph.calendars.add_calendar("Home", colour="red")
        Graph(Account("work", **graph.account)).every("me/calendars", {})


@pytest.mark.parametrize(
    ("method", "path", "query", "body", "reply", "words"),
    [
        ("POST", f"{EVENT}/refuse", {}, {}, b"", "no path"),
        ("PATCH", f"{EVENT}/cancel", {}, {}, b"", "takes no PATCH"),
        ("GET", EVENT, {"$top": "1"}, b"", {}, "no option"),
        ("GET", EVENT, {"$select": "title"}, b"", {}, "no field"),
        ("PATCH", EVENT, {}, {"showAs": "away"}, {}, "no FreeBusyStatus"),
        ("PATCH", EVENT, {}, {"attendees": [{"email": "a@example.org"}]}, {}, "has no email"),
        ("GET", EVENT, {}, b"", {"isAllDay": "false"}, "no bool"),
    ],
)
def test_what_the_sdk_does_not_have_is_found(method, path, query, body, reply, words):
    with pytest.raises(AssertionError, match=words):
        sdk.check(Request(method, path, query, {}, body, ""), 200, reply)
