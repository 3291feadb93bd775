"""Puts Longhaul through a full disk, a read-only home, damage, a jumping clock, a lost workspace and a crowd."""

import os
import subprocess
import sys

from ..cases import run_cases
from ..site import program
from . import clock, crowd, damage, disk, workspace

CASES = [*disk.CASES, *damage.CASES, *clock.CASES, *workspace.CASES, *crowd.CASES]

if __name__ == "__main__":
    if os.geteuid() != 0:
        # Only root mounts a small disk, and anybody is root in a user namespace of their own.
        as_root = [program("unshare", "util-linux"), "--map-root-user", "--mount"]
        if subprocess.run([*as_root, "true"], check=False).returncode:
            sys.exit("This system allows you no user namespace to mount a small disk in. Run the hardships as root.")
        os.execv(as_root[0], [*as_root, *sys.orig_argv])
    named = {case.__name__.replace("_", " "): case for case in CASES}
    sys.exit(run_cases("bench.crashes.hardships", __doc__, named))
