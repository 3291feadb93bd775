"""Reads what a home's journal holds."""

import json
import shutil
import sqlite3
import tempfile
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ..wire import Json
from .script import Place, place_of, play_named_in


class Event(NamedTuple):
    seq: int
    body: Json


@dataclass
class Run:
    id: str
    play: str
    status: str
    last_seq: int
    events: list[Event]
    # The titles on its workspace's task board.
    tasks: list[str] = field(default_factory=list)

    def bodies(self, *types: str) -> list[Json]:
        return [event.body for event in self.events if event.body["type"] in types]

    @property
    def result(self) -> str:
        return str(next((body["result"] for body in reversed(self.bodies("turn_ended"))), ""))

    def replies(self) -> list[Place]:
        texts = [body.get("reply", body).get("text") or "" for body in self.bodies("replied", "checkpointed")]
        return [place for text in texts if (place := place_of(self.play, text))]

    def has_open_call(self) -> bool:
        """Whether a call was started and not seen to finish, other than one that only waits for agents."""
        started = {body["call"] for body in self.bodies("tool_started") if body["recovery"]["by"] != "await"}
        return bool(started - {body["call"] for body in self.bodies("tool_finished")})


def read_runs(home: Path) -> list[Run]:
    """Reads a copy, since opening the journal itself would do the recovery that is Longhaul's to get right.

    No process may be writing to it.
    """
    with tempfile.TemporaryDirectory() as folder:
        for name in ["journal.db", "journal.db-wal", "journal.db-journal"]:
            if (home / name).exists():
                shutil.copyfile(home / name, Path(folder, name))
        with closing(sqlite3.connect(Path(folder, "journal.db"))) as database:
            if not database.execute("SELECT 1 FROM sqlite_master WHERE name = 'tasks'").fetchone():
                return []
            rows = database.execute("SELECT number, workspace, id, task, status, last_seq FROM runs").fetchall()
            runs = []
            for number, workspace, name, task, status, last_seq in rows:
                stored = database.execute("SELECT seq, body FROM events WHERE run = ? ORDER BY seq", [number])
                events = [Event(seq, json.loads(body)) for seq, body in stored]
                tasks = [
                    title for (title,) in database.execute("SELECT title FROM tasks WHERE workspace = ?", [workspace])
                ]
                runs.append(Run(name, play_named_in(task), status, last_seq, events, tasks))
            return runs
