"""Finds the processes that a test has started, by a mark in their environment."""

import contextlib
import os
import time
from pathlib import Path

# In seconds, for anything. It is generous, since the machine may be busy, and still less than `sleep 600`.
MAX_WAIT = 300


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


def eventually(condition):
    began = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - began
        assert waited < MAX_WAIT, f"Still waiting. Running: {descendants()}"
        # Looking through all processes is costly, so a long wait does it less often.
        time.sleep(min(0.05 + waited / 10, 0.5))
    return value
