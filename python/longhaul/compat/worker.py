"""Works on a task in a Python process of its own, which can serve its tools after the caller has exited."""

from __future__ import annotations

import asyncio
import json
import os
import sys
import threading
from pathlib import Path
from typing import Any

from .._binary import spawn
from .._json import to_json
from .._store import Store
from .._threads import in_thread
from ..errors import LonghaulError
from .setup import Setup
from .tasks import Task


async def launch(task: Task, text: str | None, force_new: bool = False) -> dict[str, Any]:
    """Returns once the turn is under way. The order goes through a pipe, as it may hold keys."""
    try:
        order = to_json({"setup": task.setup, "task_id": task.folder, "text": text, "force_new": force_new})
    except TypeError as error:
        raise LonghaulError(f"A background task needs its hooks' callbacks as 'file.py:name': {error}") from error
    log_path = Store(task.setup.home).path("logs", str(task.folder), ".log")
    # The worker is to find the modules that this process finds: this package, and those of hooks.
    env = {"PYTHONPATH": os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)}
    # And no others: `-c` puts the current folder first, where an agent may have written a `random.py`.
    code = f"import sys; sys.path[:] = filter(None, sys.path); from {__name__} import main; main()"
    with log_path.open("ab") as log:
        process = spawn([sys.executable, "-u", "-c", code], env, log)

    def hand_over() -> str:
        assert process.stdin and process.stdout
        with process.stdin:
            process.stdin.write(order.encode())
        threading.Thread(target=process.wait, daemon=True).start()
        with process.stdout:
            return str(json.loads(process.stdout.readline() or json.dumps(f"The worker failed; see {log_path}.")))

    if problem := await in_thread(hand_over):
        raise LonghaulError(problem)
    return {"pid": process.pid, "log_path": str(log_path)}


def main() -> None:
    order = json.loads(sys.stdin.buffer.read())
    # What tools print belongs in the log, and the pipe is for one line: the problem, or an empty one.
    pipe = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)

    def report(problem: str) -> None:
        if not pipe.closed:
            with pipe:
                print(json.dumps(problem), file=pipe)

    task = Task(Setup.of(order["setup"]), order["task_id"])
    try:
        result = asyncio.run(task.work(order["text"], order["force_new"], lambda _: report("")))
    except LonghaulError as error:
        report(str(error))
        raise
    report("")
    print(f"Run {result.run} is {result.status}: {result.text}")
