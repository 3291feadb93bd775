"""Clocks that can be set, by libfaketime."""

import subprocess

from .site import Site, program


class Clock:
    """The time of day of the site's processes, which can be set while they run."""

    def __init__(self, site: Site, moves_monotonic: bool = False) -> None:
        ask = [program("faketime", "faketime"), "-m", "-f", "+0", "printenv", "LD_PRELOAD"]
        self._file = site.root / "clock"
        self.set("+0")
        site.environment |= {
            "LD_PRELOAD": subprocess.run(ask, check=True, capture_output=True, text=True).stdout.strip(),
            "FAKETIME_TIMESTAMP_FILE": str(self._file),
            "FAKETIME_NO_CACHE": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "0" if moves_monotonic else "1",
            "NO_FAKE_STAT": "1",
        }

    def set(self, offset: str) -> None:
        draft = self._file.with_suffix(".new")
        draft.write_text(offset)
        draft.replace(self._file)
