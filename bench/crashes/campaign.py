"""Runs a scenario again and again, each time in a new home, until it has taken its share of the kills."""

import random
import time
from dataclasses import dataclass, field
from pathlib import Path

from . import instants
from .checks import Aftermath, Record, problems, unknown_calls
from .instants import Instant, Pace
from .journal import Run, read_runs
from .operators import Client, Operator, Terminal
from .scenarios import Scenario
from .selftest import blind_spots
from .site import Failure, Site, expect

KILLS_A_TRIAL = 8
FAULT_RATE = 0.15
# A trial in which more processes than this exit by themselves is going nowhere.
MOST_EXITS = 5
MOST_FAILURES = 3
MOST_SHOWN = 10


@dataclass
class Tally:
    scenario: str
    runs: int = 0
    kills: int = 0
    # Kills before the process's first request, and kills that left a call open.
    at_start_up: int = 0
    in_a_call: int = 0
    requests: int = 0
    faults: int = 0
    unknown_outcomes: int = 0
    seconds: float = 0.0
    failures: list[str] = field(default_factory=list)


def campaign(binary: Path, scenario: Scenario, kills: int, seed: int) -> Tally:
    tally, pace, began = Tally(scenario.name), Pace(), time.monotonic()
    steps = sum(1 for play in scenario.plays for _ in play.places())
    trial = 0
    while tally.kills < kills and len(tally.failures) < MOST_FAILURES:
        trial += 1
        trial_seed = f"{seed}/{scenario.name}/{trial}"
        plan = instants.draw(random.Random(trial_seed), min(KILLS_A_TRIAL, kills - tally.kills), steps)
        site, found = Site(binary, scenario.plays, trial_seed, FAULT_RATE), ["stopped"]
        try:
            record = _drive(site, Client(site) if scenario.is_served else Terminal(site), plan, pace, tally)
            found = problems(record) or (list(blind_spots(record)) if trial == 1 else [])
        except Failure as failure:
            found = [str(failure)]
        finally:
            site.close(keeps_files=bool(found))
        if found:
            heading = f"Seed {seed}, scenario {scenario.name}, trial {trial}; its files are kept in {site.root}"
            tally.failures.append("\n  ".join([heading, *found[:MOST_SHOWN]]))
    tally.seconds = time.monotonic() - began
    return tally


def _drive(site: Site, operator: Operator, plan: list[Instant], pace: Pace, tally: Tally) -> Record:
    """Kills at each instant of `plan` that the runs last until, and then lets them finish."""
    log = site.provider.log
    kills: list[Aftermath] = []
    runs: list[Run] = []
    for _ in range(len(plan) + MOST_EXITS):
        earlier, launched = len(log), time.monotonic()
        process = operator.launch(runs)
        is_doomed = len(kills) < len(plan)
        if is_doomed:
            pace.wait(plan[len(kills)], process, site.provider, earlier)
            process.kill()
        process.wait()
        expect(is_doomed or not process.was_killed(), f"something else killed {process.log.name}")
        requests = len(log)
        pace.learn(launched, [request.time for request in log[earlier:]])
        runs = read_runs(site.home)
        if process.was_killed():
            kills.append(Aftermath(runs, requests))
            tally.kills += 1
            tally.at_start_up += requests == earlier
            tally.in_a_call += any(run.has_open_call() for run in runs)
        if operator.is_finished(process):
            break
    tally.runs += len(runs)
    tally.requests += len(log)
    tally.faults += sum(request.fault is not None for request in log)
    tally.unknown_outcomes += sum(len(unknown_calls(run)) for run in runs)
    return Record.of(site, kills)
