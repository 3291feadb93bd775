"""Leads one agent through a series of steps, and times it from the provider's side."""

import os
import select
from array import array
from collections.abc import Iterable
from typing import Self

from . import notes
from .agent import WINDOW, Agent, Step
from .cache import billed
from .provider import Exchange, Provider
from .results import Broken
from .scratch import Command, Process, Scratch
from .wire import Call, Reply, Request

STALL_SECONDS = 300
SUMMARY_SEEDS = 10**9
"""Beyond any step, so that no summary repeats a note."""


class Course:
    """One provider for any number of turns, which must follow each other."""

    def __init__(self, agent: Agent, scratch: Scratch) -> None:
        self.process: Process
        self.launch_ms = 0.0
        """From starting the latest process to its first request."""
        self.step_ms = array("d")
        """For each step, the time until the agent asked for the next, less the provider's time for summaries."""
        self.prompt_tokens = array("q")
        self.billed_so_far = array("q")
        self.requests = self.tokens = self.cached = self.largest_prompt = 0
        self._agent, self._scratch = agent, scratch
        self._provider = Provider(self._answer, observe=self._record, window=WINDOW)

    def __enter__(self) -> Self:
        self.url = self._provider.__enter__().url
        return self

    def __exit__(self, *_: object) -> None:
        self._provider.__exit__()

    def play(self, command: Command, steps: Iterable[Step] = ()) -> None:
        """Runs `command` to its end. Each step is drawn only when the agent asks for it, outside the agent's time."""
        self._steps, self._is_done = iter(steps), False
        self._open: Step | None = None
        self._first_arrival = self._answered = 0.0
        self.process = self._scratch.start(command)
        self._wait()
        if not self._is_done:
            raise Broken(f"{self._agent.name} stopped after {len(self.step_ms)} steps.")
        self.launch_ms = (self._first_arrival - self.process.launched) * 1000

    def _wait(self) -> None:
        # Unlike `Popen.wait` with a timeout, this does not poll, and so never takes the interpreter from the provider.
        handle, seen = os.pidfd_open(self.process.pid), self.requests
        try:
            while not select.select([handle], [], [], STALL_SECONDS)[0]:
                if seen == self.requests:
                    raise Broken(f"{self._agent.name} has been silent for {STALL_SECONDS} s.")
                seen = self.requests
        finally:
            os.close(handle)
        self.process.finish()

    def _answer(self, request: Request) -> Reply:
        self._first_arrival = self._first_arrival or request.arrived
        if self._open:
            self.step_ms[-1] += (request.arrived - self._answered) * 1000
        if self._agent.wants_summary(request):
            return Reply(notes.filler(SUMMARY_SEEDS + self.requests).decode())
        if self._open and not self._open.is_proven(request):
            messages = request.json.get("messages") or request.json["input"]
            raise Broken(f"{self._agent.name} failed at {self._open}: {str(messages[-1])[:1000]}")
        self._open = next(self._steps, None)
        if not self._open:
            self._is_done = True
            return Reply("Done.")
        self.step_ms.append(0)
        return Reply(calls=[Call(f"call_{len(self.step_ms)}", self._open.tool, self._open.arguments)])

    def _record(self, exchange: Exchange) -> None:
        self._answered = exchange.answered
        self.requests += 1
        self.tokens += exchange.tokens
        self.cached += exchange.cached
        self.largest_prompt = max(self.largest_prompt, exchange.tokens)
        if exchange.reply.calls:
            self.prompt_tokens.append(exchange.tokens)
            self.billed_so_far.append(round(billed(self.tokens, self.cached)))
