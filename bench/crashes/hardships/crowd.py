"""Twenty processes on one home."""

from dataclasses import replace

from ..journal import read_runs
from ..scenarios import SINGLE, WORK, solo
from ..site import Site, expect, wait_for
from .stages import Gate, expect_sound

CROWD = 20


def twenty_runs_start_at_once_in_a_new_home(site: Site) -> None:
    for number in range(CROWD):
        site.add(replace(SINGLE, name=f"run_{number}"))
    for process in [site.start(play) for play in site.plays]:
        process.ends(0)
    expect_sound(site)


def twenty_runs_share_one_workspace_and_its_snapshots(site: Site) -> None:
    # A prompt that told of earlier runs would hold their tags, and the script would lose its place.
    flags = ["--set=context.recent_runs=0", f"-C{site.root / 'shared'}"]
    (site.root / "shared").mkdir()
    for number in range(CROWD):
        steps = [[("shell", {"command": f"echo {step} >> {number}.txt"})] for step in range(4)]
        site.add(replace(solo(*steps), name=f"run_{number}"))
    for process in [site.start(play, flags) for play in site.plays]:
        process.ends(0)
    expect_sound(site)
    written = [path.read_text() for path in (site.root / "shared").iterdir()]
    expect(written == ["0\n1\n2\n3\n"] * CROWD, f"the files hold {written}")
    notices = [body["text"] for run in read_runs(site.home) for body in run.bodies("notice")]
    expect(not notices, f"the runs met trouble: {notices}")


def of_twenty_resumes_of_one_run_only_one_drives_it(site: Site) -> None:
    gate = Gate(site, "gate")
    play = solo(*WORK, gate.step, *WORK)
    site.add(play)
    first = site.start(play, [gate.flag])
    gate.wait(first)
    first.kill()
    crowd = [site.spawn("resume", "--json") for _ in range(CROWD)]
    wait_for("all but one to give way", lambda: sum(process.is_alive() for process in crowd) <= 1)
    drivers = [process for process in crowd if process.is_alive()]
    expect(drivers, "every process gave way")
    gate.open()
    for process in crowd:
        if process not in drivers:
            process.ends(1, "another process")
    drivers[0].ends(0)
    expect_sound(site)


CASES = [
    twenty_runs_start_at_once_in_a_new_home,
    twenty_runs_share_one_workspace_and_its_snapshots,
    of_twenty_resumes_of_one_run_only_one_drives_it,
]
