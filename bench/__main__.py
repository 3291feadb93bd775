"""Measures a built Longhaul against a scripted provider. See README.md in this folder."""

import argparse
import json
import os
import resource
import signal
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

from . import machine
from .agent import WINDOW
from .longhaul import Longhaul
from .options import Options
from .peers.packages import cache_folder
from .results import Broken, Column, table
from .wire import Json
from .workloads import WORKLOADS


def main() -> int:
    arguments = _parse()
    options = Options(
        longhaul=Longhaul(arguments.binary.resolve()),
        scratch=arguments.scratch.resolve(),
        peers=None if arguments.quick or arguments.no_peers else cache_folder(),
        quick=arguments.quick,
        steps=arguments.steps,
        runs=arguments.runs,
        slots=arguments.slots,
        seed=arguments.seed,
        window=arguments.window,
    )
    # Unwinding ends the servers and deletes the scratch folders.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    # The provider holds a connection for every live run.
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))

    setting = _setting(options.longhaul.binary)
    print("; ".join(f"{key}: {value}" for key, value in setting.items()), flush=True)
    report: Json = {"setting": setting, "workloads": {}, "broken": {}}
    for name in arguments.workloads or [name for name in WORKLOADS if not (options.quick and name == "cluster")]:
        columns: list[Column] = []
        try:
            # A loop, so that the columns before a failure are kept.
            for column in WORKLOADS[name](options):
                columns += [column]
        except Broken as problem:
            report["broken"][name] = str(problem)
            print(f"\n{name} is broken. {problem}", file=sys.stderr)
        if columns:
            report["workloads"][name] = [asdict(column) for column in columns]
            print(f"\n{table(name, columns)}", flush=True)
        if arguments.json:
            arguments.json.write_text(json.dumps(report) + "\n")
    return 1 if report["broken"] else 0


def _parse() -> argparse.Namespace:
    listing = "\n".join(f"  {name:9}{workload.__doc__}" for name, workload in WORKLOADS.items())
    parser = argparse.ArgumentParser(
        "python3 -m bench",
        description=__doc__,
        epilog=f"workloads:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("workloads", nargs="*", metavar="WORKLOAD", help="all by default")
    add("--binary", type=Path, required=True, metavar="PATH", help="the longhaul to measure")
    add("--quick", action="store_true", help="small sizes, no peers, and no cluster unless it is named")
    add("--no-peers", action="store_true", help="measure only Longhaul")
    add("--json", type=Path, metavar="FILE", help="also write the results here")
    add("--steps", type=_positive, metavar="N", help="of session, chain, long and shell, and of each run in cluster")
    add("--runs", type=_positive, metavar="N", help="of fleet and crowd")
    add("--slots", type=_positive, metavar="N", help="of each worker in cluster")
    add("--seed", type=_positive, default=1, metavar="N", help="of session; %(default)s by default")
    add("--window", type=_positive, default=WINDOW, metavar="TOKENS", help="of session; %(default)s by default")
    add(
        "--scratch",
        type=Path,
        default=Path("/var/tmp"),
        metavar="DIR",
        help="a folder on a disk; %(default)s by default",
    )
    arguments = parser.parse_intermixed_args()
    if unknown := set(arguments.workloads) - set(WORKLOADS):
        parser.error(f"there is no workload {min(unknown)}; choose from {', '.join(WORKLOADS)}")
    if not arguments.binary.is_file() or not os.access(arguments.binary, os.X_OK):
        parser.error(f"{arguments.binary} is not a program")
    if not arguments.scratch.is_dir():
        parser.error(f"{arguments.scratch} is not a folder")
    return arguments


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError("give a number from 1 up")
    return int(text)


def _setting(binary: Path) -> dict[str, str | int]:
    return {
        "version": subprocess.run([binary, "--version"], capture_output=True, text=True, check=True).stdout.strip(),
        "provider": "scripted",
        **machine.describe(),
    }


if __name__ == "__main__":
    sys.exit(main())
