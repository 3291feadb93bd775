"""Clocks that can be set, by libfaketime."""

import subprocess
from functools import cache
from pathlib import Path

from .site import Failure, Site, program

MAX_TRIES = 5


@cache
def _library() -> str:
    ask = [program("faketime", "faketime"), "-m", "-f", "+0", "printenv", "LD_PRELOAD"]
    # It fails if an earlier process with the same id has left its files in /dev/shm.
    for _ in range(MAX_TRIES):
        answer = subprocess.run(ask, check=False, capture_output=True, text=True)
        if answer.returncode == 0:
            return answer.stdout.strip()
    raise Failure(f"faketime failed: {answer.stderr}")


def _remove_shared_memory(site: Site) -> None:
    """libfaketime often leaves these files behind."""
    for process in site.processes:
        for name in ["faketime_shm", "sem.faketime_sem"]:
            Path(f"/dev/shm/{name}_{process.child.pid}").unlink(missing_ok=True)


class Clock:
    """The time of day of the site's processes, which can be set while they run."""

    def __init__(self, site: Site, moves_monotonic: bool = False) -> None:
        site.closing.callback(_remove_shared_memory, site)
        self._file = site.root / "clock"
        self.set("+0")
        site.environment |= {
            "LD_PRELOAD": _library(),
            "FAKETIME_TIMESTAMP_FILE": str(self._file),
            "FAKETIME_NO_CACHE": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "0" if moves_monotonic else "1",
            "NO_FAKE_STAT": "1",
        }

    def set(self, offset: str) -> None:
        draft = self._file.with_suffix(".new")
        draft.write_text(offset)
        draft.replace(self._file)
