"""A loopback stand-in for the parts of Microsoft Graph that Outlook's mail and calendar use."""

from contextlib import contextmanager

from tests.servers.api import Api
from tests.servers.graph import sdk
from tests.servers.graph.calendar import Calendars
from tests.servers.graph.mail import Mailbox
from tests.servers.loopback import http


class Graph(Api):
    kind = "microsoft"

    def __init__(self, user):
        super().__init__(user)
        self.mail, self.calendars = Mailbox(user), Calendars(user)

    def error(self, status, code):
        return {"code": code, "message": "It failed."}

    def routes(self):
        return [*self.mail.routes(), *self.calendars.routes()]


@contextmanager
def graph_server(user):
    graph = Graph(user)
    with http(graph.answer) as url:
        graph.url = f"{url}/v1.0"
        yield graph
    for exchange in graph.exchanges if sdk.INSTALLED else ():
        sdk.check(*exchange)
