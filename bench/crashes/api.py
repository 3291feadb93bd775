"""Starts a site's server, and calls its HTTP API."""

import json
import re
from collections import Counter
from contextlib import closing
from http.client import HTTPConnection, HTTPResponse
from typing import Any, NamedTuple

from .site import PATIENCE, Site, expect, wait_for

OWNER_TOKEN = "crash-campaign-owner-token"


class Answer(NamedTuple):
    status: int
    text: str


class Server:
    def __init__(self, site: Site, token: str = OWNER_TOKEN) -> None:
        site.environment["LONGHAUL_TOKEN"] = token
        self.site = site
        # The loopback address that requests come from.
        self.client = "127.0.0.1"
        self.process = site.spawn("serve", "--port", "0", "--json")
        self._port = 0
        self._credential = {"authorization": f"Bearer {token}"}

    def _listening_port(self) -> int | None:
        address = re.search(r'"address":"127\.0\.0\.1:(\d+)"', self.process.output)
        return int(address[1]) if address else None

    def _connect(self) -> HTTPConnection:
        """Waits until the server listens. Raises `ConnectionError` once it is gone."""
        if not self._port:
            wait_for("the server", lambda: self._listening_port() or not self.process.is_alive())
            self._port = self._listening_port() or 0
        if not self.process.is_alive():
            raise ConnectionError("the server is gone")
        return HTTPConnection("127.0.0.1", self._port, timeout=PATIENCE, source_address=(self.client, 0))

    def open(self, method: str, path: str, body: object = None) -> HTTPResponse:
        """Sends bytes as they are and anything else as JSON. Closing the response closes its connection."""
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        connection = self._connect()
        headers = {"content-type": "application/json", "connection": "close", **self._credential}
        connection.request(method, f"/api/{path}", data, headers)
        return connection.getresponse()

    def send(self, method: str, path: str, body: object = None) -> Answer:
        with self.open(method, path, body) as response:
            return Answer(response.status, response.read().decode())

    def repeat(self, path: str, count: int) -> Counter[int]:
        """Gets `path` many times over one connection, and counts the statuses."""
        statuses = Counter[int]()
        with closing(self._connect()) as connection:
            for _ in range(count):
                connection.request("GET", f"/api/{path}", headers=self._credential)
                response = connection.getresponse()
                response.read()
                statuses[response.status] += 1
        return statuses

    def log_in(self, name: str, password: str) -> None:
        """Acts as this user from now on, instead of the owner."""
        with self.open("POST", "login", {"name": name, "password": password}) as response:
            expect(response.status == 200, f"{name} could not log in")
            self._credential = {"cookie": response.headers["set-cookie"].partition(";")[0]}

    def call(self, method: str, path: str, body: object = None) -> dict[str, Any]:
        answer = self.send(method, path, body)
        expect(answer.status < 300, f"{method} {path} got {answer.status}: {answer.text}")
        return dict(json.loads(answer.text))

    def stop(self) -> None:
        self.process.child.terminate()
        self.process.ends(0)
