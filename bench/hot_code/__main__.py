"""Builds Longhaul, sees under Valgrind which functions its usual work calls, and writes `hot-code.ld` for those.

Linux maps a program in pieces of 64 KB to 2 MB. A run calls a tenth of the code, but from all over the program, so
without the script it has half of it in memory.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ..longhaul import Longhaul
from ..options import Options
from ..scratch import Command, Scratch
from ..workloads import WORKLOADS
from .script import linker_script, read_map

ROOT = Path(__file__).parents[2]
SCRIPT = ROOT / "crates/longhaul/hot-code.ld"


def _build(link_map: Path) -> Path:
    cargo = ["cargo", "rustc", "--release", "--locked", "-p", "longhaul", "--bin", "longhaul"]
    rustc = ["-Cstrip=none", f"-Clink-arg=-Wl,-Map={link_map}"]
    command = [*cargo, "--message-format=json-render-diagnostics", "--", *rustc]
    messages = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout.splitlines()
    return next(Path(path) for message in messages if (path := json.loads(message).get("executable")))


def _called(binary: Path, folder: Path) -> Iterator[set[str]]:
    """The functions of a run, and then those of a server."""
    traced = folder / "longhaul"
    callgrind = ["valgrind", "-q", "--tool=callgrind", "--demangle=no", f"--callgrind-out-file={folder}/calls.%p"]
    traced.write_text(f'#!/bin/sh\nexec {shlex.join([*callgrind, str(binary)])} "$@"\n')
    traced.chmod(0o755)

    def so_far() -> set[str]:
        profiles = (profile.read_text() for profile in folder.glob("calls.*"))
        return {name for text in profiles for name in re.findall(r"^c?fn=\(\d+\) ([^'\n]+)", text, re.MULTILINE)}

    options = Options(Longhaul(traced), folder, peers=None, quick=True, steps=120, runs=3, slots=None)
    list(WORKLOADS["chain"](options))
    with Scratch(folder) as scratch:
        scratch.output(Command([traced, "demo"]))
    yield so_far()
    list(WORKLOADS["fleet"](options))
    yield so_far()


if __name__ == "__main__":
    if sys.argv[1:] or os.uname().machine != "x86_64":
        sys.exit(f"{__doc__}\nIt takes no arguments, and needs Valgrind on x86-64, where Rust links with LLD.")
    with tempfile.TemporaryDirectory() as scratch_folder:
        work = Path(scratch_folder)
        built = _build(work / "map")
        SCRIPT.write_text(linker_script(read_map(work / "map"), _called(built, work)))
