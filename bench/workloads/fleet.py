"""Many short chains at once in one server."""

import time
from collections.abc import Iterator
from statistics import median

from .. import procfs
from ..herd import Herd
from ..options import Options
from ..results import Broken, Column, Figures
from ..scratch import Scratch
from ..server import Server

STEPS = 20
DELAY = 0.2
CONSOLE = ("/", "/api/session", "/api/runs?limit=50")
"""Its page, and the calls with which it shows the list of runs."""


def fleet(options: Options) -> Iterator[Column]:
    """200 runs of 20 steps in one server, with replies that take 0.2 s"""
    yield _measure(options, options.size(options.runs, full=200, quick=10), together=False)


def crowd(options: Options) -> Iterator[Column]:
    """the same with 2,000 runs, which are all live before any gets a reply"""
    yield _measure(options, options.size(options.runs, full=2000, quick=20), together=True)


def _measure(options: Options, runs: int, together: bool) -> Column:
    with (
        Scratch(options.scratch) as scratch,
        Herd(options.longhaul, scratch, runs=runs, steps=STEPS, delay=DELAY, together=together) as herd,
    ):
        server = Server(options.longhaul, scratch, herd.provider.url)
        console_ms: list[float] = []

        def open_console() -> None:
            began = time.perf_counter()
            for path in CONSOLE:
                server.fetch(path)
            console_ms.append((time.perf_counter() - began) * 1000)

        seconds, floor = herd.drive(server, open_console), (STEPS + 1) * DELAY
        if herd.provider.replies != runs * (STEPS + 1):
            raise Broken(f"{runs} runs of {STEPS} steps made {herd.provider.replies} requests.")
        figures: Figures = {
            "runs": runs,
            "most_runs_at_once": herd.most_live,
            "wall_s": seconds,
            "floor_s": floor,
            "wall_over_floor": seconds / floor,
            "server_cpu_s": procfs.cpu_seconds(server.process.pid),
            "provider_cpu_s": herd.provider.cpu_seconds(),
            "peak_memory_mb": procfs.peak_memory_mb(server.process.pid),
            "private_memory_mb": procfs.private_memory_mb(server.process.pid),
            "console_ms": median(console_ms),
            "console_ms_slowest": max(console_ms),
        }
    return Column(options.longhaul.name, figures)
