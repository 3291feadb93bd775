"""Ends what a command leaves running, which would otherwise take the cores from the next task."""

import ctypes
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36


@contextmanager
def contained() -> Iterator[None]:
    """Leaving the block ends the processes that were started in it, and their descendants."""
    # Agents give their commands sessions of their own, so a signal to a group would miss them. With this setting, an
    # orphaned descendant becomes a child of this process.
    if ctypes.CDLL(None, use_errno=True).prctl(PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0))):
        raise OSError(ctypes.get_errno(), "This process cannot adopt its descendants")
    earlier = _children()
    try:
        yield
    finally:
        # A child keeps its id until it is waited for, so no stranger can get the signal.
        while children := _children() - earlier:
            for pid in children:
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)


def _children() -> set[int]:
    children = set()
    for folder in Path("/proc").iterdir():
        if folder.name.isdecimal():
            with suppress(OSError):
                # The program's name comes first, in brackets, and may hold spaces.
                parent = (folder / "stat").read_bytes().rpartition(b")")[2].split()[1]
                if int(parent) == os.getpid():
                    children.add(int(folder.name))
    return children
