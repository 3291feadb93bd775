"""A website and search services on loopback, whose answers have the size that the request names."""

import json
import select
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from ..script import Step
from ..site import Site
from .edge import MB, Attempt, names
from .tools import calls

DRIP_SECONDS = 0.02


def visits(step: Callable[[str, int], Step], *flags: str) -> Attempt:
    """Makes one step's calls, given the website's address. Every search goes there too."""

    def attempt(site: Site, size: int) -> str:
        with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as website:
            threading.Thread(target=website.serve_forever, args=[0.02], daemon=True).start()
            host = f"127.0.0.1:{website.server_port}"
            url = f"http://{host}"
            services = {name: url for name in ["search_url", "arxiv_url", "crossref_url"]}
            site.configure(web={"allow_private": [host], "search": "searxng", **services})
            try:
                return calls(lambda n: step(url, n), flags=flags)(site, size)
            finally:
                website.shutdown()

    return attempt


def _drips(seconds: int) -> Iterable[bytes]:
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        yield b"x"
        time.sleep(DRIP_SECONDS)


def _papers(rows: int, query: str) -> bytes:
    """The query gives each paper's number of authors, and the length of its abstract."""
    authors, letters = map(int, query.split())
    paper = {"title": ["A"], "author": [{"family": "Writer", "given": name} for name in names(authors)]}
    items = [{**paper, "DOI": f"10.1/{name}", "abstract": "ж" * letters} for name in names(rows)]
    return json.dumps({"message": {"items": items}}).encode()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        address = urlsplit(self.path)
        query = {name: values[0] for name, values in parse_qs(address.query).items()}
        size = int(query.get("n", 0))
        match address.path:
            case "/bytes":
                lines = (b"x" * 63 + b"\n") * (MB // 64)
                self._send("text/plain", (lines[: size - start] for start in range(0, size, MB)))
            case "/drip":
                self._send("text/plain", _drips(size))
            case "/silence":
                self._send("text/plain", [b"x"])
                # The client ends the silence early by hanging up.
                select.select([self.connection], [], [], size)
            case "/redirect" if size:
                self.send_response(302)
                self.send_header("Location", f"/redirect?n={size - 1}")
                self.end_headers()
            case "/search":
                results = [{"title": "A", "url": f"http://127.0.0.1/hit/{name}", "content": "B"} for name in names(30)]
                self._send("application/json", [json.dumps({"results": results}).encode()])
            case "/works":
                self._send("application/json", [_papers(int(query["rows"]), query["query.bibliographic"])])
            case "/busy":
                self._send("text/html", [b'<p>Loading.</p><img src="/drip?n=60">'])
            case _:
                self._send("text/html", [b"<p>A page.</p>"])

    def _send(self, content_type: str, pieces: Iterable[bytes]) -> None:
        """With no length, so that the client has to count."""
        with suppress(ConnectionError):
            self.send_response(200)
            self.send_header("Content-Type", content_type)
            self.end_headers()
            for piece in pieces:
                self.wfile.write(piece)

    def log_message(self, format: str, *args: object) -> None:
        pass
