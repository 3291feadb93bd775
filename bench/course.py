"""Leads one agent through a series of steps, and times it from the provider's side."""

import os
import select
from array import array
from collections.abc import Iterable
from typing import Self

from . import notes
from .agent import WINDOW, Agent, Step
from .provider import Exchange, Provider
from .results import Broken
from .scratch import Command, Process, Scratch
from .wire import Call, Reply, Request

STALL_SECONDS = 300
SUMMARY_SEEDS = 10**9
"""Beyond any step, so that no summary repeats a note."""


class Course:
    """One provider for any number of turns, which must follow each other."""

    def __init__(self, agent: Agent, scratch: Scratch, window: int = WINDOW, summary_bytes: int = notes.SIZE) -> None:
        self.process: Process
        self.request: Request
        """The latest that asked for a step."""
        self.launch_ms = 0.0
        """From starting the latest process to its first request."""
        self.step_ms = array("d")
        """For each step, the time until the agent asked for the next, less the provider's time for summaries."""
        self.prompt_tokens = array("q")
        self.requests = self.tokens = self.cached = self.output = self.largest_prompt = 0
        self.checkpoints = 0
        """Requests for a summary that follow each other count as one."""
        self._is_summarising = False
        self._agent, self._scratch, self._summary_bytes = agent, scratch, summary_bytes
        self._provider = Provider(self._answer, observe=self._record, window=window)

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
            if not self._is_summarising:
                self.checkpoints += 1
            self._is_summarising = True
            return Reply(notes.filler(SUMMARY_SEEDS + self.requests, self._summary_bytes).decode())
        self._is_summarising = False
        self.request = request
        if self._open and not self._open.is_proven(request):
            raise Broken(f"{self._agent.name} failed at {self._open}: {request.last_message()}")
        self._open = next(self._steps, None)
        if not self._open:
            self._is_done = True
            return Reply("Done.")
        self.step_ms.append(0)
        return Reply(self._open.text, [Call(f"call_{len(self.step_ms)}", self._open.tool, self._open.arguments)])

    def _record(self, exchange: Exchange) -> None:
        self._answered = exchange.answered
        self.requests += 1
        self.tokens += exchange.tokens
        self.cached += exchange.cached
        self.output += exchange.reply.tokens
        self.largest_prompt = max(self.largest_prompt, exchange.tokens)
        if exchange.reply.calls:
            self.prompt_tokens.append(exchange.tokens)
