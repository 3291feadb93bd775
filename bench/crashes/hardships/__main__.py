"""Puts Longhaul through a full disk, a read-only home, damage, a jumping clock, a lost workspace and a crowd."""

import os
import sys

from ..cases import run_cases
from ..site import program
from . import clock, crowd, damage, disk, workspace

CASES = [*disk.CASES, *damage.CASES, *clock.CASES, *workspace.CASES, *crowd.CASES]

if __name__ == "__main__":
    if os.geteuid() != 0:
        # Only root mounts a small disk, and anybody is root in a user namespace of their own.
        os.execv(program("unshare", "util-linux"), ["unshare", "--map-root-user", "--mount", *sys.orig_argv])
    named = {case.__name__.replace("_", " "): case for case in CASES}
    sys.exit(run_cases("bench.crashes.hardships", __doc__, named))
