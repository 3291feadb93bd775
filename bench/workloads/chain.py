"""One agent reads a note in each step, from a provider that answers at once."""

from collections.abc import Iterator
from statistics import fmean, median

from .. import notes, procfs
from ..agent import Reader, Step
from ..cache import billed
from ..course import Course
from ..longhaul import Longhaul
from ..options import Options
from ..peers.langgraph import LangGraph
from ..peers.pi import Pi
from ..results import Column, Figures
from ..scratch import Scratch
from .recall import recalls

TASK = "Read the notes, one after another."


def chain(options: Options) -> Iterator[Column]:
    """1,000 steps, beside pi and LangGraph"""
    steps = options.size(options.steps, full=1000, quick=70)
    own = _measure(options.longhaul, options, steps)
    yield own
    if options.peers:
        yield _measure(Pi.install(options.peers), options, steps)
        yield _measure(Pi.install(options.peers, compact_at=int(own.figures["largest_prompt_tokens"])), options, steps)
        yield _measure(LangGraph.install(options.peers), options, steps)


def long(options: Options) -> Iterator[Column]:
    """100,000 steps, and then `recall` over them"""
    steps = options.size(options.steps, full=100_000, quick=150)
    yield _measure(options.longhaul, options, steps, with_recall=True)


def _measure(agent: Reader, options: Options, steps: int, with_recall: bool = False) -> Column:
    figures: Figures = {"steps": steps}
    repeats = options.size(None, full=5, quick=1)
    with Scratch(options.scratch) as scratch, Course(agent, scratch) as course:

        def route() -> Iterator[Step]:
            for step in range(1, steps + 1):
                yield agent.read(notes.write(scratch.workspace, step), notes.heading(step))
            figures.update(_so_far(course))
            if with_recall and isinstance(agent, Longhaul):
                yield from recalls(agent, course, steps, figures)

        course.play(agent.run(scratch, course.url, TASK), route())
        if isinstance(agent, Longhaul):
            agent.complete_index(scratch, course.url)
        figures["disk_mb"] = scratch.disk_mb()
        figures["disk_bytes_a_step"] = round(scratch.disk_mb() * 2**20 / steps)

        launches, resumes = [], []
        for _ in range(repeats):
            launches.append(_launch_ms(agent, options))
            course.play(agent.send(scratch, course.url, "Is anything left?"))
            resumes.append(course.launch_ms)
        figures |= {"launch_ms": median(launches), "resume_ms": median(resumes), "resume_ms_first": resumes[0]}
    return Column(agent.name, figures)


def _so_far(course: Course) -> Figures:
    times = course.step_ms
    return {
        "requests": course.requests,
        "step_ms": median(times),
        "step_ms_first_100": median(times[:100]),
        "step_ms_last_100": median(times[-100:]),
        "step_ms_mean": fmean(times),
        "step_ms_slowest": max(times),
        "first_prompt_tokens": course.prompt_tokens[0],
        "largest_prompt_tokens": course.largest_prompt,
        "input_tokens": course.tokens,
        "cached_percent": 100 * course.cached / course.tokens,
        "billed_tokens": round(billed(course.tokens, course.cached)),
        "cpu_s": procfs.cpu_seconds(course.process.pid),
        "peak_memory_mb": procfs.peak_memory_mb(course.process.pid),
        "private_memory_mb": procfs.private_memory_mb(course.process.pid),
    }


def _launch_ms(agent: Reader, options: Options) -> float:
    with Scratch(options.scratch) as scratch, Course(agent, scratch) as course:
        course.play(agent.run(scratch, course.url, TASK))
        return course.launch_ms
