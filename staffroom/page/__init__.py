"""The local page: static files under `/app`, and under `/page` the two things that the server's API cannot tell it."""

from pathlib import Path

from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from staffroom import settings
from staffroom.replies import yes_or_no

TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".json": "application/json",
    ".svg": "image/svg+xml",
}
HEADERS = {
    # Trusted Types make the browser refuse any HTML string, should a later change ever try one.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}
# Read once, so that no request touches the disk or can name a path on it.
FILES = {
    file.name: (file.read_bytes(), TYPES[file.suffix])
    for file in (Path(__file__).parent / "static").glob("*")
    if file.suffix in TYPES
}


async def enter(request: Request) -> Response:
    return RedirectResponse("app/")


async def serve(request: Request) -> Response:
    name = request.path_params.get("name", "index.html")
    if name not in FILES:
        return PlainTextResponse("Not found", 404, HEADERS)
    content, media_type = FILES[name]
    return Response(content, headers=HEADERS, media_type=media_type)


def zone(request: Request) -> Response:
    return JSONResponse(settings.zone().key)


async def is_yes(request: Request) -> Response:
    """Whether the graph would take this message as approval of its proposals."""
    return JSONResponse(yes_or_no((await request.body()).decode(errors="replace")) is True)


routes = [
    Route("/app", enter),
    Route("/app/", serve),
    Route("/app/{name}", serve),
    Route("/page/zone", zone),
    Route("/page/is-yes", is_yes, methods=["POST"]),
]
