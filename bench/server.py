"""`longhaul serve`, and a client of its API."""

import http.client
import json
import secrets
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from urllib.parse import quote, urlsplit

from .longhaul import Longhaul
from .results import Broken
from .scratch import Scratch, await_ready
from .wire import Json

CLIENTS = 8


class Server:
    def __init__(self, longhaul: Longhaul, scratch: Scratch, url: str) -> None:
        self._token = secrets.token_hex(16)
        longhaul = replace(longhaul, env={**longhaul.env, "LONGHAUL_TOKEN": self._token})
        self.process = scratch.start(longhaul.command(scratch, url, "serve", "--json", "--port", "0"))
        await_ready(self.process, lambda: self.process.out.read_text().endswith("\n"))
        self._address = urlsplit(json.loads(self.process.out.read_text())["url"]).netloc

    def fetch(self, path: str, body: Json | None = None) -> bytes:
        """A GET, or with `body` a POST."""
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"}
        with closing(http.client.HTTPConnection(self._address, timeout=60)) as connection:
            try:
                connection.request(
                    "POST" if body else "GET", path, json.dumps(body).encode() if body else None, headers
                )
                response = connection.getresponse()
                content = response.read()
            except (OSError, http.client.HTTPException) as problem:
                self.process.check_alive()
                raise Broken(f"{path} got no answer: {problem!r}") from problem
        if response.status >= 300:
            raise Broken(f"{path} got {response.status}: {content[:500].decode(errors='replace')}")
        return content

    def start_runs(self, count: int) -> None:
        def start(number: int) -> None:
            self.fetch("/api/runs", {"task": f"Read the notes, one after another. You are reader {number}."})

        with ThreadPoolExecutor(CLIENTS) as clients:
            list(clients.map(start, range(count)))

    def statuses(self) -> Counter[str]:
        """Of all runs. Any run that has stopped short is an error."""
        counts, query = Counter[str](), ""
        while True:
            page = json.loads(self.fetch(f"/api/runs?limit=500{query}"))
            for run in page["items"]:
                if run["status"] not in ("running", "completed"):
                    raise Broken(f"A run is {run['status']}: {run.get('result')}")
                counts[run["status"]] += 1
            if not page["next"]:
                return counts
            query = f"&cursor={quote(page['next'])}"
