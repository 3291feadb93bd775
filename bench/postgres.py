"""A throwaway PostgreSQL on loopback, with default settings, and its counters."""

import os
import pwd
import secrets
import shutil
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from .results import Broken
from .scratch import Command, Process, Scratch, await_ready, free_port

_COUNTERS = """
    select xact_commit + xact_rollback, txid_snapshot_xmax(txid_current_snapshot()),
        pg_current_wal_lsn() - '0/0', pg_database_size(datname)
    from pg_stat_database where datname = current_database()
"""


@dataclass(frozen=True)
class Postgres:
    url: str
    process: Process
    programs: Path

    def query(self, sql: str) -> str:
        """The one row that `sql` returns, or nothing if the server does not answer."""
        arguments: list[str | Path] = [self.programs / "psql", "--no-psqlrc", "-At", "-c", sql, self.url]
        return subprocess.run(arguments, env={}, capture_output=True, text=True, check=False).stdout.strip()

    def counters(self) -> dict[str, int]:
        """A connection can hold back its count of transactions for ten seconds, but not past its end."""
        names = ("transactions", "writing_transactions", "wal_bytes", "stored_bytes")
        return dict(zip(names, map(int, self.query(_COUNTERS).split("|")), strict=True))

    def await_idle(self) -> None:
        others = "select count(*) - 1 from pg_stat_activity where backend_type = 'client backend'"
        await_ready(self.process, lambda: self.query(others) == "0")


@contextmanager
def postgres(parent: Path) -> Iterator[Postgres]:
    programs, port, password = _programs(), free_port(), secrets.token_hex(16)
    # PostgreSQL refuses to run as root.
    nobody = pwd.getpwnam("nobody")
    user, group = (nobody.pw_uid, nobody.pw_gid) if os.geteuid() == 0 else (None, None)
    with Scratch(parent) as scratch:
        secret = scratch.root / "password"
        secret.write_text(password)
        for path in (scratch.root, scratch.home, scratch.workspace, secret):
            os.chown(path, user or -1, group or -1)
        access = ["--username=longhaul", f"--pwfile={secret}", "--auth=scram-sha-256"]
        create = Command([programs / "initdb", "--no-sync", "--encoding=UTF8", *access, scratch.home])
        scratch.start(create, user, group).finish()
        serve = Command([programs / "postgres", "-D", scratch.home, "-h", "127.0.0.1", "-p", str(port), "-k", ""])
        process = scratch.start(serve, user, group)
        server = Postgres(
            f"postgres://longhaul:{password}@127.0.0.1:{port}/postgres?sslmode=disable", process, programs
        )
        try:
            await_ready(process, lambda: server.query("select 1"))
            yield server
        finally:
            # SIGTERM would wait for the clients.
            process.stop(signal.SIGINT)


def _programs() -> Path:
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
    found = shutil.which("initdb") or (debian[-1] if debian else None)
    if not found:
        raise Broken("PostgreSQL's `initdb` is neither on the PATH nor where Debian puts it.")
    return Path(found).resolve().parent
