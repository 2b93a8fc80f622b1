"""A real IMAP server (pymap), behind a relay that records what passes and can add a provider's habits."""

import re
import socket
import socketserver
import sys
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from imapclient import IMAPClient

from tests.servers.loopback import free_port, process

USER, PASSWORD = "me@example.com", "imap-s3cret"


@contextmanager
def imap_server(log):
    """Yields the port."""
    port = free_port()
    # pymap keeps no reference to a connection's task, so the garbage collector can end one in mid-session.
    pymap = "import gc; gc.disable(); from pymap.main import main; main()"
    command = [sys.executable, "-c", pymap, "--host", "127.0.0.1", "--port", str(port), "--no-tls"]
    for service in ("admin", "managesieve", "swim"):
        command += ["--no-service", service]
    with process([*command, "dict", "--demo-user", USER, "--demo-password", PASSWORD], port, log):
        yield port


@contextmanager
def other_client(port, user=USER):
    """The user's own mail program."""
    with IMAPClient("127.0.0.1", port, ssl=False, timeout=60) as client:
        client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client.login(user, PASSWORD)
        yield client


def empty(port, user=USER):
    with other_client(port, user) as client:
        for flags, _, name in sorted(client.list_folders(), key=lambda folder: folder[2], reverse=True):
            if name != "INBOX" and b"\\Noselect" not in flags:
                client.delete_folder(name)
        client.select_folder("INBOX")
        if uids := client.search():
            client.delete_messages(uids)
            client.expunge()


@dataclass
class Relay:
    url: str = ""
    commands: list = field(default_factory=list)
    """Each command's first line, without its tag."""
    downloaded: int = 0
    hang_up_on: str = ""
    """A command at which the connection is closed."""
    refuse: object = None
    """`refuse(command, earlier_commands_of_this_connection)`: true to answer NO in the server's place."""
    rewrites: list = field(default_factory=list)
    """Pairs of a pattern and its replacement, for the server's lines."""
    clients: list = field(default_factory=list)

    def drop(self):
        """Cuts every connection, without a word."""
        for client in self.clients:
            with suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)

    def sent(self, pattern):
        return [command for command in self.commands if re.search(pattern, command)]


@contextmanager
def relay(port, *, tls=None, starttls=None):
    """`tls` or `starttls` is a server's SSL context."""
    state = Relay()

    def downstream(server, client):
        with suppress(OSError), server.makefile("rb") as lines:
            for line in lines:
                state.downloaded += len(line)
                for pattern, replacement in state.rewrites:
                    line = re.sub(pattern, replacement, line)
                client.sendall(line)
            client.shutdown(socket.SHUT_RDWR)

    def upstream(client, server):
        earlier = []
        with client.makefile("rb") as lines:
            for line in lines:
                if tagged := re.fullmatch(rb"([A-P]+\d+) (.*)\r\n", line):
                    command = tagged[2].decode()
                    state.commands.append(command)
                    if state.hang_up_on and command.startswith(state.hang_up_on):
                        return
                    if state.refuse and state.refuse(command, earlier):
                        client.sendall(tagged[1] + b" NO Refused\r\n")
                        continue
                    earlier.append(command)
                server.sendall(line)

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)) as server:
                for end in (self.request, server):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                if starttls:
                    server.recv(4096)
                    _offer_starttls(self.request, state)
                context = tls or starttls
                with context.wrap_socket(self.request, server_side=True) if context else self.request as client:
                    state.clients.append(client)
                    threading.Thread(target=downstream, args=(server, client), daemon=True).start()
                    upstream(client, server)
                server.shutdown(socket.SHUT_RDWR)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as listener:
        listener.daemon_threads = True
        state.url = f"{'imaps' if tls else 'imap'}://127.0.0.1:{listener.server_address[1]}"
        threading.Thread(target=listener.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield state
        finally:
            listener.shutdown()


def _offer_starttls(client, state):
    client.sendall(b"* OK Ready\r\n")
    with client.makefile("rb") as lines:
        for line in lines:
            tag, _, command = line.strip().partition(b" ")
            state.commands.append(command.decode())
            if command == b"CAPABILITY":
                client.sendall(b"* CAPABILITY IMAP4rev1 STARTTLS LOGINDISABLED\r\n")
            client.sendall(tag + b" OK Go on\r\n")
            if command == b"STARTTLS":
                return
