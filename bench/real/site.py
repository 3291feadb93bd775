"""The folder in which one task is done and judged."""

import itertools
import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from ..scratch import Command
from .processes import contained
from .tasks import Task

CHECK_SECONDS = 20


@dataclass(frozen=True)
class Site:
    root: Path

    @property
    def home(self) -> Path:
        return self.root / "home"

    @property
    def workspace(self) -> Path:
        return self.root / "workspace"

    @property
    def answer(self) -> Path:
        return self.root / "stdout"

    def lay_out(self, task: Task) -> None:
        """Replaces whatever the last task left."""
        if self.root.exists():
            shutil.rmtree(self.root)
        self.home.mkdir(parents=True)
        self.workspace.mkdir()
        self.answer.touch()
        for name, text in task.files.items():
            file = self.workspace / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(text.encode())

    def run(self, command: Command, seconds: float, prefix: str = "") -> int | None:
        """Returns the exit code, or None if time ran out. The output goes to `PREFIXstdout` and `PREFIXstderr`."""
        # No key or setting of yours reaches the command.
        env = {"PATH": os.environ["PATH"], "HOME": str(self.home), "LANG": "C.UTF-8", **command.env}
        out, err = (self.root / f"{prefix}{stream}" for stream in ("stdout", "stderr"))
        with contained(), out.open("wb") as stdout, err.open("wb") as stderr, suppress(subprocess.TimeoutExpired):
            return subprocess.run(
                command.arguments,
                cwd=self.workspace,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                timeout=seconds,
                start_new_session=True,
                check=False,
            ).returncode
        return None

    def passes(self, task: Task) -> bool:
        # An agent may have deleted its whole workspace.
        self.workspace.mkdir(exist_ok=True)
        check = Command(["sh", "-c", task.check], {"ANSWER": str(self.answer)})
        return self.run(check, CHECK_SECONDS, "check-") == 0


@contextmanager
def reserve(parent: Path) -> Iterator[Site]:
    """Takes the first free path of a series. Agents put it in their prompts, so a random one would vary the replies."""
    for number in itertools.count():
        folder = parent / f"longhaul-bench-{number}"
        with suppress(FileExistsError):
            folder.mkdir(mode=0o700)
            break
    try:
        yield Site(folder / "task")
    finally:
        shutil.rmtree(folder, ignore_errors=True)
