"""A TCP relay to a loopback server, which a test can cut and mend."""

import socket
import socketserver
import threading
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit


def _hang_up(*ends):
    for end in ends:
        with suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)


def _pour(source, sink):
    with suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
    _hang_up(source, sink)


class _Relay(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 64
    whole = True

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), None)
        self.port, self.callers = port, []
        self.url = f"http://127.0.0.1:{self.server_address[1]}"

    def finish_request(self, caller, _):
        self.callers.append(caller)
        if self.whole:
            with socket.create_connection(("127.0.0.1", self.port)) as server:
                threading.Thread(target=_pour, args=(server, caller), daemon=True).start()
                _pour(caller, server)

    def cut(self):
        self.whole = False
        _hang_up(*self.callers)

    def mend(self):
        self.whole = True


@contextmanager
def relay(url):
    with _Relay(urlsplit(url).port) as line:
        threading.Thread(target=line.serve_forever, args=(0.01,), daemon=True).start()
        yield line
        line.cut()
        line.shutdown()
