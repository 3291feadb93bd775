"""A workspace that is moved or deleted."""

import shutil

from ..scenarios import APPEND, COMMAND, SINGLE, solo
from ..site import Site, expect
from .stages import Gate, expect_sound, resuming, stop_halfway


def a_moved_workspace_is_named_and_its_run_goes_on_once_it_is_back(site: Site) -> None:
    run = stop_halfway(site)
    workspace, requests = site.workspace(SINGLE), len(site.provider.log)
    elsewhere = workspace.rename(site.root / "elsewhere")
    site.spawn(*resuming(run), folder=elsewhere).ends(1, str(workspace))
    site.spawn("show", run, folder=elsewhere).ends(0, SINGLE.task)
    expect(not workspace.exists() and len(site.provider.log) == requests, "the run went on without its workspace")
    elsewhere.rename(workspace)
    site.spawn(*resuming(run)).ends(0)
    expect_sound(site)


def the_run_of_a_deleted_workspace_can_still_be_read_and_deleted(site: Site) -> None:
    run = stop_halfway(site)
    workspace = site.workspace(SINGLE)
    shutil.rmtree(workspace)
    for command in [resuming(run), ["rewind", run]]:
        site.spawn(*command, folder=site.root).ends(1, str(workspace))
    for command in [["runs", "--all"], ["show", run], ["export", run]]:
        site.spawn(*command, folder=site.root).ends(0, SINGLE.task)
    site.spawn("delete", run, folder=site.root).ends(0)
    expect(not workspace.exists(), "the workspace was made anew")


def a_workspace_moved_under_a_live_run_stops_it_until_it_is_back(site: Site) -> None:
    gate = Gate(site, "gate")
    play = solo([COMMAND], gate.step, [APPEND], [COMMAND])
    site.add(play)
    workspace, process = site.workspace(play), site.start(play, [gate.flag])
    gate.wait(process)
    workspace.rename(site.root / "elsewhere")
    gate.open()
    process.ends(1, "interrupted", f"{workspace}: No such file")
    expect(not workspace.exists(), "the run went on in a new, empty folder")
    (site.root / "elsewhere").rename(workspace)
    site.spawn("resume", "--json").ends(0)
    expect_sound(site)


CASES = [
    a_moved_workspace_is_named_and_its_run_goes_on_once_it_is_back,
    the_run_of_a_deleted_workspace_can_still_be_read_and_deleted,
    a_workspace_moved_under_a_live_run_stops_it_until_it_is_back,
]
