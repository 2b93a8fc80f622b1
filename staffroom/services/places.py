"""Turns the name of a place, in English or Chinese, into the place most likely meant."""

import re
import unicodedata
from functools import cache, lru_cache
from zoneinfo import ZoneInfo

from pydantic import BaseModel

from staffroom.errors import BadInput
from staffroom.services import open_meteo

_COUNTRIES = {"usa": "us", "america": "us", "uk": "gb", "britain": "gb", "uae": "ae"}
_TOWN = 5000
_POSTCODE = re.compile(r"(?<=[^\d])[ ,]\d{4,6}(?:-\d{4})?(?= *(?:,|$))")


class Place(BaseModel, defer_build=True):
    name: str
    latitude: float
    longitude: float
    timezone: ZoneInfo | None = None
    population: int = 0
    admin1: str = ""
    admin2: str = ""
    country: str = ""
    country_code: str = ""

    @property
    def label(self) -> str:
        parts = {_key(part): part for part in (self.name, self.admin1, self.country) if part}
        return ", ".join(parts.values())

    def lies_in(self, region: str) -> bool:
        known = {_key(part) for part in (self.admin1, self.admin2, self.country, self.country_code)}
        return bool({_key(region), _COUNTRIES.get(_key(region))} & known) or self.is_in_state(region)

    def is_in_state(self, abbreviation: str) -> bool:
        """By its code, as in "IL" or "NSW", or by its first letters, as in "Calif."."""
        short, state = _key(abbreviation), _key(self.admin1)
        if abbreviation.endswith(".") and len(short) > 2 and state.startswith(short):
            return True
        return len(short) <= 3 and short.isascii() and (state, short) in _state_codes(self.country_code)


class _Matches(BaseModel, defer_build=True):
    results: list[Place] = []


def find(wanted: str) -> tuple[Place, list[Place]]:
    """The likeliest place for "Name" or "Name, Region", and any others that are nearly as likely."""
    name, regions, matches = _read(wanted)

    def weight(place: Place) -> int:
        # The service also matches by prefix and by old names: Bath must beat Bathinda, but Mumbai a village of Bombay.
        return (place.population + 1) * (10 if _key(place.name) == _key(name) else 1)

    ranked = sorted(matches, key=weight, reverse=True)
    fitting = [place for place in ranked if all(map(place.lies_in, regions))]
    if not fitting:
        choices = "; ".join(dict.fromkeys(place.label for place in ranked[:8]))
        raise BadInput(f"No {name} was found in {', '.join(regions)}. Found: {choices}.")

    def in_named_state(place: Place) -> bool:
        return any(map(place.is_in_state, regions))

    # "Salem, IN" is more likely Indiana's town than India's city. The other reading is named whatever its size.
    towns = (place for place in fitting if place.population >= _TOWN and _key(place.name) == _key(name))
    best = next(filter(in_named_state, towns), fitting[0])
    rivals = [
        place
        for place in fitting
        if _key(place.name) == _key(best.name)
        and (weight(place) * 4 > weight(best) or in_named_state(place) != in_named_state(best))
        and abs(place.latitude - best.latitude) + abs(place.longitude - best.longitude) > 1
    ]
    return best, rivals[:3]


def _read(wanted: str) -> tuple[str, list[str], tuple[Place, ...]]:
    """The name, its regions, and the places of that name. A region may be written with no comma, as in Paris Texas."""
    url = open_meteo.address("search")
    parts = (part.strip() for part in re.split("[,，()（）]", _POSTCODE.sub("", wanted)))
    name, *regions = [part for part in parts if part] or [wanted]
    if matches := _search(url, name):
        return name, regions, matches
    for shorter, region in _splits(name):
        matches = _search(url, shorter)
        if any(place.lies_in(region) for place in matches) or (matches and re.fullmatch("[A-Z]{2,3}", region)):
            return shorter, [region, *regions], matches
    raise BadInput(f'No place called {name!r} was found. Try "City, Region", its English name, or a city nearby.')


def _splits(name: str) -> list[tuple[str, str]]:
    """Ways to read it as a name and a region. Chinese puts the region first."""
    if chinese := re.fullmatch("(中国|.{2,3}省)(.{2,})", name):
        return [(chinese[2], chinese[1])]
    words = name.split()
    return [(" ".join(words[:-size]), " ".join(words[-size:])) for size in (1, 2, 3) if size < len(words)]


@lru_cache(maxsize=512)
def _search(url: str, name: str) -> tuple[Place, ...]:
    chinese = bool(re.search("[\u4e00-\u9fff]", name))
    # Two characters match only exactly, and a city may be listed with or without 市.
    names = [name, name[:-1] if name.endswith("市") else f"{name}市"] if chinese else [name]
    queries = [{"name": each, "count": 100, "language": "zh" if chinese else "en"} for each in names]
    replies = open_meteo.get(url, _Matches, *queries)
    found = {(place.latitude, place.longitude): place for reply in replies for place in reply.results if place.timezone}
    return tuple(found.values())


@cache
def _state_codes(country: str) -> frozenset[tuple[str, str]]:
    """The holiday library knows the names and codes of most countries' states."""
    import holidays

    aliases = getattr(getattr(holidays, country, None), "subdivisions_aliases", {})
    return frozenset((_key(name), _key(code)) for name, code in aliases.items())


def _key(name: str) -> str:
    letters = "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name.casefold())))
    return re.sub("(?<=..)[市省州]$", "", letters)
