"""A throwaway home and workspace, and the processes that run in them."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from .results import MB, Broken


@dataclass(frozen=True)
class Command:
    arguments: Sequence[str | Path]
    env: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Process:
    name: str
    child: subprocess.Popen[bytes]
    out: Path
    err: Path
    launched: float
    """The `time.perf_counter` just before it was started."""

    @property
    def pid(self) -> int:
        return self.child.pid

    def finish(self) -> Self:
        if self.child.wait():
            raise self._ended()
        return self

    def check_alive(self) -> None:
        if self.child.poll() is not None:
            raise self._ended()

    def stop(self, how: signal.Signals = signal.SIGTERM) -> None:
        self.child.send_signal(how)
        try:
            self.child.wait(15)
        except subprocess.TimeoutExpired:
            self.child.kill()
            self.child.wait()

    def _ended(self) -> Broken:
        last_words = "\n".join(log.read_text(errors="replace")[-1000:].strip() for log in (self.out, self.err))
        return Broken(f"{self.name} exited with {self.child.returncode}:\n{last_words.strip()}")


class Scratch:
    """Leaving the `with` block ends the processes and deletes the folders."""

    def __init__(self, parent: Path) -> None:
        self.root = Path(tempfile.mkdtemp(prefix="longhaul-bench-", dir=parent))
        self.home, self.workspace = self.root / "home", self.root / "workspace"
        self.home.mkdir()
        self.workspace.mkdir()
        self._processes: list[Process] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in reversed(self._processes):
            process.stop()
        shutil.rmtree(self.root, ignore_errors=True)

    def start(self, command: Command, user: int | None = None, group: int | None = None) -> Process:
        """The process gets nothing of this one's environment but `PATH`, so no key or setting of yours reaches it."""
        env = {"PATH": os.environ["PATH"], "HOME": str(self.home), "LANG": "C.UTF-8", **command.env}
        out, err = (self.root / f"{len(self._processes)}.{stream}" for stream in ("out", "err"))
        with out.open("wb") as stdout, err.open("wb") as stderr:
            launched = time.perf_counter()
            child = subprocess.Popen(
                command.arguments,
                cwd=self.workspace,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                user=user,
                group=group,
                extra_groups=None if user is None else [],
            )
        self._processes.append(Process(Path(command.arguments[0]).name, child, out, err, launched))
        return self._processes[-1]

    def output(self, command: Command) -> str:
        return self.start(command).finish().out.read_text()

    def disk_mb(self) -> float:
        """The size of the files in the home."""
        return sum(file.lstat().st_size for file in self.home.rglob("*") if file.is_file()) / MB


def free_port() -> int:
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        port: int = listener.getsockname()[1]
        return port


def await_ready(process: Process, is_ready: Callable[[], object], patience: float = 60) -> None:
    deadline = time.monotonic() + patience
    while not is_ready():
        process.check_alive()
        if time.monotonic() > deadline:
            raise Broken(f"{process.name} is not ready after {patience} s:\n{process.err.read_text()[-1000:]}")
        time.sleep(0.05)
