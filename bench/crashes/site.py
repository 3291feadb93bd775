"""A temporary home and workspaces, and Longhaul's processes in them."""

import itertools
import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path

from .provider import PlayProvider
from .script import Play

PATIENCE = 300.0
MIN_POLL_SECONDS = 0.005
MAX_POLL_SECONDS = 0.05
SETTINGS = {
    "approve": "all",
    "retry": {"base_delay": "1ms", "max_delay": "10ms"},
    "context": {"checkpoint_every": 3},
}


class Failure(Exception):
    """Longhaul did not do what it promises."""


def expect(holds: object, problem: str) -> None:
    if not holds:
        raise Failure(problem)


def wait_for(what: str, has_happened: Callable[[], object]) -> None:
    began = time.monotonic()
    while not has_happened():
        waited = time.monotonic() - began
        expect(waited < PATIENCE, f"waited in vain for {what}")
        # A long wait looks less often, which leaves the processor to what it waits for.
        time.sleep(min(max(waited / 20, MIN_POLL_SECONDS), MAX_POLL_SECONDS))


def program(name: str, package: str) -> str:
    path = shutil.which(name)
    if path is None:
        raise SystemExit(f"{name} is needed. On Debian, install the package {package}.")
    return path


class Process:
    """A child whose standard output and error go to one file."""

    def __init__(self, child: subprocess.Popen[bytes], log: Path) -> None:
        self.child, self.log = child, log

    @property
    def output(self) -> str:
        return self.log.read_text(errors="replace")

    def is_alive(self) -> bool:
        return self.child.poll() is None

    def kill(self) -> None:
        self.child.kill()
        self.child.wait()

    def was_killed(self) -> bool:
        """False for a process that had exited by the time of the signal."""
        return self.child.returncode == -signal.SIGKILL

    def wait(self) -> int:
        try:
            return self.child.wait(PATIENCE)
        except subprocess.TimeoutExpired:
            self.kill()
            raise Failure(f"{self.log.name} hung") from None

    def ends(self, code: int, *words: str) -> str:
        """Expects this exit code and these words, and returns the output."""
        actual, output = self.wait(), self.output
        expect(actual == code, f"{self.log.name} exited with {actual}, not {code}: {output[-600:]}")
        for word in words:
            expect(word in output, f"{self.log.name} does not say {word!r}: {output[-600:]}")
        return output


class Site:
    """Processes get none of the real environment but `PATH`, and know of no model but the loopback provider."""

    def __init__(self, binary: Path, plays: Iterable[Play], seed: str = "", fault_rate: float = 0.0) -> None:
        self.binary = binary
        self.root = Path(tempfile.mkdtemp(prefix="longhaul-crashes-")).resolve()
        self.home = self.root / "home"
        self.closing = ExitStack()
        self.provider = self.closing.enter_context(PlayProvider(seed, fault_rate))
        # The command, such as `prlimit`, that Longhaul is started under.
        self.wrapper: list[str] = []
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.root),
            "TMPDIR": str(self.root),
            "LONGHAUL_HOME": str(self.home),
            "OPENAI_BASE_URL": self.provider.url,
            "OPENAI_MODEL": "scripted",
        }
        self.processes: list[Process] = []
        self._numbers = itertools.count(1)
        (self.root / "logs").mkdir()
        self.clear()
        for play in plays:
            self.add(play)

    def clear(self) -> None:
        """Leaves a home with nothing but settings, and no play and no process."""
        self._kill_processes()
        self.provider.plays.clear()
        for folder in [self.home, self.root / "workspaces"]:
            shutil.rmtree(folder, ignore_errors=True)
        self.home.mkdir()
        self.configure()

    def configure(self, **settings: object) -> None:
        """Writes the home's settings: the usual ones, with these in their place or beside them."""
        (self.home / "config.yaml").write_text(json.dumps(SETTINGS | settings))

    @property
    def plays(self) -> list[Play]:
        return list(self.provider.plays.values())

    def workspace(self, play: Play) -> Path:
        return self.root / "workspaces" / play.name

    def settings(self, play: Play) -> dict[str, str]:
        return {"system": str(self.root / f"{play.name}.yaml"), **play.settings}

    def add(self, play: Play) -> None:
        self.provider.plays[play.name] = play
        self.workspace(play).mkdir(parents=True, exist_ok=True)
        Path(self.settings(play)["system"]).write_text(json.dumps(play.system))
        if play.needs_git:
            git = [program("git", "git"), "-c", "user.name=Test", "-c", "user.email=test@localhost"]
            for command in ["init -q", "commit -q --allow-empty -m Start"]:
                subprocess.run(
                    git + command.split(),
                    cwd=self.workspace(play),
                    env=self.environment,
                    check=True,
                    capture_output=True,
                )

    def spawn(self, *arguments: str, folder: Path | None = None, stdin: Path = Path(os.devnull)) -> Process:
        """Starts Longhaul in `folder`, by default the first play's workspace."""
        log = self.root / "logs" / f"{next(self._numbers):03}-{arguments[0]}.log"
        with log.open("wb") as output, stdin.open("rb") as source:
            child = subprocess.Popen(
                [*self.wrapper, self.binary, *arguments],
                cwd=folder or self.workspace(self.plays[0]),
                env=self.environment,
                stdin=source,
                stdout=output,
                stderr=output,
            )
        self.processes.append(Process(child, log))
        return self.processes[-1]

    def start(self, play: Play, flags: Sequence[str] = ()) -> Process:
        settings = [f"--set={key}={value}" for key, value in self.settings(play).items()]
        return self.spawn("run", play.task, "--json", *settings, *flags, folder=self.workspace(play))

    def last_output(self) -> str:
        """The end of what the latest process has printed."""
        return self.processes[-1].output[-600:] if self.processes else ""

    def _kill_processes(self) -> None:
        for process in self.processes:
            process.kill()

    def close(self, keeps_files: bool) -> None:
        self._kill_processes()
        self.closing.close()
        if not keeps_files:
            # A command outlives a process that was killed, and may still be writing.
            shutil.rmtree(self.root, ignore_errors=True)
