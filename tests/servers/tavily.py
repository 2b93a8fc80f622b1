"""A stand-in for Tavily that refuses what the real one refuses."""

from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass, field

from tests.servers.loopback import http

REASONS = {401: "Unauthorized: missing or invalid API key.", 429: "Too many requests.", 432: "Plan limit.", 433: "Cap."}


@dataclass
class Tavily:
    url: str = ""
    pages: list[dict] = field(default_factory=list)
    """Each has title, url and content; `raw_content` is what extract gives, and `query` limits it to one search."""
    requests: list[dict] = field(default_factory=list)
    """Each has path, headers (lower case) and body."""
    failing: dict[str, int] = field(default_factory=dict)
    """Queries that always fail, with the status."""
    on_request: Callable[[], object] = lambda: None
    """Runs before each reply, so a test can hold replies back."""
    _failures: list[tuple[int, int | None]] = field(default_factory=list)

    def fail(self, status, times=2, retry_after=None):
        """Fail the next calls. The product tries a 429 or a 5xx twice."""
        self._failures = [(status, retry_after)] * times

    def answer(self, request):
        body, headers = request.body(), {name.lower(): value for name, value in request.headers.items()}
        self.requests.append({"path": request.path, "headers": headers, "body": body})
        self.on_request()
        keyless = headers.get("x-tavily-access-mode") == "keyless" and "authorization" not in headers
        status, retry_after = self._failures.pop() if self._failures else (self.failing.get(body.get("query")), None)
        if not keyless and not headers.get("authorization", "").removeprefix("Bearer").strip():
            status = 401
        status = status or self._refusal(request.path, body)
        if keyless and status == 429:
            error = {"code": "rate_limited", "message": REASONS[429], "retry_after_seconds": retry_after}
            request.reply(429, {"error": error})
        elif status:
            request.reply(status, {"detail": {"error": REASONS.get(status, "The request failed.")}})
        else:
            request.reply(200, self._search(body) if request.path == "/search" else self._extract(body["urls"]))

    def _refusal(self, path, body):
        if path == "/search":
            return None if 0 < len(body.get("query", "")) <= 400 and body.get("max_results", 5) <= 20 else 400
        if path == "/extract":
            return None if 0 < len(body.get("urls", [])) <= 20 else 400
        return 404

    def _search(self, body):
        results = [
            {"title": page["title"], "url": page["url"], "content": page["content"], "score": 0.9, "raw_content": None}
            for page in self.pages
            if page.get("query", body["query"]) == body["query"]
        ]
        return {"query": body["query"], "results": results[: body.get("max_results", 5)], "response_time": 0.1}

    def _extract(self, urls):
        known = {page["url"]: page for page in self.pages}
        return {
            "results": [
                {"url": url, "title": page["title"], "raw_content": page.get("raw_content", page["content"])}
                for url in urls
                if (page := known.get(url))
            ],
            "failed_results": [{"url": url, "error": "Failed to fetch url"} for url in urls if url not in known],
        }


@contextmanager
def tavily_server():
    server = Tavily()
    with http(server.answer) as server.url:
        yield server
