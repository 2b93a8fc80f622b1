"""iCalendar text as nested lines.

Lines are kept as they came and read only when asked for, so that a broken event hides no other and an edit
leaves every line that it does not touch as it was. icalendar's own tree does neither.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from hashlib import sha256

import webencodings
from icalendar import Parameters
from icalendar.parser import Contentline, unescape_backslash

from staffroom.patterns import deferred

MAX_BYTES = 50_000_000
TOO_LARGE = f"it is larger than {MAX_BYTES // 1_000_000} MB"

_PARTS = deferred(r'((?:"[^"]*"|[^:])*):(.*)', re.DOTALL)
# Exchange leaves the colon of a zone name such as (UTC+01:00) unquoted, so a time is found by its digits.
_TIME_PARTS = deferred(r'((?:DT|EXDATE|RDATE|RECURRENCE-ID)(?:"[^"]*"|[^"])*?):\s*(\d{4}-?\d\d-?\d\d.*)', re.I)
_PARAMETER = deferred(r';\s*([\w-]+)\s*=\s*((?:"[^"]*"|[^;])*)')
_NAME = deferred(r"[\w-]++(?=[:; \n])")
_BOUNDARY = deferred(r"\ufeff?(BEGIN|END)\s*:\s*([\w-]+)\s*$", re.I)
_TOP_LEVEL = ("VEVENT", "VTODO", "VJOURNAL", "VFREEBUSY", "VTIMEZONE")


@dataclass(frozen=True)
class Property:
    head: str
    """The name with its parameters."""
    value: str

    @classmethod
    def read(cls, line: str) -> Property:
        # A fold may fall inside a character, whose halves meet again here.
        line = _bytes(re.sub(r"\n+[ \t]", "", line)).decode(errors="replace")
        parts = _TIME_PARTS.match(line) or _PARTS.match(line)
        return cls(parts[1], parts[2].strip()) if parts else cls(line, "")

    @classmethod
    def of_text(cls, name: str, text: str) -> Property:
        # icalendar's own escaping would turn the \N of C:\New into a line break.
        return cls(name, re.sub(r"\r\n?|\n", r"\\n", re.sub(r"[\\;,]", r"\\\g<0>", text)))

    @property
    def text(self) -> str:
        return unescape_backslash(self.value)

    def parameter(self, name: str) -> str:
        return next((value.strip('" ') for key, value in _PARAMETER.findall(self.head) if key.upper() == name), "")

    def having(self, name: str, value: str) -> Property:
        """With one parameter set, or removed if `value` is empty."""
        head = _PARAMETER.sub(lambda found: "" if found[1].upper() == name else found[0], self.head)
        return Property(f"{head};{Parameters({name: value}).to_ical().decode()}" if value else head, self.value)

    def line(self) -> str:
        return Contentline(f"{self.head}:{self.value}").to_ical().decode().replace("\r\n", "\n")


@dataclass(eq=False)
class Component:
    name: str
    lines: list[str] = field(default_factory=list)
    children: list[Component] = field(default_factory=list)
    complete: bool = True

    def all(self, name: str) -> list[Property]:
        return [Property.read(line) for line in self._named(name)]

    def first(self, name: str) -> Property | None:
        return Property.read(lines[0]) if (lines := self._named(name)) else None

    def _named(self, name: str) -> list[str]:
        return _by_name(tuple(self.lines)).get(name, [])

    def text(self, name: str) -> str:
        return found.text if (found := self.first(name)) else ""

    def add(self, *properties: Property) -> Component:
        self.lines += [each.line() for each in properties]
        return self

    def put(self, name: str, properties: Iterable[Property]) -> None:
        self.lines = self.without(name).add(*properties).lines

    def set(self, name: str, text: str) -> None:
        self.put(name, [Property.of_text(name, text)] if text else [])

    def without(self, *names: str) -> Component:
        kept = [line for line in self.lines if _name(line) not in names]
        return Component(self.name, kept, list(self.children), self.complete)

    def only(self, *names: str) -> Component:
        return Component(self.name, [line for line in self.lines if _name(line) in names])

    def render(self) -> bytes:
        begin = [f"BEGIN:{self.name}"] if self.name else []
        end = f"END:{self.name}\r\n" if self.name and self.complete else ""
        own = "".join(f"{line}\n" for line in begin + self.lines).replace("\n", "\r\n")
        return b"".join([_bytes(own), *(child.render() for child in self.children), _bytes(end)])


def parse(data: bytes) -> Component:
    """A nameless component that holds the file's calendars. Raises ValueError if there is none."""
    if len(data) > MAX_BYTES:
        raise ValueError(TOO_LARGE)
    text, _ = webencodings.decode(data, "utf-8", errors="surrogateescape")
    stack = [root := Component("")]
    for line in re.split(r"\n(?![ \t\n])", re.sub(r"\r+\n?", "\n", text).strip()):
        boundary = _BOUNDARY.match(line)
        if not boundary:
            stack[-1].lines.append(line.rstrip("\n"))
            continue
        name, opened = boundary[2].upper(), [each.name for each in stack]
        if boundary[1].upper() == "BEGIN":
            # A missing END must not swallow the events that follow.
            if name == "VCALENDAR" or name in _TOP_LEVEL:
                del stack[2 if name in _TOP_LEVEL and "VCALENDAR" in opened else 1 :]
            if len(stack) > 20:
                raise ValueError("its components are nested too deeply")
            stack[-1].children.append(child := Component(name, complete=False))
            stack.append(child)
        elif closed := [at for at, each in enumerate(opened) if at and name.startswith(each)]:
            stack[closed[-1]].complete = True
            del stack[closed[-1] :]
    if not any(child.name in ("VCALENDAR", "VEVENT") for child in root.children):
        raise ValueError("it is not iCalendar text")
    return root


def new_calendar(children: Iterable[Component]) -> Component:
    return Component("VCALENDAR", ["VERSION:2.0", "PRODID:-//Staffroom//Calendar//EN"], list(children))


def digest(data: str | bytes) -> str:
    return sha256(_bytes(data) if isinstance(data, str) else data).hexdigest()[:32]


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _name(line: str) -> str:
    return found[0].upper() if (found := _NAME.match(line)) else ""


@lru_cache(8)
def _by_name(lines: tuple[str, ...]) -> dict[str, list[str]]:
    """An event is asked for some thirty names in a row."""
    found: dict[str, list[str]] = {}
    for line in lines:
        found.setdefault(_name(line), []).append(line)
    return found
