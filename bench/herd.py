"""Leads many runs of Longhaul through the same notes at once."""

import asyncio
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Self

from . import notes
from .longhaul import Longhaul
from .provider import Exchange, Provider
from .results import Broken
from .scratch import Scratch
from .server import Server
from .wire import Call, Reply, Request

STALL_SECONDS = 120
WATCH_SECONDS = 0.5


class Herd:
    """Each request's last note tells where its run is, so the provider keeps nothing for a run, and parses nothing.

    With `together`, no run gets its first reply until all have asked for theirs.
    """

    def __init__(
        self, longhaul: Longhaul, scratch: Scratch, *, runs: int, steps: int, delay: float, together: bool = False
    ) -> None:
        for step in range(1, steps + 1):
            notes.write(scratch.workspace, step)
        self.provider = Provider(self._answer, observe=self._record, metered=False)
        self.live = self.most_live = 0
        """Runs that have asked for their first reply, and have not got their last."""
        self._longhaul, self._runs, self._steps, self._delay = longhaul, runs, steps, delay
        self._gate = asyncio.Event() if together else None
        self._finished = 0
        self._all_answered = threading.Event()

    def __enter__(self) -> Self:
        self.provider.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self.provider.__exit__()

    def drive(self, server: Server, watch: Callable[[], None]) -> float:
        """Starts the runs, and returns the seconds until the API lists them all as completed.

        `watch` is called twice a second meanwhile.
        """
        began = progressed = time.perf_counter()
        with ThreadPoolExecutor(1) as background:
            starting, seen = background.submit(server.start_runs, self._runs), (0, 0)
            while True:
                watch()
                if self._all_answered.wait(WATCH_SECONDS):
                    break
                if starting.done():
                    starting.result()
                if seen != (progress := (self.provider.replies, self.live)):
                    seen, progressed = progress, time.perf_counter()
                else:
                    self._check_patience(server, progressed)
            starting.result()
        progressed = time.perf_counter()
        while server.statuses()["completed"] < self._runs:
            self._check_patience(server, progressed)
            time.sleep(0.02)
        return time.perf_counter() - began

    def _check_patience(self, server: Server, progressed: float) -> None:
        silence = time.perf_counter() - progressed
        if silence > 5:
            statuses = server.statuses()
            if silence > STALL_SECONDS:
                raise Broken(f"Nothing has happened for {STALL_SECONDS} s. The runs are {dict(statuses)}.")

    def _answer(self, request: Request) -> Reply:
        if self._longhaul.wants_summary(request):
            return Reply(notes.filler(self._steps + self.provider.replies).decode(), delay=self._delay)
        done = notes.latest(request.body)
        if done == self._steps:
            return Reply("Done.", delay=self._delay)
        if not done:
            self.live += 1
            self.most_live = max(self.most_live, self.live)
            if self._gate and self.live == self._runs:
                self._gate.set()
        step = self._longhaul.read(notes.path(done + 1), notes.heading(done + 1))
        return Reply(calls=[Call(f"call_{done + 1}", step.tool, step.arguments)], delay=self._delay, gate=self._gate)

    def _record(self, exchange: Exchange) -> None:
        if not exchange.reply.calls and not self._longhaul.wants_summary(exchange.request):
            self.live -= 1
            self._finished += 1
            if self._finished == self._runs:
                self._all_answered.set()
