"""What the command line tells every workload."""

from dataclasses import dataclass
from pathlib import Path

from .longhaul import Longhaul


@dataclass(frozen=True)
class Options:
    longhaul: Longhaul
    scratch: Path
    """Where homes and workspaces are made."""
    peers: Path | None
    """Where the peers are installed, if they take part."""
    quick: bool
    steps: int | None
    runs: int | None
    slots: int | None
    seed: int
    window: int

    def size(self, given: int | None, *, full: int, quick: int) -> int:
        return given or (quick if self.quick else full)
