"""A home that cannot be written to."""

import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from ..api import Server
from ..journal import read_runs
from ..scenarios import SINGLE
from ..site import Site, expect, program, wait_for
from .stages import expect_sound, resuming, stop_halfway

# From too little for an empty journal to enough for most of a run.
FREE_KILOBYTES = [0, 8, 40, 80, 120, *range(160, 1200, 60)]
RESERVE_BYTES = 2 << 20


@contextmanager
def _small_disk(home: Path) -> Iterator[None]:
    """Puts the home on a tmpfs of its own, and afterwards copies what it holds back."""
    settings = (home / "config.yaml").read_text()
    subprocess.run([program("mount", "mount"), "-t", "tmpfs", "-o", "size=16m", "tmpfs", home], check=True)
    try:
        (home / "config.yaml").write_text(settings)
        yield
    finally:
        shutil.copytree(home, home.with_name("small-disk"), dirs_exist_ok=True)
        subprocess.run(["umount", "--lazy", home], check=True)


@contextmanager
def _filled(home: Path, free_kilobytes: int) -> Iterator[None]:
    ballast = home / "ballast"
    ballast.write_bytes(bytes(shutil.disk_usage(home).free - free_kilobytes * 1024))
    try:
        yield
    finally:
        ballast.unlink()


def a_full_disk_stops_a_run_wherever_it_fills_and_loses_nothing(site: Site) -> None:
    stopped_midway = 0
    for free in FREE_KILOBYTES:
        play = replace(SINGLE, name=f"free_{free}")
        site.clear()
        site.add(play)
        with _small_disk(site.home):
            with _filled(site.home, free):
                process = site.start(play)
                if process.wait() != 0:
                    process.ends(1, "disk is full", str(site.home))
            runs = read_runs(site.home)
            stopped_midway += any(run.replies() and run.status != "completed" for run in runs)
            (site.spawn("resume", "--json") if runs else site.start(play)).ends(0)
            expect_sound(site)
    expect(stopped_midway >= 3, f"only {stopped_midway} runs were stopped in the middle")


def a_server_on_a_full_disk_says_so_and_works_again_once_there_is_room(site: Site) -> None:
    site.add(SINGLE)
    new = {"task": SINGLE.task, "settings": site.settings(SINGLE)}
    with _small_disk(site.home):
        server = Server(site)
        server.call("GET", "runs")
        # The server writes this in the background, and would take room that has been measured as free.
        reserve = site.home / "cache/reserve"
        wait_for("the reserve", lambda: reserve.exists() and reserve.stat().st_size >= RESERVE_BYTES)
        with _filled(site.home, 0):
            answer = server.send("POST", "runs", new)
            expect(answer.status == 503 and "disk is full" in answer.text, f"a new run got {answer}")
        server.send("GET", f"runs/{server.call('POST', 'runs', new)['run_id']}/events?until_stopped=true")
        server.stop()
        expect_sound(site)


def a_read_only_home_is_named_and_nothing_is_done_until_it_is_writable(site: Site) -> None:
    site.add(SINGLE)
    # Root may otherwise write anywhere.
    site.wrapper = [program("setpriv", "util-linux"), "--bounding-set=-dac_override", "--inh-caps=-dac_override"]

    def is_refused(*commands: list[str]) -> None:
        requests = len(site.provider.log)
        subprocess.run(["chmod", "-R", "a-w", site.home], check=True)
        for command in commands:
            site.spawn(*command).ends(1, str(site.home))
        subprocess.run(["chmod", "-R", "u+w", site.home], check=True)
        expect(len(site.provider.log) == requests, "a reply was paid for that could not be stored")

    is_refused(["run", SINGLE.task], ["serve", "--port=0"])
    run = stop_halfway(site)
    is_refused(["run", SINGLE.task], resuming(run), ["send", run, "Hello."], ["delete", run], ["doctor"])
    site.spawn(*resuming(run)).ends(0)
    expect_sound(site)


CASES = [
    a_full_disk_stops_a_run_wherever_it_fills_and_loses_nothing,
    a_server_on_a_full_disk_says_so_and_works_again_once_there_is_room,
    a_read_only_home_is_named_and_nothing_is_done_until_it_is_writable,
]
