"""Limits on what a user gives the command line, or leaves in files for it."""

import json
import sqlite3
import zipfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from ...wire import Json
from ..scenarios import solo
from ..site import Process, Site, expect
from .edge import KB, MB, Attempt, Edge, Files, empty_files, marked, names, no_files, sparse_file

PLAY = solo([("shell", {"command": "touch n0"})])
RUN = ["run", PLAY.task, "--system=../../single.yaml", "--set=model.context_window=2M"]


def _said(process: Process) -> str:
    code = process.wait()
    expect(code in (0, 1), f"{process.log.name} exited with {code}: {process.output[-400:]}")
    return marked(process.output, code != 0)


def command(files: Files, *arguments: str) -> Attempt:
    def attempt(site: Site, size: int) -> str:
        site.add(PLAY)
        files(site.workspace(PLAY), size)
        return _said(site.spawn(*arguments))

    return attempt


def system(content: Callable[[int], Json]) -> Attempt:
    return command(
        lambda folder, n: (folder / "a.yaml").write_text(json.dumps(content(n))), "systems", "check", "a.yaml"
    )


def _message(site: Site, size: int) -> str:
    site.add(PLAY)
    (site.root / "message").write_text(f"{PLAY.task} ".ljust(size, "x"))
    return _said(site.spawn("run", "-", *RUN[2:], stdin=site.root / "message"))


def _recent_runs(site: Site, count: int) -> str:
    return command(no_files, "config", f"--set=context.recent_runs={count}")(site, count)


def _slots(site: Site, count: int) -> str:
    """With no cluster set up, a worker stops once it has read its arguments."""
    site.add(PLAY)
    worker = site.spawn("worker", f"--slots={count}")
    is_misused = worker.wait() == 2
    return marked(worker.output, is_misused)


def _topology(kind: str, **keys: object) -> Json:
    return {"agents": {"a": {}, "b": {}, "c": {}}, "topology": {"kind": kind, **keys}}


def _plan(ids: list[str]) -> Json:
    tasks = [{"id": name, "agent": "b", "task": "Do."} for name in ids]
    return _topology("supervisor", lead="a", workers=["b"], fallback=tasks)


def _skill_text(name: str = "a", description: str = "A skill.", size: int = 0) -> str:
    return f"---\nname: {name}\ndescription: {description}\n---\nDo it.\n".ljust(size, "x")


def _skill(folder: Path, name: str = "a", description: str = "A skill.", size: int = 0) -> None:
    (folder / ".agents/skills" / name).mkdir(parents=True)
    (folder / ".agents/skills" / name / "SKILL.md").write_text(_skill_text(name, description, size))


def _large_file(folder: Path, size: int) -> None:
    sparse_file(folder / "large", size)


def _skills(folder: Path, count: int) -> None:
    for name in names(count):
        _skill(folder, name)


def _package(folder: Path, files: int = 2, size: int = 0) -> None:
    with zipfile.ZipFile(folder / "a.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as package:
        package.writestr("a/SKILL.md", _skill_text())
        package.writestr("a/data", bytes(max(size - len(_skill_text()), 0)))
        for name in names(files - 2):
            package.writestr(f"a/{name}", "")


def _buried_skill(folder: Path, depth: int) -> None:
    skill = folder.joinpath("source", *["a"] * depth)
    skill.mkdir(parents=True)
    (skill / "SKILL.md").write_text(_skill_text())


def _nth(arguments: list[str], copy_first_row: str) -> Attempt:
    """Runs a command that adds a row, multiplies the row in the journal, and adds the last by the command again."""

    def attempt(site: Site, count: int) -> str:
        site.add(PLAY)
        site.spawn(*arguments).ends(0)
        with closing(sqlite3.connect(site.home / "journal.db")) as journal, journal:
            journal.executemany(copy_first_row, [[number] for number in range(2, count)])
        return _said(site.spawn(*arguments))

    return attempt


COPY_TASK = """INSERT INTO tasks (workspace, id, title, details, after, worktree)
    SELECT workspace, ?, title, details, after, worktree FROM tasks LIMIT 1"""
COPY_SCHEDULE = "INSERT INTO schedules (id, workspace, body) SELECT ?, workspace, body FROM schedules WHERE id = 1"
ADD_ZIP = ["skills", "add", "a.zip"]

EDGES = [
    Edge("bytes in a message", MB, "at most 1 MB", _message),
    Edge(
        "bytes in AGENTS.md",
        256 * KB,
        "256 KB",
        command(lambda folder, n: (folder / "AGENTS.md").write_text("x" * n), *RUN),
    ),
    Edge("entries in a snapshot", 500_000, "do not cover", command(empty_files, *RUN), only_past=True, is_slow=True),
    Edge("bytes in a snapshot", 10_000_000_000, "do not cover large", command(_large_file, *RUN), only_past=True),
    Edge("recent runs", 255, "context.recent_runs:", _recent_runs),
    Edge("a worker's slots", 10_000, "1..=10000", _slots),
    Edge("agents in a system", 200, "1 to 200", system(lambda n: {"agents": {name: {} for name in names(n)}})),
    Edge("characters in an agent's name", 64, "up to 64", system(lambda n: {"agents": {"a" * n: {}}})),
    Edge("bytes in a prompt", 256 * KB, "at most 256 KB", system(lambda n: {"agents": {"a": {"prompt": "x" * n}}})),
    Edge("attempts in a vote", 50, "at most 50", system(lambda n: _topology("vote", voters=["a"], attempts=n))),
    Edge(
        "rounds in a debate",
        50,
        "at most 50",
        system(lambda n: _topology("debate", debaters=["a", "b"], judge="c", rounds=n)),
    ),
    Edge(
        "retries of a task",
        50,
        "at most 50",
        system(lambda n: _topology("blackboard", lead="a", workers=["b"], retries=n)),
    ),
    Edge("tasks in a plan", 100, "at most 100", system(lambda n: _plan(names(n)))),
    Edge("characters in a task's id", 40, "1 to 40", system(lambda n: _plan(["a" * n]))),
    Edge("tasks on a board", 10_000, "at most 10000", _nth(["tasks", "add", "Do."], COPY_TASK)),
    Edge("schedules", 200, "at most 200", _nth(["schedule", "add", "Do.", "--every=1h"], COPY_SCHEDULE)),
    Edge("bytes in a skill", MB, "over 1 MB", command(lambda folder, n: _skill(folder, size=n), "skills")),
    Edge("characters in a skill's name", 64, "over 64", command(lambda folder, n: _skill(folder, "a" * n), "skills")),
    Edge(
        "characters in a skill's description",
        1024,
        "cut to 1024",
        command(lambda folder, n: _skill(folder, description="x" * n), "skills", "check"),
    ),
    Edge("skills", 500, "over 500", command(_skills, "skills")),
    Edge("files in a package", 20_000, "over 20000", command(_package, *ADD_ZIP)),
    Edge("bytes in a package", 200 * MB, "200 MB", command(lambda folder, n: _package(folder, size=n), *ADD_ZIP)),
    Edge("folders above a skill", 5, "no skill", command(_buried_skill, "skills", "add", "./source")),
]
