"""Chooses when to kill.

An instant is drawn in terms of the run's progress and not in seconds, so that kills cover the whole run on a fast
machine and a slow one alike.
"""

import random
import statistics
import time
from collections import deque
from itertools import pairwise
from typing import NamedTuple

from .provider import PlayProvider
from .site import PATIENCE, Process, expect

START_UP_SHARE = 0.3


class Instant(NamedTuple):
    # How many of the script's steps must have been requested. `None` counts from the launch instead.
    after_steps: int | None
    # The further wait, as a share of the usual time for a step or for starting up.
    delay: float


def draw(chance: random.Random, kills: int, steps: int) -> list[Instant]:
    return [
        Instant(None, chance.uniform(0, 1.1))
        if chance.random() < START_UP_SHARE
        else Instant(step, chance.uniform(0, 1.5))
        for step in sorted(chance.randint(1, steps) for _ in range(kills))
    ]


class Pace:
    """Learns how long starting up and taking a step take here."""

    def __init__(self) -> None:
        self._start_ups = deque([0.03], maxlen=9)
        self._steps = deque([0.02], maxlen=50)

    def learn(self, launched: float, request_times: list[float]) -> None:
        self._start_ups.extend(first - launched for first in request_times[:1])
        self._steps.extend(later - earlier for earlier, later in pairwise(request_times))

    def wait(self, instant: Instant, process: Process, provider: PlayProvider, earlier_requests: int) -> None:
        """Returns at `instant`, or once `process` has exited."""
        if instant.after_steps is None:
            time.sleep(instant.delay * statistics.median(self._start_ups))
            return
        deadline = time.monotonic() + PATIENCE
        with provider.asked:
            while process.is_alive():
                steps = {request.place for request in provider.log if not request.place.is_checkpoint}
                if len(provider.log) > earlier_requests and len(steps) >= instant.after_steps:
                    break
                expect(time.monotonic() < deadline, f"{process.log.name} hung")
                provider.asked.wait(0.01)
        time.sleep(instant.delay * statistics.mean(self._steps))
