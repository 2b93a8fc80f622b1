from typing import Annotated

from pydantic import AliasChoices, BeforeValidator, Field, StringConstraints

from staffroom.desk import desk, say
from staffroom.errors import BadInput, StaffroomError
from staffroom.markdown import plain
from staffroom.services import search
from staffroom.services.reports.pages import Source, for_model
from staffroom.toolkit import Result, tool

EXCERPT = 1500
PAGE_PART = 12_000

Queries = Annotated[
    list[Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=search.MAX_QUERY)]],
    Field(min_length=1, max_length=10, validation_alias=AliasChoices("queries", "query")),
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
]


@tool(private=False, sends_out=lambda args: args["queries"])
def web_search(queries: Queries) -> Result:
    """Search the web. Give a short query for each fact needed; they run at the same time."""
    queries = list(dict.fromkeys(queries))
    outcomes = search.search(queries)
    failures = [outcome for outcome in outcomes if isinstance(outcome, StaffroomError)]
    if len(failures) == len(queries):
        raise failures[0]
    cautions = []
    excerpts: dict[str, dict[str, None]] = {}
    sources: dict[str, str] = {}
    for query, outcome in zip(queries, outcomes, strict=True):
        if isinstance(outcome, StaffroomError):
            cautions.append(say(f'The search for "{query}" failed: {outcome}', f"搜索“{query}”失败：{outcome}"))
        elif not outcome:
            cautions.append(say(f'Nothing was found for "{query}".', f"没有找到“{query}”的结果。"))
        else:
            for page in outcome:
                sources.setdefault(page.url, _title(page))
                # Two queries can bring different passages of one page.
                excerpts.setdefault(page.url, {})[_excerpt(page.content or "")] = None
    found = [Source(url, title, "\n".join(excerpts[url])) for url, title in sources.items()]
    listed = [f"- {source.link}: {plain(_excerpt(source.text, 300))}" for source in found]
    return Result(
        {"results": [{"title": source.title, "url": source.url, "content": source.text} for source in found]},
        # The queries are the model's own words. Repeating them here would turn a figure in one into a source.
        text=for_model(found) or "No results.",
        shown="\n\n".join(filter(None, ["\n".join(listed), *map(plain, cautions)])),
        sources=sources,
        caution=" ".join(cautions),
    )


@tool(private=False)
def read_page(url: str, part: Annotated[int, Field(ge=1, description="of a long page")] = 1) -> Result:
    """Read a page that a search returned or the user gave, when the excerpt is not enough."""
    url = url.strip()
    if desk().grounds is not None:
        # The listed address is the one opened, so nothing that a model adds to it leaves the machine.
        listed = {_same_page(link): link for link in sorted(desk().links)}
        if _same_page(url) not in listed:
            raise BadInput("Only an address that the user typed or a search returned can be read. Search for it first.")
        url = listed[_same_page(url)]
    if not url.lower().startswith(("http://", "https://")):
        raise BadInput("The address must start with https:// or http://.")
    page = search.read(url)
    whole, title = page.raw_content or "", _title(page)
    parts = -(-len(whole) // PAGE_PART)
    if part > parts:
        raise BadInput(f"That page has {parts} part(s).")
    content = whole[(part - 1) * PAGE_PART : part * PAGE_PART]
    source = Source(url, title, content)
    more = "\n\n(The page goes on: ask for the next part.)" if part < parts else ""
    return Result(
        {"title": title, "url": url, "content": content, "part": part, "parts": parts},
        text=for_model([source]) + more,
        shown=f"{source.link}: {plain(_excerpt(content))}",
        sources={url: title},
    )


def _same_page(url: str) -> str:
    return url.partition("#")[0].rstrip("/")


def _title(page: search.Page) -> str:
    return _excerpt(" ".join((page.title or "").split()), 200) or page.url


def _excerpt(text: str, length: int = EXCERPT) -> str:
    # Half of a number would be a wrong figure.
    return text if len(text) <= length else text[:length].rstrip("0123456789,.") + "…"
