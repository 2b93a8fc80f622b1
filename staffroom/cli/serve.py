"""`staffroom serve`. The server runs in this very process, so killing the command leaves nothing behind."""

import asyncio
import contextlib
import json
import logging
import os
import signal
import socket
import sys
import threading
import time
import webbrowser
from argparse import Namespace
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from filelock import FileLock, Timeout

from staffroom import settings
from staffroom.cli.project import anchored, root
from staffroom.errors import BadInput, ServiceError
from staffroom.server import storage
from staffroom.server.access import STUDIO

LOOPBACK = "127.0.0.1"
JOBS = 32


def run(options: Namespace) -> int:
    if options.host not in (LOOPBACK, "localhost") and not settings.text("STAFFROOM_TOKEN"):
        raise BadInput("Set STAFFROOM_TOKEN before serving other machines.")
    return (serve_on_aegra if options.aegra else serve)(root(), options.port, not options.no_browser, options.host)


def serve(project: Path, port: int, browser: bool, host: str = LOOPBACK) -> int:
    """Runs `langgraph dev` until it is stopped. Call it on the main thread."""
    _check_port(host, port)
    # Here a fault is one line; inside the server it would be a page of traceback.
    asyncio.run(storage.check())
    project, own = project.resolve(), settings.folder("server")
    # The working folder may change, and relative paths must keep their meaning.
    os.environ["STAFFROOM_HOME"] = str(own.parent)
    if authority := settings.text("STAFFROOM_MAIL_CA_FILE"):
        os.environ["STAFFROOM_MAIL_CA_FILE"] = os.path.abspath(authority)
    for name, value in {"LANGGRAPH_CLI_NO_ANALYTICS": "1", "LANGGRAPH_NO_VERSION_CHECK": "true"}.items():
        os.environ.setdefault(name, value)
    from langgraph_cli.cli import cli

    # The dev server writes into its working folder, which must not be the installed package.
    with _alone(own), contextlib.chdir(project if project == Path.cwd() else own):
        configuration = _prepare(project, "dev.json")
        threading.Thread(target=_announce, args=(host, port, browser), daemon=True).start()
        flags = ["--host", host, "--port", str(port), "--n-jobs-per-worker", str(JOBS), "--config", configuration]
        # Not LOG_LEVEL: at DEBUG the web server logs a WebSocket's headers, token and all.
        quiet = ["--no-browser", "--no-reload", "--server-log-level", "ERROR"]
        cli.main(["dev", *quiet, *flags], "langgraph", standalone_mode=False)
    return 0


def serve_on_aegra(project: Path, port: int, browser: bool, host: str = LOOPBACK) -> int:
    if not find_spec("aegra_api"):
        raise ServiceError("Aegra is not installed. Install Staffroom's `aegra` extra.")
    if missing := [name for name in ("DATABASE_URL", "REDIS_URL") if not settings.text(name)]:
        raise ServiceError(f"Set {' and '.join(missing)}: Aegra's processes share PostgreSQL and Redis.")
    _check_port(host, port)
    import uvicorn

    os.environ.update(AEGRA_CONFIG=_prepare(project.resolve(), f"aegra-{port}.json"), REDIS_BROKER_ENABLED="true")
    threading.Thread(target=_announce, args=(host, port, browser), daemon=True).start()
    uvicorn.run("aegra_api.main:app", host=host, port=port, log_level="warning")
    return 0


def _prepare(project: Path, name: str) -> str:
    """Readies this process to serve the project, and returns the path of the configuration."""
    sys.path.insert(0, str(project))
    logging.basicConfig(level=os.environ.setdefault("LOG_LEVEL", "ERROR").upper())
    # Stopping by signal then unwinds like Ctrl-C, so that callers can clean up.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    path = settings.folder("server") / name
    path.touch(mode=0o600)
    path.write_text(json.dumps(anchored(project)))
    return str(path)


def _check_port(host: str, port: int) -> None:
    if not 0 < port < 65536:
        raise BadInput("A port is a number from 1 to 65535.")
    try:
        socket.create_server((host, port)).close()
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown address"
        raise ServiceError(f"Cannot listen on {host}, port {port}: {reason}. Choose another with --port.") from None


@contextlib.contextmanager
def _alone(folder: Path) -> Iterator[None]:
    try:
        held = FileLock(folder / "serve.lock", mode=0o600).acquire(blocking=False)
    except Timeout:
        raise ServiceError(f"Another server uses {folder.parent}. Stop it, or set another STAFFROOM_HOME.") from None
    with held:
        yield


def _announce(host: str, port: int, browser: bool) -> None:
    host = LOOPBACK if host == "0.0.0.0" else host
    while True:
        with contextlib.suppress(OSError), socket.create_connection((host, port), timeout=1):
            break
        time.sleep(0.1)
    url = f"http://{host}:{port}"
    print(f"Page    {url}/app\nStudio  {STUDIO}/studio/?baseUrl={url}\nAPI     {url}", flush=True)
    if browser:
        webbrowser.open(f"{url}/app")
