"""What Linux tells of a live process."""

import os
from contextlib import suppress
from pathlib import Path


def peak_memory_mb(pid: int) -> float:
    """The most that has been resident, the program's own code included."""
    return _status_mb(pid, "VmHWM")


def private_memory_mb(pid: int) -> float:
    """Heap and stacks that are resident now."""
    return _status_mb(pid, "RssAnon")


def cpu_seconds(pid: int) -> float:
    """Of the process and all its descendants, live or waited for."""
    after_name = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    seconds = sum(int(ticks) for ticks in after_name[11:15]) / os.sysconf("SC_CLK_TCK")
    for thread in Path(f"/proc/{pid}/task").iterdir():
        with suppress(FileNotFoundError, ProcessLookupError):
            for child in (thread / "children").read_text().split():
                with suppress(FileNotFoundError, ProcessLookupError):
                    seconds += cpu_seconds(int(child))
    return seconds


def _status_mb(pid: int, field: str) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().partition(f"{field}:")[2].split()[0]) / 1024
