"""Kills Longhaul at seeded random instants, and checks that nothing is lost or repeated."""

import argparse
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .campaign import Tally, campaign
from .scenarios import SCENARIOS

COLUMNS = ["runs", "kills", "at start-up", "in a call", "requests", "faults", "unknown", "failures", "seconds"]


def _figures(tally: Tally) -> list[int]:
    return [
        *(tally.runs, tally.kills, tally.at_start_up, tally.in_a_call, tally.requests, tally.faults),
        *(tally.unknown_outcomes, len(tally.failures), round(tally.seconds)),
    ]


def _table(tallies: list[Tally]) -> str:
    rows = {tally.scenario: _figures(tally) for tally in tallies}
    rows["total"] = [sum(column) for column in zip(*rows.values(), strict=True)]
    lines = ["  ".join([f"{'scenario':10}", *COLUMNS])]
    for name, figures in rows.items():
        cells = [f"{figure:{len(column)}}" for figure, column in zip(figures, COLUMNS, strict=True)]
        lines.append("  ".join([f"{name:10}", *cells]))
    return "\n".join(lines)


def main() -> int:
    names = [scenario.name for scenario in SCENARIOS]
    parser = argparse.ArgumentParser(prog="python3 -m bench.crashes", description=__doc__)
    parser.add_argument("--binary", type=Path, required=True, help="the longhaul program")
    parser.add_argument("--kills", type=int, default=1000, help="shared evenly among the scenarios")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=2, help="scenarios at a time")
    parser.add_argument("--scenario", action="append", choices=names, help="only this one; repeatable")
    options = parser.parse_args()
    chosen = [scenario for scenario in SCENARIOS if scenario.name in (options.scenario or names)]
    if not options.binary.is_file():
        parser.error(f"there is no program at {options.binary}")
    if options.kills < len(chosen) or options.jobs < 1:
        parser.error(f"give at least {len(chosen)} kills, one for each scenario, and at least one job")

    shares = [len(range(index, options.kills, len(chosen))) for index in range(len(chosen))]
    with ThreadPoolExecutor(options.jobs) as pool:
        binary = options.binary.resolve()
        tallies = list(
            pool.map(lambda scenario, kills: campaign(binary, scenario, kills, options.seed), chosen, shares)
        )
    print(_table(tallies))
    failures = [failure for tally in tallies for failure in tally.failures]
    for failure in failures:
        print(f"\n{failure}", file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
