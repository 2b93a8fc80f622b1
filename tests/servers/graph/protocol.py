"""OData as Graph speaks it."""

from itertools import count
from urllib.parse import urlencode

PAGE = 7
"""Graph may give fewer than were asked for. So few make most tests turn pages."""
_numbers = count(1)


def new_id():
    return f"AAMk{next(_numbers):06}+_A=="


def selected(item, fields):
    names = {"id", "@odata.etag", *fields.split(",")} if fields else item
    return {name: value for name, value in item.items() if name in names}


def page(request, items):
    skip, size = int(request.query.get("$skip", 0)), min(int(request.query.get("$top", 10)), PAGE)
    found = {"value": [selected(each, request.query.get("$select")) for each in items[skip : skip + size]]}
    if request.query.get("$count") == "true":
        found["@odata.count"] = len(items)
    if items[skip + size :]:
        found["@odata.nextLink"] = f"{request.link}?{urlencode(request.query | {'$skip': skip + size})}"
    return 200, found
