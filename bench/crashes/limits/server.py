"""Limits on what the server's clients send."""

import json
import sqlite3
from collections.abc import Callable
from contextlib import ExitStack, closing

from ...wire import Json
from ..api import Answer, Server
from ..scenarios import solo
from ..site import Site
from .edge import MB, Attempt, Edge, empty_files, marked, names

PLAY = solo()
PASSWORD = "a long enough password"


def served(ask: Callable[[Server, int], Answer]) -> Attempt:
    def attempt(site: Site, size: int) -> str:
        site.add(PLAY)
        empty_files(site.workspace(PLAY), 101)
        server = Server(site)
        answer = ask(server, size)
        server.call("GET", "health")
        server.process.kill()
        return marked(f"{answer.status} {answer.text}", answer.status >= 400)

    return attempt


def _last_of(server: Server, path: str, bodies: list[Json]) -> Answer:
    return [server.send("POST", path, body) for body in bodies][-1]


def _become_a_member(server: Server) -> None:
    server.call("POST", "users", {"name": "mei", "password": PASSWORD, "server_keys": True})
    server.log_in("mei", PASSWORD)


def _workspaces(server: Server, count: int) -> Answer:
    _become_a_member(server)
    # A member starts with one.
    return _last_of(server, "workspaces", [{"path": name} for name in names(count - 1)])


def _streams(server: Server, count: int) -> Answer:
    _become_a_member(server)
    run = server.call("POST", "runs", {"task": PLAY.task})["run_id"]
    with ExitStack() as streams:
        responses = [streams.enter_context(server.open("GET", f"runs/{run}/events")) for _ in range(count)]
        return Answer(responses[-1].status, "")


def _runs(server: Server, count: int) -> Answer:
    _become_a_member(server)
    # While this is held, the provider answers nothing, and the runs stay at work.
    with server.site.provider.asked:
        return _last_of(server, "runs", [{"task": PLAY.task}] * count)


def _users(server: Server, count: int) -> Answer:
    """All but the owner and the last are put straight into the database, as hashing their passwords takes long."""
    server.call("GET", "users")
    with closing(sqlite3.connect(server.site.home / "server.db")) as accounts, accounts:
        rows = [[name, name] for name in names(count - 2)]
        accounts.executemany("INSERT INTO users (name, folded_name, created) VALUES (?, ?, 0)", rows)
    return server.send("POST", "users", {"name": "mei", "password": PASSWORD})


def _registrations(server: Server, count: int) -> Answer:
    server.call("PUT", "registration", {"open": True})
    return _last_of(server, "register", [{"name": name, "password": PASSWORD} for name in names(count)])


def _padded_json(size: int) -> bytes:
    return json.dumps({"title": "Do."}).encode().ljust(size)


EDGES = [
    Edge("bytes in a JSON body", 2 * MB, "413 ", served(lambda api, n: api.send("POST", "tasks", _padded_json(n)))),
    Edge(
        "bytes in an upload", 64 * MB, "413 ", served(lambda api, n: api.send("PUT", "files/content?path=a", bytes(n)))
    ),
    Edge("items on a page", 500, "1 to 500", served(lambda api, n: api.send("GET", f"runs?limit={n}"))),
    Edge(
        "attachments",
        100,
        "at most 100",
        served(lambda api, n: api.send("POST", "runs", {"task": PLAY.task, "attachments": names(n)})),
    ),
    Edge(
        "characters in a password",
        1024,
        "1024",
        served(lambda api, n: api.send("POST", "users", {"name": "mei", "password": "密" * n})),
    ),
    Edge(
        "API tokens",
        100,
        "100 tokens",
        served(lambda api, n: _last_of(api, "tokens", [{"name": name} for name in names(n)])),
    ),
    Edge("a member's workspaces", 200, "at most 200", served(_workspaces)),
    Edge("a member's streams", 100, "429 ", served(_streams)),
    Edge("a member's runs at work", 20, "20 runs at work", served(_runs)),
    Edge("users", 1000, "at most 1000", served(_users)),
    Edge("tests of a model", 10, "429 ", served(lambda api, n: _last_of(api, "models/test", [{"set": {}}] * n))),
    Edge("registrations", 10, "429 ", served(_registrations)),
]
