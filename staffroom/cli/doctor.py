"""`staffroom doctor`: tries every service at once, and sends and changes nothing."""

import asyncio
import tempfile
from argparse import Namespace
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from staffroom import disk, settings
from staffroom.accounts import Account, accounts
from staffroom.connect import model
from staffroom.connect.keeping import tried
from staffroom.engine.approval import ledger
from staffroom.errors import ServiceError, StaffroomError
from staffroom.mcp import diagnosis
from staffroom.models.clients import default_model
from staffroom.server import storage
from staffroom.services import calendar, mail, places, search, weather
from staffroom.services.calendar.source import has_server
from staffroom.services.dates import Day
from staffroom.services.mail.account import with_mail

Check = tuple[str, Callable[[], str]]
_ROOM_FOR_A_TURN = 1024 * 1024


def run(options: Namespace) -> int:
    checks: list[Check] = [
        ("model", lambda: model.diagnose(default_model())),
        ("search", _search),
        ("weather", _weather),
        *_account_checks(),
        ("storage", _storage),
        ("time zone", lambda: str(settings.zone())),
        *diagnosis.checks().items(),
    ]
    failed, (names, tries) = False, zip(*checks, strict=True)
    with ThreadPoolExecutor(len(checks)) as pool:
        for name, (passed, finding) in zip(names, pool.map(_attempt, tries), strict=True):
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


def _account_checks() -> list[Check]:
    """A line for each account's calendars, and one for its mail. With none, the local stores are tried."""
    try:
        listed = accounts().listed
    except ServiceError:
        return [("accounts", lambda: str(accounts().listed))]
    if all(each.from_settings for each in listed):
        return [("calendar", calendar.diagnose), ("mail", mail.diagnose)]
    calendars: list[Check] = [
        ("calendar", partial(_of, each, calendar.diagnose)) for each in listed if has_server(each) or each.ics_urls
    ]
    mailboxes: list[Check] = [("mail", partial(_of, each, mail.diagnose)) for each in with_mail()]
    return (calendars or [("calendar", calendar.diagnose)]) + mailboxes


def _of(account: Account, diagnose: Callable[[], str]) -> str:
    try:
        return f"{account.name}: {tried(account, diagnose)}"
    except ServiceError as error:
        raise ServiceError(f"{account.name}: {error}") from None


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
