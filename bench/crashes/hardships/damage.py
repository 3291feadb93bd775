"""Databases whose bytes have been harmed."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

from ..api import Server
from ..scenarios import SINGLE, solo
from ..site import Site, expect
from .stages import Gate, expect_sound, resuming, stop_halfway

PAGE = 4096
HARMS: dict[str, Callable[[bytes], bytes]] = {
    "a zeroed header": lambda data: bytes(100) + data[100:],
    "its second half missing": lambda data: data[: len(data) // 2],
    "all pages but the first overwritten": lambda data: data[:PAGE].ljust(len(data), b"\x07"),
}


def _harmed(path: Path) -> Iterator[None]:
    """Harms the file in each way in turn, expects each to be left as it is, and then restores the file."""
    # A process may exit before it has closed the file, and the log that it leaves would mend the harm.
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    sound = path.read_bytes()
    for name, harm in HARMS.items():
        path.write_bytes(harm(sound))
        yield
        expect(path.read_bytes() == harm(sound), f"{path.name}, with {name}, was written to")
    path.write_bytes(sound)


def a_damaged_journal_is_named_by_every_command_and_left_alone(site: Site) -> None:
    run = stop_halfway(site)
    commands = [["runs"], ["show", run], resuming(run), ["run", SINGLE.task], ["delete", run], ["tasks"], ["doctor"]]
    for _ in _harmed(site.home / "journal.db"):
        for command in commands:
            site.spawn(*command).ends(1, "journal.db", "damaged")
    site.spawn(*resuming(run)).ends(0)
    expect_sound(site)


def _is_left_alone_after_a_kill(site: Site, harm: Callable[[bytes], bytes]) -> None:
    gate = Gate(site, "gate")
    play = solo(gate.step)
    site.add(play)
    # This puts the tables in the file itself. Otherwise the log would hold all, and mend any harm.
    site.spawn("runs").ends(0)
    process = site.start(play, [gate.flag])
    gate.wait(process)
    process.kill()
    gate.open()
    journal, log = site.home / "journal.db", site.home / "journal.db-wal"
    harmed, logged = harm(journal.read_bytes()), log.read_bytes()
    journal.write_bytes(harmed)
    resume = site.spawn("resume")
    resume.wait()
    expect(journal.read_bytes() == harmed, f"the journal was written to: {resume.output}")
    expect(log.exists() and log.read_bytes() == logged, "the log, which holds the latest events, was not kept")
    resume.ends(1, "journal.db", "damaged")


def a_damaged_journal_and_the_log_that_a_kill_left_are_both_left_alone(site: Site) -> None:
    _is_left_alone_after_a_kill(site, HARMS["a zeroed header"])


def an_emptied_journal_beside_a_log_is_not_taken_for_a_new_one(site: Site) -> None:
    _is_left_alone_after_a_kill(site, lambda _: b"")


def damaged_accounts_keep_the_server_from_starting_and_are_left_alone(site: Site) -> None:
    site.add(SINGLE)
    server = Server(site)
    server.call("POST", "tokens", {"name": "kept"})
    server.stop()
    for _ in _harmed(site.home / "server.db"):
        Server(site).process.ends(1, "server.db", "damaged")
    expect("kept" in Server(site).send("GET", "tokens").text, "the restored accounts have lost a token")


def a_damaged_search_index_is_named_and_can_be_deleted(site: Site) -> None:
    run = stop_halfway(site)
    site.spawn("search", "solo").ends(0, run[:8])
    (index,) = site.home.glob("cache/search-2/*.db")
    for _ in _harmed(index):
        site.spawn("search", "solo").ends(1, index.name, "delete it")
    index.write_bytes(HARMS["a zeroed header"](index.read_bytes()))
    site.spawn(*resuming(run)).ends(0)
    index.unlink()
    site.spawn("search", "solo").ends(0, run[:8])
    expect_sound(site)


def damaged_snapshots_are_named_and_the_run_goes_on_once_they_are_moved_away(site: Site) -> None:
    run = stop_halfway(site)
    (snapshots,) = site.home.glob("snapshots/*.db")
    for _ in _harmed(snapshots):
        site.spawn("diff", run).ends(1, snapshots.name, "damaged")
        site.spawn(*resuming(run)).ends(1, snapshots.name, "damaged")
    snapshots.rename(site.root / snapshots.name)
    site.spawn(*resuming(run)).ends(0)
    expect_sound(site)


CASES = [
    a_damaged_journal_is_named_by_every_command_and_left_alone,
    a_damaged_journal_and_the_log_that_a_kill_left_are_both_left_alone,
    an_emptied_journal_beside_a_log_is_not_taken_for_a_new_one,
    damaged_accounts_keep_the_server_from_starting_and_are_left_alone,
    a_damaged_search_index_is_named_and_can_be_deleted,
    damaged_snapshots_are_named_and_the_run_goes_on_once_they_are_moved_away,
]
