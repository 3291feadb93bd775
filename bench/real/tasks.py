"""Reads a file of tasks."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..results import Broken

TASKS = Path(__file__).with_name("tasks.json")
FURTHER_SETS = [Path(__file__).with_name(name) for name in ("second_set.json", "third_set.json")]


@dataclass(frozen=True)
class Task:
    name: str
    task: str
    files: Mapping[str, str]
    check: str
    """A shell command that exits with 0 if the task is done. `$ANSWER` names the agent's standard output."""
    solution: str | None = None
    """A shell command that does the task, and prints the answer if one is asked for."""

    def __post_init__(self) -> None:
        if not all(isinstance(text, str) for text in (self.name, self.task, self.check, *self.files.values())):
            raise ValueError(f"{self.name} has a field that is not a string")
        # The name becomes that of a folder.
        if self.name in ("", ".", "..") or "/" in self.name:
            raise ValueError(f"{self.name!r} cannot name a task")
        if any(Path(name).is_absolute() or ".." in Path(name).parts for name in self.files):
            raise ValueError(f"{self.name} has a file outside its workspace")


WARM_UP = Task("warm-up", "Reply with the word ready.", {}, "true")


def load(file: Path, only: Sequence[str] = ()) -> list[Task]:
    try:
        tasks = [Task(**fields) for fields in json.loads(file.read_bytes())]
    except (OSError, ValueError, TypeError, AttributeError) as problem:
        raise Broken(f"{file} is not a list of tasks: {problem}") from problem
    names = {task.name for task in tasks} - {WARM_UP.name}
    if not tasks or len(names) < len(tasks):
        raise Broken(f"{file} must hold tasks with different names, none of them {WARM_UP.name}.")
    if unknown := set(only) - names:
        raise Broken(f"{file} has no task {min(unknown)}.")
    return [task for task in tasks if not only or task.name in only]
