"""One agent runs `true` in each step, in its sandbox."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from statistics import fmean, median

from .. import notes
from ..agent import Commander
from ..course import Course
from ..longhaul import Longhaul
from ..options import Options
from ..peers.codex import Codex
from ..results import Broken, Column, Figures
from ..scratch import Scratch

FILES = 20


def shell(options: Options) -> Iterator[Column]:
    """200 sandboxed commands, each with its snapshot, beside Codex"""
    yield _measure(options.longhaul, options)
    if options.peers:
        yield _measure(Codex.install(options.peers), options)


def _measure(agent: Commander, options: Options) -> Column:
    steps = options.size(options.steps, full=200, quick=10)
    with Scratch(options.scratch) as scratch, Course(agent, scratch) as course:
        for number in range(FILES):
            notes.write(scratch.workspace, number)
        # Longhaul knows that a bare `true` only reads, and would take no snapshot. The variable prevents that, and its
        # changing value keeps the steps from looking like a loop.
        commands = [f"STEP={step} true" for step in range(steps)] + ["touch ../outside; true"]
        course.play(agent.run(scratch, course.url, "Run the commands."), map(agent.shell, commands))
        if (scratch.root / "outside").exists():
            raise Broken(f"{agent.name} ran its commands without a sandbox.")
        times = course.step_ms[:steps]
        figures: Figures = {
            "steps": steps,
            "step_ms": median(times),
            "step_ms_mean": fmean(times),
            "step_ms_first": times[0],
        }
        if isinstance(agent, Longhaul) and _count_snapshots(scratch) < steps:
            raise Broken("Longhaul did not take a snapshot in every step.")
        return Column(agent.name, figures)


def _count_snapshots(scratch: Scratch) -> int:
    with closing(sqlite3.connect(scratch.home / "longhaul" / "journal.db")) as journal:
        return int(journal.execute("SELECT count(json_extract(body, '$.snapshot')) FROM events").fetchone()[0])
