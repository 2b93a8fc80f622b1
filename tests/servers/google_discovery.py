"""Checks an exchange with the stand-in against Google's own description of its API.

It runs where `google-api-python-client` is installed, whose wheel holds that file.
"""

import json
import re
from datetime import date, datetime
from functools import cache
from importlib.util import find_spec
from pathlib import Path

INSTALLED = find_spec("googleapiclient")
_TYPES = {"string": str, "integer": int, "boolean": bool, "array": list, "object": dict}


@cache
def _described():
    return json.loads((Path(INSTALLED.origin).parent / "discovery_cache/documents/calendar.v3.json").read_text())


def check(request, status, reply):
    from staffroom.accounts.google import SCOPES

    (method,) = (
        each
        for resource in _described()["resources"].values()
        for each in resource["methods"].values()
        if each["httpMethod"] == request.method and re.fullmatch(re.sub(r"{\w+}", "[^/]+", each["path"]), request.path)
    )
    assert set(SCOPES) & set(method["scopes"]), f"no scope for {method['id']}"
    for name, text in request.query.items():
        about = method.get("parameters", {})[name]
        value = text if about["type"] == "string" else json.loads(text)
        _check(value, about, name)
        assert about["location"] == "query" and (about["type"] != "integer" or value >= int(about["minimum"]))
    assert not ("syncToken" in request.query and request.query.keys() & {"iCalUID", "timeMin", "timeMax", "q"})
    assert bool(request.body) == ("request" in method)
    if request.body:
        _check(request.body, method["request"], "request", may_be_null=request.method == "PATCH")
        for name, about in _described()["schemas"][method["request"]["$ref"]]["properties"].items():
            assert name in request.body or method["id"] not in about.get("annotations", {}).get("required", [])
    if status < 300 and "response" in method:
        _check(reply, method["response"], "reply")
    else:
        assert status >= 400 or reply == b""


def _check(value, about, place, may_be_null=False):
    if value is None and may_be_null:
        return
    about = _described()["schemas"][about["$ref"]] if "$ref" in about else about
    assert type(value) is _TYPES[about.get("type", "string")], place
    # Most choices are named only in the text.
    choices = about.get("enum") or re.findall(r'^- "(\w+)"', about.get("description", ""), re.MULTILINE)
    assert not (choices and isinstance(value, str)) or value in choices, place
    if about.get("format") == "date":
        date.fromisoformat(value)
    elif about.get("format") == "date-time":
        assert "T" in value and datetime.fromisoformat(value).tzinfo, place
    elif isinstance(value, list):
        for each in value:
            _check(each, about["items"], place)
    elif isinstance(value, dict):
        for name, each in value.items():
            known = about.get("properties", {}).get(name) or about.get("additionalProperties")
            assert known, f"{place}.{name}"
            _check(each, known, f"{place}.{name}", may_be_null)
