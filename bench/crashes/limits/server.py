"""Limits on what the server's clients send."""

import json
import sqlite3
from collections.abc import Callable
from contextlib import closing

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


def become_a_member(server: Server) -> None:
    server.call("POST", "users", {"name": "mei", "password": PASSWORD, "server_keys": True})
    server.log_in("mei", PASSWORD)


def _workspaces(server: Server, count: int) -> Answer:
    become_a_member(server)
    # A member starts with one.
    return _last_of(server, "workspaces", [{"path": name} for name in names(count - 1)])


def _users(server: Server, count: int) -> Answer:
    """All but the owner and the last are put straight into the database, as hashing their passwords takes long."""
    server.call("GET", "users")
    with closing(sqlite3.connect(server.site.home / "server.db")) as accounts, accounts:
        rows = [[name, name] for name in names(count - 2)]
        accounts.executemany("INSERT INTO users (name, folded_name, created) VALUES (?, ?, 0)", rows)
    return server.send("POST", "users", {"name": "mei", "password": PASSWORD})


def _new_user(server: Server, length: int) -> Answer:
    return server.send("POST", "users", {"name": "mei", "password": "密" * length})


def _owner_token(site: Site, length: int) -> str:
    site.add(PLAY)
    server = Server(site, "t" * length)
    try:
        return str(server.call("GET", "runs"))
    except ConnectionError:
        return marked(server.process.ends(1), True)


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
    Edge("characters in a password", 1024, "1024", served(_new_user)),
    Edge("fewest characters in a password", 10, "10 to 1024", served(_new_user), step=-1),
    Edge("fewest characters in the owner's token", 16, "at least 16", _owner_token, step=-1),
    Edge(
        "API tokens",
        100,
        "100 tokens",
        served(lambda api, n: _last_of(api, "tokens", [{"name": name} for name in names(n)])),
    ),
    Edge("a member's workspaces", 200, "at most 200", served(_workspaces)),
    Edge("users", 1000, "at most 1000", served(_users)),
]
