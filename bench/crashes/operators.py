"""What a user does after each kill to get the runs going again, at a terminal or through the server."""

import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPException
from typing import Protocol

from .api import Server
from .journal import Run
from .site import Process, Site

WAITING = 3


class Operator(Protocol):
    def launch(self, runs: list[Run]) -> Process:
        """Starts a process that carries `runs` on, and exits when there is nothing left to do."""

    def is_finished(self, process: Process) -> bool:
        """Called once `process` is gone, killed or not. Raises `Failure` if it ended badly."""


class Terminal:
    def __init__(self, site: Site) -> None:
        self._site = site

    def launch(self, runs: list[Run]) -> Process:
        if not runs:
            return self._site.start(self._site.plays[0])
        if runs[0].status == "waiting":
            return self._site.spawn("answer", "yes", "--json")
        return self._site.spawn("resume", "--json")

    def is_finished(self, process: Process) -> bool:
        if process.was_killed() or (process.wait() == WAITING and '"status":"waiting"' in process.output):
            return False
        process.ends(0)
        return True


class Client:
    """Submits each play once. A run whose start was acknowledged is the server's own to resume."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._acknowledged: dict[str, str] = {}
        self._attending: Future[None] | None = None

    def launch(self, runs: list[Run]) -> Process:
        server = Server(self._site)
        thread = ThreadPoolExecutor(1)
        self._attending = thread.submit(self._attend, server, {run.play: run.id for run in runs})
        thread.shutdown(wait=False)
        return server.process

    def _attend(self, server: Server, stored: dict[str, str]) -> None:
        with suppress(ConnectionError, HTTPException):
            try:
                self._submit(server, stored)
                while any(self._status(server, run) == "running" for run in self._acknowledged.values()):
                    time.sleep(0.05)
            finally:
                server.process.child.terminate()

    def _submit(self, server: Server, stored: dict[str, str]) -> None:
        for play in self._site.plays:
            if play.name in self._acknowledged:
                continue
            if run := stored.get(play.name):
                if self._status(server, run) == "interrupted":
                    server.call("POST", f"runs/{run}/resume", {})
            else:
                workspace, settings = str(self._site.workspace(play)), self._site.settings(play)
                new = {"task": play.task, "workspace": workspace, "settings": settings}
                run = server.call("POST", "runs", new)["run_id"]
            self._acknowledged[play.name] = run

    @staticmethod
    def _status(server: Server, run: str) -> str:
        return str(server.call("GET", f"runs/{run}")["status"])

    def is_finished(self, process: Process) -> bool:
        if self._attending:
            self._attending.result()
        if process.was_killed():
            return False
        process.ends(0)
        return True
