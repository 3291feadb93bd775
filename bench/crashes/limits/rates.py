"""The server's limits that time lifts, or sets."""

import re
from collections.abc import Callable
from typing import NamedTuple

from ..api import Answer, Server
from ..faketime import Clock
from ..site import Site, expect
from .edge import Edge, cap_memory, marked
from .server import PASSWORD, PLAY, become_a_member

MINUTE, HOUR, DAY = 60, 3600, 86_400
# The server's clocks run at this speed, so that a slow machine too fills a window early in it.
SPEED = "x0.05"

# Makes the try of the given number, from 0.
Try = Callable[[Server, int], Answer]


class Rate(NamedTuple):
    name: str
    most: int
    seconds: int
    once: Try
    # The status of a try that is let through.
    status: int
    is_slow: bool = False
    # Makes the given number of tries, faster than one by one.
    in_bulk: Callable[[Server, int], object] | None = None

    def check(self, site: Site) -> None:
        cap_memory(site)
        site.add(PLAY)
        clock = Clock(site, moves_monotonic=True)
        clock.set(f"+0 {SPEED}")
        server = Server(site)

        def gets(status: int, number: int, when: str) -> str:
            answer = self.once(server, number)
            expect(answer.status == status, f"try {number + 1:,} got {answer} {when}")
            return answer.text

        if self.in_bulk:
            self.in_bulk(server, self.most - 1)
        for number in range(self.most - 1 if self.in_bulk else 0, self.most):
            gets(self.status, number, "within the limit")
        refusal = gets(429, self.most, "past the limit")
        stated = re.search(r"in (\d+) seconds", refusal)
        wait = int(stated[1]) if stated else 0
        expect(self.seconds - 30 <= wait <= self.seconds + 1, f"the window is not {self.seconds} s: {refusal}")
        clock.set(f"+{wait - 2} {SPEED}")
        gets(429, self.most, "just before the window's end")
        clock.set(f"+{wait} {SPEED}")
        gets(self.status, self.most, "after the window's end")
        server.stop()


def _wrong_password(name: Callable[[int], str], host: Callable[[int], int]) -> Try:
    def once(server: Server, number: int) -> Answer:
        server.client = f"127.0.0.{host(number)}"
        return server.send("POST", "login", {"name": name(number), "password": "not the password"})

    return once


def _register(server: Server, number: int) -> Answer:
    server.call("PUT", "registration", {"open": True})
    return server.send("POST", "register", {"name": f"n{number}", "password": PASSWORD})


def _requests(server: Server, count: int) -> None:
    statuses = server.repeat("tokens", count)
    expect(statuses == {200: count}, f"requests within the limit got {statuses}")


def _idle_login(site: Site, minutes: int) -> str:
    site.add(PLAY)
    clock, server = Clock(site), Server(site)
    become_a_member(server)
    # The time counts from the last use, not from logging in.
    clock.set(f"+{10 * DAY}")
    server.call("GET", "runs")
    clock.set(f"+{10 * DAY + minutes * MINUTE}")
    answer = server.send("GET", "runs")
    server.stop()
    return marked(f"{answer.status} {answer.text}", answer.status >= 400)


EDGES: list[Rate | Edge] = [
    Rate("requests", 30_000, MINUTE, lambda api, _: api.send("GET", "tokens"), 200, is_slow=True, in_bulk=_requests),
    Rate("tests of a model", 10, MINUTE, lambda api, _: api.send("POST", "models/test", {"set": {}}), 200),
    Rate("registrations", 10, HOUR, _register, 200),
    Rate("wrong passwords for a name from an address", 5, MINUTE, _wrong_password(lambda _: "mei", lambda _: 1), 401),
    Rate("wrong passwords from an address", 50, 15 * MINUTE, _wrong_password(lambda n: f"n{n}", lambda _: 1), 401),
    Rate("wrong passwords for a name", 200, HOUR, _wrong_password(lambda _: "mei", lambda n: 1 + n), 401, is_slow=True),
    Edge("minutes that a login is unused", 30 * DAY // MINUTE - 1, "401 ", _idle_login, step=2),
]
