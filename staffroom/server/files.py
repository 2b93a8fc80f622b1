"""The files folder over HTTP: a listing, uploads and downloads."""

from collections.abc import Awaitable, Callable
from functools import wraps
from urllib.parse import quote

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import Scope

from staffroom.bridge import in_thread
from staffroom.desk import Desk, at
from staffroom.errors import BadInput, ServiceError
from staffroom.services.documents import limits
from staffroom.services.folder import Folder, Missing

PATH = "/page/files"

# A stranger's HTML or SVG must never run on this origin, where it could approve an action.
_NEVER_SHOWN = {
    "Content-Security-Policy": "default-src 'none'; sandbox",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}

Endpoint = Callable[[Request], Awaitable[Response]]


def is_upload(scope: Scope) -> bool:
    return scope["method"] == "PUT" and scope["path"].startswith(f"{PATH}/")


def _faults_told(endpoint: Endpoint) -> Endpoint:
    @wraps(endpoint)
    async def answer(request: Request) -> Response:
        try:
            with at(Desk("zh" if request.headers.get("accept-language", "").startswith("zh") else "en")):
                return await endpoint(request)
        except (BadInput, ServiceError) as error:
            statuses: dict[type, int] = {Missing: 404, limits.TooLarge: 413}
            status = statuses.get(type(error), 422 if isinstance(error, BadInput) else 507)
            return JSONResponse({"detail": str(error)}, status)

    return answer


@_faults_told
async def listing(request: Request) -> Response:
    files = await in_thread(lambda: Folder().listing())
    return JSONResponse([{"name": file.name, "size": file.size} for file in files])


@_faults_told
async def upload(request: Request) -> Response:
    limits.check_size(int(request.headers.get("content-length", 0)))
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        limits.check_size(len(body))
    name = await in_thread(lambda: Folder().add(request.path_params["name"], bytes(body)))
    return JSONResponse({"name": name, "size": len(body)}, 201)


@_faults_told
async def download(request: Request) -> Response:
    name = request.path_params["name"]
    data = await in_thread(lambda: Folder().read(name))
    saved_as = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name.rpartition('/')[2], safe='')}"}
    return Response(data, headers=_NEVER_SHOWN | saved_as, media_type="application/octet-stream")


routes = [
    Route(PATH, listing),
    Route(PATH + "/{name:path}", download),
    Route(PATH + "/{name:path}", upload, methods=["PUT"]),
]
