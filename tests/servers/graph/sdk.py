"""Checks a request and its reply against Microsoft's own SDK, msgraph-sdk, which is generated from Graph's schema."""

import inspect
import re
from datetime import date, datetime
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from unittest.mock import Mock

INSTALLED = bool(find_spec("msgraph"))
_PLAIN = {"str": str, "bool": bool, "int": int}
_TAKE_MIME = ("sendMail", "messages")


def check(request, status, reply):
    """Raises AssertionError for a path, option, field, type or enum value that the SDK does not have."""
    builder = _builder(request.path)
    call = getattr(builder, request.method.lower(), None)
    assert call, f"{request.path} takes no {request.method}"
    options = re.findall(r"[\w$]+", builder.url_template.replace("%24", "$").partition("?")[2])
    unknown = request.query.keys() - {*options, "$skiptoken", "$deltatoken"}
    assert not unknown, f"no option {unknown}"
    if isinstance(request.body, dict):
        # The SDK capitalises an action's parameters. The reference does not, and Graph takes both.
        _object(_named(call, "body"), request.body, any_case=True)
    else:
        assert not request.body or request.path in _TAKE_MIME
    if status >= 400:
        _object(import_module("msgraph.generated.models.o_data_errors.o_data_error").ODataError, reply)
    elif model := _named(call, "return"):
        _object(model, reply)
        _selection(model, request.query)
    else:
        assert isinstance(reply, bytes), f"{request.path} gives no JSON"


def _builder(path):
    builder = import_module("msgraph.generated.users.item.user_item_request_builder").UserItemRequestBuilder(Mock(), {})
    for part in path.split("/"):
        name = "content" if part == "$value" else re.sub("([A-Z])", r"_\1", part).lower()
        by_id = [each for each in dir(builder) if re.fullmatch(r"by_\w+_id\d?", each)]
        assert hasattr(builder, name) or by_id, f"no path {part}"
        builder = getattr(builder, name) if hasattr(builder, name) else getattr(builder, by_id[0])(part)
    return builder


def _named(call, parameter):
    """The SDK imports the models of its annotations only for type checkers."""
    module, name = inspect.getmodule(call), re.findall(r"\w+", call.__annotations__[parameter])[-1]
    found = re.search(rf"from (\.\S+) import {name}$", inspect.getsource(module), re.MULTILINE)
    return found and getattr(import_module(found[1], module.__package__), name)


@cache
def _fields(model):
    """For each field, the method that the SDK reads it with, and that method's arguments."""
    found = {}
    for name, read in model().get_field_deserializers().items():
        read(node := Mock())
        method, arguments, _ = node.method_calls[0]
        found[name] = method.removeprefix("get_"), arguments
    return found


def _object(model, value, any_case=False):
    assert isinstance(value, dict), f"{value!r} is no {model.__name__}"
    fields = _fields(model)
    for name, each in value.items():
        known = fields.get(name) or (any_case and fields.get(name[0].upper() + name[1:]))
        assert known or name in ("@odata.etag", "@removed"), f"{model.__name__} has no {name}"
        if known and each is not None:
            _value(*known, each)


def _value(method, arguments, value):
    if method.startswith("collection_of_"):
        assert isinstance(value, list), f"{value!r} is no list"
        kind = method.removeprefix("collection_of_").removesuffix("s").replace("primitive", arguments[0].__name__)
        for each in value:
            _value(kind, arguments, each)
    elif method == "object_value":
        _object(arguments[0], value)
    elif method == "enum_value":
        assert value in {each.value for each in arguments[0]}, f"{value!r} is no {arguments[0].__name__}"
    elif method == "datetime_value":
        assert datetime.fromisoformat(value).tzinfo, f"{value!r} has no offset"
    elif method == "date_value":
        date.fromisoformat(value)
    else:
        assert type(value) is _PLAIN[method.removesuffix("_value")], f"{value!r} is no {method}"


def _selection(model, query):
    if listed := _fields(model).get("value"):
        model = listed[1][0]
    asked = " ".join(query.get(name, "") for name in ("$select", "$expand", "$orderby"))
    unknown = {*re.findall(r"\w+", asked)} - {*_fields(model), "select", "desc"}
    assert not unknown, f"no field {unknown}"
