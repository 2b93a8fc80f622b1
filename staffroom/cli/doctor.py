"""`staffroom doctor`: tries every service at once, and sends and changes nothing."""

import asyncio
import tempfile
from argparse import Namespace
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from langchain_core.messages import HumanMessage

from staffroom import disk, settings
from staffroom.bridge import wait
from staffroom.engine.approval import ledger
from staffroom.errors import ServiceError, StaffroomError
from staffroom.mcp import diagnosis
from staffroom.models.call import Guarded, explained
from staffroom.models.clients import client, default_model
from staffroom.server import storage
from staffroom.services import calendar, mail, places, search, weather
from staffroom.services.dates import Day

QUESTION = "Reply with the word OK."
_ROOM_FOR_A_TURN = 1024 * 1024


def run(options: Namespace) -> int:
    checks = {
        "model": _model,
        "search": _search,
        "weather": _weather,
        "calendar": calendar.diagnose,
        "mail": mail.diagnose,
        "storage": _storage,
        "time zone": lambda: str(settings.zone()),
        **diagnosis.checks(),
    }
    failed = False
    with ThreadPoolExecutor(len(checks)) as pool:
        for name, (passed, finding) in zip(checks, pool.map(_attempt, checks.values()), strict=True):
            # A finding can quote a server, whose words must not steer the terminal.
            line = "".join(character if character.isprintable() else " " for character in finding)
            print(f"{'ok' if passed else 'FAIL':<5} {name:<10} {line}", flush=True)
            failed = failed or not passed
    return int(failed)


def _attempt(check: Callable[[], str]) -> tuple[bool, str]:
    try:
        with disk.faults_named():
            return True, check()
    except StaffroomError as error:
        return False, str(error)
    except OSError as error:
        return False, f"{error}. Check STAFFROOM_HOME."


def _model() -> str:
    model = default_model()
    try:
        Guarded(wait(client(model))).invoke([HumanMessage(QUESTION)])
    except Exception as error:
        raise ServiceError(explained(error, model)) from None
    return f"{model} answers."


def _search() -> str:
    [found] = search.search(["LangGraph"])
    if isinstance(found, StaffroomError):
        raise found
    return f"Tavily answers, {'with your key' if settings.text('TAVILY_API_KEY') else 'with no key (rate-limited)'}."


def _weather() -> str:
    place, _ = places.find("London")
    weather.look_up(place, Day(), 1, hourly=False, fahrenheit=False)
    return "Open-Meteo finds a place and its forecast."


def _storage() -> str:
    asyncio.run(storage.check())
    # Files that exist still open on a full disk.
    with tempfile.TemporaryFile(dir=settings.folder("")) as probe:
        probe.write(bytes(_ROOM_FOR_A_TURN))
    ledger.state_of("")
    return f"Threads, memory and the record of actions can be opened and written, in {settings.folder('')}."
