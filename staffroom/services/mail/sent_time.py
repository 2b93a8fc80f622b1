"""Reads a Date header, in the forms that senders really write."""

import re
from datetime import datetime, timedelta, timezone, tzinfo
from email.utils import parsedate_to_datetime

from staffroom.patterns import deferred

_STANDARD = deferred(r"(?:\w{3}, *)?\d\d? [A-Za-z]{3} \d{4} \d\d:\d\d(?::\d\d)? (?!-0000)[+-]\d{4}(?: *\(.*\))?")
_OFFSET = deferred(r"(?<=[\d\sM])(?:GMT|UTC?)? ?([+-])(\d\d?):?(\d\d)?(?!\d)")
_TIME = deferred(r"\d\d?:\d\d|(?<= )\d\d?\.\d\d\.\d\d")
# CST and its like mean America, as RFC 5322 says. IST names three zones, so it is left out.
_ZONES = {
    -10: "HST",
    -9: "AKST",
    -8: "PST AKDT",
    -7: "PDT MST",
    -6: "MDT CST",
    -5: "CDT EST",
    -4: "EDT AST",
    -3: "ADT BRT",
    0: "UT WET",
    1: "BST CET MET MEZ WEST",
    2: "CEST MEST MESZ EET SAST",
    3: "EEST MSK",
    7: "ICT WIB",
    8: "HKT SGT AWST PHT MYT",
    9: "JST KST",
    10: "AEST",
    11: "AEDT",
    12: "NZST",
    13: "NZDT",
}
_SECONDS = {name: hours * 3600 for hours, names in _ZONES.items() for name in names.split()}


def read(value: str) -> datetime | None:
    """Without a zone where the header gives none that is known."""
    value = " ".join(value[:200].split())
    try:
        moment = parsedate_to_datetime(value) if _STANDARD.fullmatch(value) else _unusual(value)
        return moment if moment and 1970 <= moment.year < 9999 else None
    except ValueError, OverflowError:
        return None


def of_mail(date_header: str, received_header: str) -> datetime | None:
    """When it was written, or else when the last server took it in."""
    written = read(date_header)
    in_cst = "CST" in date_header and not _OFFSET.search(date_header.partition(":")[2][:200])
    if written and written.tzinfo and not in_cst:
        return written
    received = read(received_header.rpartition(";")[2])
    if not (written and written.tzinfo):
        return received or written
    # Programs in China and Taiwan write CST too. Only the time of arrival tells which is meant.
    readings = [written, written.replace(tzinfo=timezone(timedelta(hours=8)))]
    return min(readings, key=lambda each: abs(each - received)) if received and received.tzinfo else written


def _unusual(value: str) -> datetime | None:
    from dateutil import parser

    value = re.sub(r"(\d{4})年(\d+)月(\d+)日", r"\1-\2-\3 ", value)
    value = re.sub(r"\b(\d\d?) (\d\d?)月 (\d{4})", r"\3-\2-\1", value)
    value = re.sub(r"\([^)]*\)|(?:星期|周).|^[^\W\d]+\.?,", " ", value)
    value = re.sub(r"([上下])午 ?([\d:]+)", lambda half: f" {half[2]} {'AM' if half[1] == '上' else 'PM'} ", value)
    if not (time := _TIME.search(value)) or len(re.findall(r"\d+", value.replace(time[0], ""))) < 2:
        return None
    # 01/02/2027 could be either of two days.
    if (numbers := re.match(r"\s*(\d\d?)[/.-](\d\d?)[/.-]", value)) and max(map(int, numbers.groups())) <= 12:
        return None
    rest = value[time.end() :]
    # dateutil would take GMT+8 for eight hours behind, as POSIX does.
    if offset := _OFFSET.search(value, time.end()):
        year = "".join(re.findall(r" \d{4}\b", value[offset.end() :]))
        rest = f"{value[time.end() : offset.start()]} {offset[1]}{offset[2]:0>2}{offset[3] or '00'}{year}"
        rest = re.sub(r"\b(?![AP]M)[A-Z]{2,5}\b", "", rest)
    return parser.parse(value[: time.start()] + time[0].replace(".", ":") + rest, tzinfos=_zone)


def _zone(name: str | None, offset: int | None) -> tzinfo | None:
    seconds = _SECONDS.get(name or "") if offset is None else offset
    return None if seconds is None else timezone(timedelta(seconds=seconds))
