"""A provider on loopback that speaks the plays, fails at seeded times, and logs what it is asked."""

import random
import threading
import time
from dataclasses import replace
from typing import NamedTuple

from ..cache import TOKEN_BYTES
from ..provider import Provider
from ..wire import Request, Response, encode, refusal, text_of
from .script import Place, Play, play_named_in

FAULTS = ["429", "500", "cut", "reset"]
LONGEST_THOUGHT = 0.004


class Attempt(NamedTuple):
    place: Place
    fault: str | None
    time: float


class PlayProvider(Provider):
    """Whether an attempt fails depends on the seed, its place and its number there, and not on the order of requests."""

    def __init__(self, seed: str, fault_rate: float) -> None:
        super().__init__(self._respond, metered=False)
        self.plays: dict[str, Play] = {}
        self.log: list[Attempt] = []
        self.latest: Request | None = None
        self.asked = threading.Condition()
        # While this is set, every request fails, and none is logged.
        self.is_down = False
        self._seed, self._fault_rate = seed, fault_rate

    def _respond(self, request: Request) -> Response:
        self.latest = request
        if self.is_down:
            return replace(refusal(500, "Try again."), hang_up="close")
        prompt = "\n".join(text_of(message.get("content")) for message in request.json["messages"])
        play = self.plays.get(play_named_in(prompt))
        if play is None:
            return refusal(400, "The prompt names no play.")
        place = play.locate(request.headers["x-longhaul-agent"], request.purpose, prompt)
        fault, chance = self._admit(place)
        delay = chance.uniform(0, LONGEST_THOUGHT)
        if fault in ("429", "500"):
            return replace(refusal(int(fault), "Try again."), delay=delay)
        response = encode(request, play.reply(place, prompt), 0, len(request.body) // TOKEN_BYTES, 0)
        if fault is None:
            return replace(response, delay=delay)
        # The first event holds the whole reply. A third of the broken streams lack only the events that end them.
        first = response.body[: response.body.index(b"\n\n") + 2]
        part = first[: chance.randrange(len(first) * 3 // 2)]
        return replace(response, body=part, delay=delay, hang_up="reset" if fault == "reset" else "close")

    def _admit(self, place: Place) -> tuple[str | None, random.Random]:
        """Logs a request, and returns its fault and the source of its other chances."""
        with self.asked:
            number = sum(attempt.place == place for attempt in self.log)
            chance = random.Random(f"{self._seed}/{place}/{number}")
            fault = chance.choice(FAULTS) if chance.random() < self._fault_rate else None
            self.log.append(Attempt(place, fault, time.monotonic()))
            self.asked.notify_all()
        return fault, chance
