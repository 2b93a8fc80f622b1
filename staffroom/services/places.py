"""Turns the name of a place, in English or Chinese, into the place most likely meant."""

import re
import unicodedata
from functools import lru_cache
from zoneinfo import ZoneInfo

from pydantic import BaseModel

from staffroom.errors import BadInput
from staffroom.services import open_meteo

_COUNTRIES = {"usa": "us", "america": "us", "uk": "gb", "britain": "gb", "uae": "ae"}


class Place(BaseModel):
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
        return bool({_key(region), _COUNTRIES.get(_key(region))} & known)


class _Matches(BaseModel):
    results: list[Place] = []


def find(wanted: str) -> tuple[Place, list[Place]]:
    """The likeliest place for "Name" or "Name, Region", and any others that are nearly as likely."""
    name, *regions = [part.strip() for part in re.split("[,，]", wanted) if part.strip()] or [wanted]
    matches = _search(open_meteo.address("search"), name)
    if not matches:
        raise BadInput(f'No place called {name!r} was found. Try "City, Region", its English name, or a city nearby.')

    def weight(place: Place) -> int:
        # The service also matches by prefix and by old names: Bath must beat Bathinda, but Mumbai a village of Bombay.
        return (place.population + 1) * (10 if _key(place.name) == _key(name) else 1)

    ranked = sorted(matches, key=weight, reverse=True)
    fitting = [place for place in ranked if all(map(place.lies_in, regions))]
    if not fitting:
        choices = "; ".join(dict.fromkeys(place.label for place in ranked[:8]))
        raise BadInput(f"No {name} was found in {', '.join(regions)}. Write the region in full. Found: {choices}.")
    best, *others = fitting
    rivals = [
        place
        for place in others
        if _key(place.name) == _key(best.name)
        and weight(place) * 4 > weight(best)
        and abs(place.latitude - best.latitude) + abs(place.longitude - best.longitude) > 1
    ]
    return best, rivals[:3]


@lru_cache(maxsize=512)
def _search(url: str, name: str) -> tuple[Place, ...]:
    chinese = bool(re.search("[\u4e00-\u9fff]", name))
    # Two characters match only exactly, and a city may be listed with or without 市.
    names = [name, name[:-1] if name.endswith("市") else f"{name}市"] if chinese else [name]
    queries = [{"name": each, "count": 100, "language": "zh" if chinese else "en"} for each in names]
    replies = open_meteo.get(url, _Matches, *queries)
    found = {(place.latitude, place.longitude): place for reply in replies for place in reply.results if place.timezone}
    return tuple(found.values())


def _key(name: str) -> str:
    letters = "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name.casefold())))
    return re.sub("(?<=..)[市省州]$", "", letters)
