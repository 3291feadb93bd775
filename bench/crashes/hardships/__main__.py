"""Puts Longhaul through a full disk, a read-only home, damage, a jumping clock, a lost workspace and a crowd."""

import sys

from ..cases import run_cases
from . import clock, crowd, damage, disk, workspace

CASES = [*disk.CASES, *damage.CASES, *clock.CASES, *workspace.CASES, *crowd.CASES]

if __name__ == "__main__":
    named = {case.__name__.replace("_", " "): case for case in CASES}
    sys.exit(run_cases("bench.crashes.hardships", __doc__, named))
