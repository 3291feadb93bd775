"""A time of day that jumps, by libfaketime. The monotonic clock goes on evenly, as when the time is set."""

import itertools
import re
import time

from ..faketime import Clock
from ..journal import read_runs
from ..scenarios import APPEND, HIERARCHY, solo
from ..site import Site, expect, wait_for
from .stages import Gate, expect_sound, resuming, stop_halfway

# libfaketime needs its files in /dev/shm, which the sandbox hides. Deadlines are kept outside the sandbox anyway.
UNCONFINED = "--set=sandbox.mode=off"


def a_clock_that_keeps_jumping_ends_no_command_and_no_request(site: Site) -> None:
    clock, offsets = Clock(site), itertools.cycle(["+400d", "-400d", "+0"])
    site.add(HIERARCHY)
    process = site.start(HIERARCHY, [UNCONFINED])

    def jump() -> bool:
        clock.set(next(offsets))
        return not process.is_alive()

    wait_for("the run to end", jump)
    years = set(re.findall(r'"time":"(\d+)', process.ends(0)))
    expect(len(years) >= 3, "the clock did not jump for Longhaul")
    expect_sound(site)


def a_jump_is_not_charged_to_the_time_budget_then_or_on_resume(site: Site) -> None:
    clock, gate = Clock(site), Gate(site, "gate")
    play = solo(gate.step, [APPEND])
    site.add(play)
    process = site.start(play, [UNCONFINED, "--set=budget.time=10m", "--set=budget.requests=2"])
    gate.wait(process)
    clock.set("+2h")
    gate.open()
    process.ends(3, "budget.requests")
    site.spawn(*resuming(read_runs(site.home)[0].id)).ends(0)
    expect_sound(site)


def a_run_resumes_in_the_past_and_can_be_listed_and_compared(site: Site) -> None:
    run = stop_halfway(site)
    clock = Clock(site)
    clock.set("-400d")
    site.spawn(*resuming(run), UNCONFINED, "--set=budget.time=10m").ends(0)
    site.spawn("runs").ends(0, "completed")
    site.spawn("diff").ends(0, "solo.tool.effects")
    site.spawn("stats").ends(0)
    expect_sound(site)


def a_schedule_makes_up_for_a_jump_once_and_fires_no_time_twice(site: Site) -> None:
    clock = Clock(site)
    play = solo()
    site.add(play)
    site.spawn("schedule", "add", play.task, "--every=1h", f"--system={site.settings(play)['system']}").ends(0)
    scheduler = site.spawn("schedule", "run")

    def jump(offset: str, runs: int) -> None:
        clock.set(offset)
        wait_for(f"run {runs}", lambda: scheduler.output.count("started run") >= runs)
        # The scheduler looks twice a second.
        time.sleep(1.2)
        expect(scheduler.output.count("started run") == runs, f"at {offset}: {scheduler.output}")

    jump("+10d", runs=1)
    jump("+0", runs=1)
    jump("+10d", runs=1)
    jump("+241h", runs=2)


CASES = [
    a_clock_that_keeps_jumping_ends_no_command_and_no_request,
    a_jump_is_not_charged_to_the_time_budget_then_or_on_resume,
    a_run_resumes_in_the_past_and_can_be_listed_and_compared,
    a_schedule_makes_up_for_a_jump_once_and_fires_no_time_twice,
]
