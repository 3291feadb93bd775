"""Shows, without a model, that each check tells a task that is done from one that is not."""

from collections.abc import Sequence

from ..scratch import Command
from .site import CHECK_SECONDS, Site
from .tasks import Task


def run(tasks: Sequence[Task], site: Site) -> bool:
    """Prints the names of the faulty tasks."""
    faults = [f"{task.name}: {fault}" for task in tasks if (fault := _fault(task, site))]
    print(*faults, f"{len(tasks) - len(faults)} of {len(tasks)} checks are sound.", sep="\n")
    return not faults


def _fault(task: Task, site: Site) -> str | None:
    site.lay_out(task)
    if site.passes(task):
        return "the check passes on the untouched files"
    site.lay_out(task)
    site.answer.write_bytes(task.task.encode())
    if site.passes(task):
        return "the check passes if the answer only repeats the task"
    if not task.solution:
        return "there is no solution"
    site.lay_out(task)
    if site.run(Command(["sh", "-ec", task.solution]), CHECK_SECONDS) != 0:
        return "the solution fails"
    return None if site.passes(task) else "the check fails after the solution"
