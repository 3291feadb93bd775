"""Gives the tasks to one agent."""

import shutil
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..results import Broken
from .agents import Agent
from .site import Site
from .tasks import WARM_UP, Task

DEADLINE_SECONDS = 150
WARM_UP_SECONDS = 900
"""The server reads the agent's whole prompt for the first time, which takes minutes on a small machine."""


@dataclass(frozen=True)
class Result:
    name: str
    finished: bool
    exit: int | None
    """None if the agent was ended at the deadline."""
    seconds: float
    first_prompt_tokens: int | None

    @property
    def falsely_done(self) -> bool:
        return self.exit == 0 and not self.finished


def run(agent: Agent, tasks: Sequence[Task], site: Site, url: str, keep: Path | None) -> Iterator[Result]:
    warm_up = _attempt(agent, WARM_UP, site, url, keep)
    # A model may fail even this task. But if it never replied, the figures would only show a broken set-up.
    if warm_up.exit != 0 and not warm_up.first_prompt_tokens:
        last_words = (site.root / "stderr").read_text(errors="replace")[-1000:].strip()
        raise Broken(f"{agent.name} got no reply from {url} in its warm-up:\n{last_words}")
    for task in tasks:
        yield _attempt(agent, task, site, url, keep)


def _attempt(agent: Agent, task: Task, site: Site, url: str, keep: Path | None) -> Result:
    site.lay_out(task)
    command = agent.command(site, url, task.task)
    began = time.monotonic()
    code = site.run(command, WARM_UP_SECONDS if task is WARM_UP else DEADLINE_SECONDS)
    seconds = round(time.monotonic() - began, 1)
    result = Result(task.name, site.passes(task), code, seconds, agent.first_prompt_tokens(site))
    if keep:
        shutil.copytree(site.root, keep / agent.name / task.name, symlinks=True, ignore=_special_files)
    return result


def _special_files(folder: str, names: list[str]) -> list[str]:
    """Sockets and pipes cannot be copied."""
    return [name for name in names if Path(folder, name).is_socket() or Path(folder, name).is_fifo()]
