"""Limits on how much a user of the server has going at once."""

import resource
from contextlib import ExitStack

from ..api import Answer, Server
from ..site import Site, expect
from .edge import MB, Attempt, Edge, marked
from .server import PLAY, become_a_member

# Beyond those that a case counts.
SPARE_FILES = 200


def _allow_files(count: int) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    needed = count + SPARE_FILES
    expect(needed <= hard, f"not tried: it needs {needed:,} open files, and `ulimit -Hn` is {hard:,}")
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, needed), hard))


def _server(site: Site, is_member: bool) -> Server:
    """Its runs stay at work, waiting to ask again a provider that is down."""
    site.add(PLAY)
    site.provider.is_down = True
    site.configure(retry={"base_delay": "1h", "max_delay": "1h", "give_up_after": "24h"}, snapshots={"enabled": False})
    server = Server(site)
    if is_member:
        become_a_member(server)
    return server


def _verdict(server: Server, last: Answer) -> str:
    server.call("GET", "health")
    server.process.kill()
    return marked(f"{last.status} {last.text}", last.status >= 400)


def _streams(is_member: bool) -> Attempt:
    def attempt(site: Site, count: int) -> str:
        _allow_files(count)
        server = _server(site, is_member)
        path = f"runs/{server.call('POST', 'runs', {'task': PLAY.task})['run_id']}/events"
        with ExitStack() as streams:
            *others, last = (streams.enter_context(server.open("GET", path)) for _ in range(count))
            expect(all(other.status == 200 for other in others), "a stream before the last was refused")
            return _verdict(server, Answer(last.status, ""))

    return attempt


def _runs(is_member: bool) -> Attempt:
    def attempt(site: Site, count: int) -> str:
        # A run holds its lock and its workspace's folder.
        _allow_files(2 * count)
        server = _server(site, is_member)
        for _ in range(count - 1):
            server.call("POST", "runs", {"task": PLAY.task})
        return _verdict(server, server.send("POST", "runs", {"task": PLAY.task}))

    return attempt


EDGES = [
    Edge("a member's streams", 100, "429 ", _streams(is_member=True)),
    Edge("a member's runs at work", 20, "20 runs at work", _runs(is_member=True)),
    Edge("the owner's streams", 10_000, "429 ", _streams(is_member=False), is_slow=True),
    Edge(
        "the owner's runs at work", 10_000, "10000 runs at work", _runs(is_member=False), is_slow=True, memory=4096 * MB
    ),
]
