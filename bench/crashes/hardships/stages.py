"""The beginnings and endings that the hardships share."""

from ..checks import Record, problems
from ..journal import read_runs
from ..scenarios import SINGLE
from ..script import Step
from ..site import PATIENCE, Process, Site, expect, wait_for


def stop_halfway(site: Site) -> str:
    """Leaves a run of the single agent that can be resumed, and returns its id."""
    site.add(SINGLE)
    site.start(SINGLE, ["--set=budget.requests=3"]).ends(3, "budget_exhausted")
    return read_runs(site.home)[0].id


def resuming(run: str) -> list[str]:
    """The arguments that take such a run to its end."""
    return ["resume", run, "--json", "--set=budget.requests="]


def expect_sound(site: Site) -> None:
    """Holds the site's runs to the campaign's checks."""
    found = problems(Record.of(site, []))
    expect(not found, "; ".join(found))


class Gate:
    """A command that holds its run until the gate is opened."""

    def __init__(self, site: Site, name: str) -> None:
        self._reached, self._open = site.root / "gates" / f"{name}.reached", site.root / "gates" / f"{name}.open"
        self._reached.parent.mkdir(exist_ok=True)
        self.flag = f"--set=sandbox.writable={self._reached.parent}"
        command = f"touch '{self._reached}'; until [ -e '{self._open}' ]; do sleep 0.02; done"
        self.step: Step = [("shell", {"command": command, "timeout": PATIENCE})]

    def wait(self, process: Process) -> None:
        wait_for(self._reached.name, lambda: self._reached.exists() or not process.is_alive())
        expect(process.is_alive(), f"the run stopped early: {process.output[-600:]}")

    def open(self) -> None:
        self._open.touch()
