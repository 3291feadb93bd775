"""One agent plays a generated coding session, which keeps returning to files that it has read or changed."""

from collections.abc import Iterator
from dataclasses import replace
from statistics import fmean

from ..agent import Coder, Step
from ..cache import dollars
from ..coding.actions import Session
from ..coding.generator import generate
from ..coding.player import Player
from ..course import Course
from ..options import Options
from ..peers.pi import Pi
from ..results import Column
from ..scratch import Scratch

TASK = "Work through the tasks."
SUMMARY_BYTES = 4000
"""About the 700 words that Longhaul allows a checkpoint."""


def session(options: Options) -> Iterator[Column]:
    """500 steps of coding that revisit files: unseen edits and cost, beside pi"""
    script = generate(options.seed, options.size(options.steps, full=500, quick=25))
    longhaul = replace(options.longhaul, settings=[f"model.context_window={options.window}"])
    own = _measure(longhaul, script, options)
    yield own

    # A quick session must reach checkpoints too.
    every = options.size(None, full=30, quick=3)
    settings = [*longhaul.settings, f"context.checkpoint_every={every}"]
    yield _measure(replace(longhaul, name=f"Longhaul, every {every} steps", settings=settings), script, options)

    if options.peers:
        pi = replace(Pi.install(options.peers), window=options.window)
        yield _measure(pi, script, options)
        yield _measure(pi.with_mean_prompt(int(own.figures["mean_prompt_tokens"])), script, options)


def _measure(agent: Coder, script: Session, options: Options) -> Column:
    column = Column(agent.name, {}, {"prompt_tokens": [], "dollars": [], "unseen_edits": []})
    with Scratch(options.scratch) as scratch, Course(agent, scratch, options.window, SUMMARY_BYTES) as course:
        player = Player(script, agent, course, scratch.workspace)

        def route() -> Iterator[Step]:
            for remark, action in script.steps:
                yield from player.play(remark, action)
                column.series["prompt_tokens"].append(course.prompt_tokens[-1])
                column.series["dollars"].append(dollars(course.tokens, course.cached, course.output))
                column.series["unseen_edits"].append(player.unseen_edits)

        course.play(agent.run(scratch, course.url, TASK), route())
        player.check_files()
    column.figures = {
        "seed": str(options.seed),
        "window_tokens": options.window,
        "steps": len(script.steps),
        "edits": player.edits,
        "unseen_edits": player.unseen_edits,
        "unseen_percent": 100 * player.unseen_edits / max(player.edits, 1),
        "dollars": dollars(course.tokens, course.cached, course.output),
        "requests": course.requests,
        "checkpoints": course.checkpoints,
        "further_reads": player.further_reads,
        "mean_prompt_tokens": round(fmean(course.prompt_tokens)),
        "largest_prompt_tokens": course.largest_prompt,
        "input_tokens": course.tokens,
        "cached_percent": 100 * course.cached / course.tokens,
        "output_tokens": course.output,
    }
    return column
