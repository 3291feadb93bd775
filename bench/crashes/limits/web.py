"""Limits on fetching, downloading and searching."""

from ..site import Site
from .edge import Attempt, Edge, counted
from .website import visits

HASTY = "--set=web.timeout=1s"


def _fetch(path: str, *flags: str) -> Attempt:
    return visits(lambda url, n: [("fetch_page", {"url": f"{url}/{path}?n={n}"})], *flags)


def _download(path: str, *flags: str) -> Attempt:
    return visits(lambda url, n: [("download", {"url": f"{url}/{path}?n={n}", "path": "file"})], *flags)


def _silence(site: Site, seconds: int) -> str:
    """A download with no silence gets the usual timeout, since a busy machine could miss the short one."""
    flags = [HASTY] if seconds else []
    return _download("silence", *flags)(site, seconds)


def _papers(query: str, count: int | None = 1) -> Attempt:
    """The size fills the `{}` in `query`, or else is the count."""
    return visits(
        lambda _, n: [("search_papers", {"index": "crossref", "query": query.format(n), "count": count or n})]
    )


EDGES = [
    Edge("bytes in a page", 32_000_000, "over 32000000 bytes", _fetch("bytes")),
    Edge("bytes in a download", 500_000_000, "over 500000000 bytes", _download("bytes"), is_slow=True),
    Edge("redirects to a page", 10, "more than 10 times", _fetch("redirect")),
    Edge("redirects to a download", 10, "more than 10 times", _download("redirect")),
    Edge("seconds for a page", 58, "not finished after 1m", _fetch("drip"), step=4, is_slow=True),
    Edge("timeouts for a download", 28, "not finished after 30s", _download("drip", HASTY), step=4, is_slow=True),
    Edge("seconds of silence in a download", 0, "timed out", _silence, step=300),
    Edge("characters in a query", 400, "1 to 400", visits(lambda _, n: [("web_search", {"query": "密" * n})])),
    Edge(
        "results of a search",
        20,
        "kept 20.",
        counted(visits(lambda _, n: [("web_search", {"query": "a", "count": n})]), "/hit/"),
    ),
    Edge("papers", 100, "kept 100.", counted(_papers("1 1", count=None), "@misc")),
    Edge("authors of a paper", 8, "kept 8.", counted(_papers("{} 1"), "Writer, ")),
    Edge("characters of an abstract", 400, "…", _papers("1 {}")),
]
