"""Runs a stdio server and ends it when Staffroom has gone, even if Staffroom was killed and could not say so.

It is run as a script, at the head of the server's own process group: tether.py STAFFROOM_PID COMMAND [ARGUMENT...]
"""

import os
import signal
import subprocess
import sys
from contextlib import suppress

_SECONDS = 1


def _has_ended(server: subprocess.Popen[bytes]) -> bool:
    with suppress(subprocess.TimeoutExpired):
        server.wait(_SECONDS)
    return server.returncode is not None


def main(parent: int, command: list[str]) -> int | str:
    # The signal goes to the whole group, and the server is still to be waited for.
    signal.signal(signal.SIGTERM, lambda *_: None)
    try:
        server = subprocess.Popen(command)
    except OSError as error:
        return f"{command[0]}: {error.strerror}"
    while os.getppid() == parent:
        if _has_ended(server):
            return server.returncode
    for ending in (signal.SIGTERM, signal.SIGKILL):
        _has_ended(server)
        os.killpg(os.getpid(), ending)
    return 1


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), sys.argv[2:]))
