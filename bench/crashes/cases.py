"""The command line that the hardships and the limits share."""

import argparse
import time
import traceback
from collections.abc import Callable, Collection, Mapping
from pathlib import Path

from .site import Failure, Site

Case = Callable[[Site], None]


def _problem_in(case: Case, binary: Path) -> str | None:
    site = Site(binary, [])
    problem: str | None = "stopped"
    try:
        case(site)
        problem = None
    except Failure as failure:
        problem = str(failure)
    except Exception:  # noqa: BLE001 (reported, and the other cases still run)
        problem = f"{traceback.format_exc(limit=-3)}{site.last_output()}"
    finally:
        site.close(keeps_files=problem is not None)
    return None if problem is None else f"{problem}\n        Its files are kept in {site.root}"


def run_cases(module: str, about: str | None, cases: Mapping[str, Case], slow: Collection[str] = ()) -> int:
    """Gives each case a site of its own, which is kept if the case fails. Returns the exit code."""
    parser = argparse.ArgumentParser(prog=f"python3 -m {module}", description=about)
    parser.add_argument("--binary", type=Path, required=True, help="the longhaul program")
    parser.add_argument("--only", default="", metavar="TEXT", help="only the cases with this in their names")
    parser.set_defaults(slow=False)
    if slow:
        parser.add_argument("--slow", action="store_true", help="also the cases that need much time or memory")
    options = parser.parse_args()
    chosen = {name: case for name, case in cases.items() if options.only in name}
    if not options.binary.is_file():
        parser.error(f"there is no program at {options.binary}")
    if not chosen:
        parser.error(f"no case has {options.only!r} in its name")

    left_out = [] if options.slow else [name for name in chosen if name in slow]
    chosen = {name: case for name, case in chosen.items() if name not in left_out}
    if not chosen:
        parser.error(f"the cases with {options.only!r} in their names need --slow")

    failures = []
    for name, case in chosen.items():
        began = time.monotonic()
        if problem := _problem_in(case, options.binary.resolve()):
            failures.append(f"FAILED  {name}: {problem}")
            print(failures[-1], flush=True)
        else:
            print(f"ok      {name} ({time.monotonic() - began:.1f} s)", flush=True)
    # A long log may be cut to its end.
    if failures:
        print("\nThese failed:", *failures, sep="\n")
    print(
        f"{len(chosen) - len(failures)} of {len(chosen)} passed"
        + (f"; --slow runs {len(left_out)} more" if left_out else "")
    )
    return 1 if failures else 0
