"""The searches with which a long chain ends."""

from collections.abc import Iterator
from statistics import median

from .. import notes, procfs
from ..agent import Step
from ..course import Course
from ..longhaul import Longhaul
from ..results import Figures

ROUNDS = 9


def recalls(longhaul: Longhaul, course: Course, steps: int, figures: Figures) -> Iterator[Step]:
    """Searches a chain of `steps`, and then adds the times to `figures`."""
    for number in range(ROUNDS):
        # From the first three quarters of the run, which have left the prompt.
        line = notes.text(1 + number * steps // 12).splitlines()[10].split()
        yield longhaul.recall(line[3].decode(), proof=b" ".join(line))
        yield longhaul.recall("note")
        yield longhaul.recall(f"absent{number}x missing{number}x")
    times = course.step_ms[steps:]
    figures |= {
        "recall_ms_first": times[0],
        "recall_ms_rare_word": median(times[0::3]),
        "recall_ms_word_in_every_step": median(times[1::3]),
        "recall_ms_no_match": median(times[2::3]),
        "peak_memory_mb_after_recall": procfs.peak_memory_mb(course.process.pid),
    }
