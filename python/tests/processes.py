"""Finds the processes that a test has started, by a mark in their environment."""

import contextlib
import os
import time
from pathlib import Path


def descendants():
    """The command line of each, by its id. They are found even after their parent has died."""
    mark = f"HOME={os.environ['HOME']}\0".encode()
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if mark in (folder / "environ").read_bytes():
                found[int(folder.name)] = (folder / "cmdline").read_text().replace("\0", " ").strip()
    return found


def is_sleeping():
    return "sleep 600" in descendants().values()


def eventually(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Still waiting. Running: {descendants()}"
        time.sleep(0.02)
    return value
