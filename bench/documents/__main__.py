"""Counts the files that Longhaul and markitdown read right, and times both. See README.md in the folder above."""

import argparse
import shutil
import tempfile
from collections import Counter
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from . import libreoffice
from .facts import Aspect, Fact
from .readers import Markitdown, Reading, digest, read_with_longhaul
from .rule import Verdict, can_judge, find_faults, is_told, judge
from .sources import KINDS, facts_of

READERS = ("Longhaul", "markitdown")
FORMATS = list(dict.fromkeys(kind.name for kind in KINDS.values()))
LISTED_LOSSES = 8


@dataclass(frozen=True)
class Trial:
    file: Path
    format: str
    facts: list[Fact]
    readings: dict[str, Reading]
    verdicts: dict[str, Verdict]


def main() -> None:
    parser = argparse.ArgumentParser("python3 -m bench.documents", description=__doc__)
    parser.add_argument("folder", type=Path, help="the files to read, at any depth")
    parser.add_argument("--binary", type=Path, required=True, help="the longhaul to measure")
    parser.add_argument("--markitdown", type=Path, required=True, help="a Python that has markitdown")
    parser.add_argument("--cache", type=Path, help="a file that keeps markitdown's results for the next time")
    parser.add_argument("--conversions", type=Path, help="a folder that keeps LibreOffice's results for the next time")
    parser.add_argument("--skip", action="append", default=[], choices=FORMATS, help="leave out a format")
    parser.add_argument("--limit", type=float, default=60, help="seconds for each file (default: 60)")
    parser.add_argument("--list", action="store_true", help="also list each file that was not read right")
    given = parser.parse_args()
    for program in (given.binary.absolute(), given.markitdown.absolute(), "pdftotext", "soffice"):
        if not shutil.which(program):
            parser.error(f"{program} is not a program that can be run")

    files = _distinct_files(given.folder, given.skip)
    with tempfile.TemporaryDirectory() as scratch:
        conversions = libreoffice.convert(files, given.conversions or Path(scratch))
        facts = {file: facts_of(file, conversions.get(file)) for file in files}
    with closing(Markitdown(given.markitdown.absolute(), given.cache, given.limit)) as markitdown:
        judged = [file for file in files if can_judge(facts[file])]
        trials = [_try(file, facts[file], given.binary.absolute(), markitdown, given.limit) for file in judged]
    if not trials:
        parser.error(f"{given.folder} has no file that can be judged")

    _print_table(trials)
    _print_aspects(trials)
    print(f"\nOf {len(files)} different files, {len(trials)} could be judged. markitdown was {markitdown.version}.")
    if given.list:
        _print_faults(trials, given.folder)


def _distinct_files(folder: Path, skipped: list[str]) -> list[Path]:
    files: dict[str, Path] = {}
    for file in sorted(folder.rglob("*")):
        kind = KINDS.get(file.suffix.lower())
        if file.is_file() and kind and kind.name not in skipped:
            files.setdefault(digest(file), file)
    return list(files.values())


def _try(file: Path, facts: list[Fact], binary: Path, markitdown: Markitdown, limit: float) -> Trial:
    kind = KINDS[file.suffix.lower()]
    readings = {"Longhaul": read_with_longhaul(binary, file, kind.parser, limit), "markitdown": markitdown.read(file)}
    verdicts = {reader: judge(facts, reading) for reader, reading in readings.items()}
    return Trial(file, kind.name, facts, readings, verdicts)


def _print_table(trials: list[Trial]) -> None:
    print("Each cell gives Longhaul's figure, and then markitdown's.\n")
    headings = ["Format", "Files", *(verdict.value for verdict in Verdict), "Seconds"]
    print(f"| {' | '.join(headings)} |")
    print("|---" + "|--:" * (len(headings) - 1) + "|")
    for name in FORMATS:
        of_format = [trial for trial in trials if trial.format == name]
        if of_format:
            _print_row(name, of_format)
    _print_row("All", trials)


def _print_row(name: str, trials: list[Trial]) -> None:
    counts = Counter((reader, trial.verdicts[reader]) for trial in trials for reader in READERS)
    cells = [" / ".join(str(counts[reader, verdict]) for reader in READERS) for verdict in Verdict]
    # A refusal is quick and a hang is slow, so only the files that both read are timed.
    timed = [trial for trial in trials if Verdict.REFUSED not in trial.verdicts.values()]
    times = " / ".join(f"{sum(trial.readings[reader].seconds for trial in timed):.2f}" for reader in READERS)
    print(f"| {name} | {len(trials)} | {' | '.join(cells)} | {times if timed else ''} |")


def _print_aspects(trials: list[Trial]) -> None:
    counts: Counter[tuple[str, Aspect]] = Counter()
    for trial in trials:
        for reader, reading in trial.readings.items():
            if reading.text is not None:
                faults = find_faults(trial.facts, reading.text)
                counts.update((reader, aspect) for aspect in faults if not is_told(aspect, reading))
    print("\n| What was silently misread | Files |\n|---|--:|")
    for aspect in Aspect:
        print(f"| {aspect.value} | {' / '.join(str(counts[reader, aspect]) for reader in READERS)} |")


def _print_faults(trials: list[Trial], folder: Path) -> None:
    for reader in READERS:
        print(f"\n{reader}:\n")
        for trial in trials:
            verdict = trial.verdicts[reader]
            if verdict is not Verdict.RIGHT:
                fault = _fault(trial.facts, trial.readings[reader])
                print(f"- {verdict.value}: {trial.file.relative_to(folder)}: {fault}")


def _fault(facts: list[Fact], reading: Reading) -> str:
    if reading.text is None:
        return reading.notes[0].partition("\n")[0]
    faults = find_faults(facts, reading.text).items()
    return "; ".join(f"{aspect.value} ({len(lost)}): {', '.join(lost[:LISTED_LOSSES])}" for aspect, lost in faults)


if __name__ == "__main__":
    main()
