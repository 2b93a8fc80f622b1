"""The settings screen's routes. They take secrets, and give none back."""

import asyncio
import json
import threading
from collections.abc import AsyncIterator, Awaitable, Callable
from importlib import import_module
from typing import Any

from pydantic import ValidationError
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

from staffroom.bridge import in_thread
from staffroom.connect import forms, leaving, overview
from staffroom.desk import Desk, at
from staffroom.errors import BadInput, StaffroomError
from staffroom.server.access import is_from_another_origin

PATH = "/page/settings"
_PRIVATE = {"Cache-Control": "no-store"}


def _route(path: str, method: str, answer: Callable[[Request], Awaitable[Response]]) -> Route:
    async def endpoint(request: Request) -> Response:
        # A page that may chat need not be able to point the model, and with it the user's mail, at another server.
        if is_from_another_origin(request.headers):
            return JSONResponse({"detail": "Only Staffroom's own page may use the settings."}, 403)
        try:
            with at(_desk(request)):
                return await answer(request)
        except ValidationError as error:
            return JSONResponse({"detail": forms.explain(error)}, 422)
        except StaffroomError as error:
            return JSONResponse({"detail": str(error)}, 422 if isinstance(error, BadInput) else 424)

    return Route(PATH + path, endpoint, methods=[method])


def _desk(request: Request) -> Desk:
    return Desk("zh" if request.query_params.get("language") == "zh" else "en")


async def _call(module: str, function: str, *arguments: object) -> Any:
    """The services behind these are imported on first use."""
    return await in_thread(lambda: getattr(import_module(f"staffroom.connect.{module}"), function)(*arguments))


async def _state(said: list[str]) -> dict[str, Any]:
    return await in_thread(overview.read) | {"said": said}


def _doing(module: str, function: str, form: type[forms.Form] | None) -> Callable[[Request], Awaitable[Response]]:
    async def answer(request: Request) -> Response:
        body = await request.body()
        filled = [form.model_validate_json(body)] if form else []
        with leaving.watched() as left:
            watching = asyncio.create_task(_note_hang_up(request, left))
            try:
                said = await _call(module, function, *request.path_params.values(), *filled)
            finally:
                watching.cancel()
        return JSONResponse(await _state(said), headers=_PRIVATE)

    return answer


async def _note_hang_up(request: Request, left: threading.Event) -> None:
    if (await request.receive())["type"] == "http.disconnect":
        left.set()


async def _overview(request: Request) -> Response:
    return JSONResponse(await _state([]), headers=_PRIVATE)


async def _sign_in(request: Request) -> Response:
    """Two lines of JSON: where to sign in, and later what came of it. Hanging up cancels it.

    Being one request, it stays with one process, however many serve.
    """
    signing_in = await _call("vendors", "SigningIn", forms.SignInForm.model_validate_json(await request.body()))

    async def outcome() -> dict[str, Any]:
        try:
            with at(_desk(request)):
                return await _state(await in_thread(signing_in.finish))
        except StaffroomError as error:
            return {"detail": str(error)}

    # A task, so that the listener is closed even if the caller has gone before the first line.
    ending = asyncio.create_task(outcome())

    async def lines() -> AsyncIterator[str]:
        try:
            yield json.dumps({"url": signing_in.url}) + "\n"
            yield json.dumps(await ending) + "\n"
        finally:
            signing_in.cancel()

    return StreamingResponse(lines(), headers=_PRIVATE | {"X-Accel-Buffering": "no"}, media_type="application/x-ndjson")


routes = [
    _route("", "GET", _overview),
    _route("/model", "POST", _doing("model", "connect", forms.ModelForm)),
    _route("/mail", "POST", _doing("servers", "connect_mail", forms.MailForm)),
    _route("/calendar", "POST", _doing("servers", "connect_calendar", forms.CalendarForm)),
    _route("/subscription", "POST", _doing("servers", "connect_subscription", forms.SubscriptionForm)),
    _route("/sign-in", "POST", _sign_in),
    _route("/saved/{id}", "POST", _doing("keeping", "change", forms.ChangeForm)),
    _route("/saved/{id}", "DELETE", _doing("keeping", "remove", None)),
]
