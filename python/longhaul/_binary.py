"""Finding the `longhaul` binary, and starting it."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any, NoReturn

from ._threads import in_thread
from .errors import LonghaulError

StrPath = str | os.PathLike[str]

_inputs: weakref.WeakSet[IO[bytes]] = weakref.WeakSet()


def _let_go_of_inputs() -> None:
    """A child exits at the end of its input, which a fork of Python, such as a process pool's, would hold open."""
    with Path(os.devnull).open("wb") as nowhere:
        for pipe in _inputs:
            if not pipe.closed:
                os.dup2(nowhere.fileno(), pipe.fileno(), inheritable=False)


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_let_go_of_inputs)


def absolute(path: StrPath) -> Path:
    return Path(path).expanduser().resolve()


def find_binary(given: StrPath | None = None) -> Path:
    """The given binary, that in LONGHAUL_BINARY, the one installed with this package, or the one on the PATH."""
    if named := given or os.environ.get("LONGHAUL_BINARY"):
        if found := shutil.which(Path(named).expanduser()):
            return Path(found).absolute()
        raise LonghaulError(f"There is no program at {named}, which was given as the longhaul binary.")
    name = "longhaul.exe" if sys.platform == "win32" else "longhaul"
    for folder in _script_folders():
        if (folder / name).is_file():
            return folder / name
    if found := shutil.which(name):
        return Path(found).absolute()
    raise LonghaulError("The longhaul binary was not found. Install the package with pip, or set LONGHAUL_BINARY.")


def _script_folders() -> list[Path]:
    packages = Path(__file__).parent.parent
    user = sysconfig.get_preferred_scheme("user")
    environment = Path(sysconfig.get_path("scripts"))
    users = Path(sysconfig.get_path("scripts", user))
    # The binary that was installed together with this copy of the package comes first.
    is_users = packages == Path(sysconfig.get_path("platlib", user))
    beside_target = packages / "bin"
    return [beside_target, *([users, environment] if is_users else [environment, users])]


def become(command: str) -> NoReturn:
    """Replaces this process with `longhaul COMMAND` and this process's arguments."""
    binary = find_binary()
    os.execv(binary, [str(binary), command, *sys.argv[1:]])


def spawn(command: list[str], env: Mapping[str, str], stderr: IO[bytes] | int) -> subprocess.Popen[bytes]:
    """Starts a child in a process group of its own, so that Ctrl+C reaches only Python."""
    apart: dict[str, Any]
    if sys.platform == "win32":
        apart = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
    else:
        apart = {"start_new_session": True}
    try:
        process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=stderr, env={**os.environ, **env}, **apart
        )
    except OSError as error:
        raise LonghaulError(f"Could not start {command[0]}: {error}") from error
    assert process.stdin
    _inputs.add(process.stdin)
    return process


class Binary:
    """The binary, tied to a data root. Arguments are visible to other users, so none may hold a key."""

    def __init__(self, path: StrPath | None, data_root: StrPath | None, env: Mapping[str, str] | None) -> None:
        self.path = find_binary(path)
        self._env = dict(env or {})
        self._data_root = None if data_root is None else absolute(data_root)
        if self._data_root:
            self._env["LONGHAUL_HOME"] = str(self._data_root)

    def start(self, *arguments: StrPath, stderr: IO[bytes] | int = subprocess.PIPE) -> subprocess.Popen[bytes]:
        return spawn([str(self.path), *map(str, arguments)], self._env, stderr)

    async def text(self, *arguments: StrPath) -> str:
        def run() -> str:
            with self.start(*arguments) as process:
                output, complaint = process.communicate()
            if process.returncode != 0:
                reason = complaint.decode(errors="replace").strip().removeprefix("error: ")
                raise LonghaulError(reason or f"longhaul exited with {process.returncode}.")
            return output.decode()

        return await in_thread(run)

    async def json(self, *arguments: StrPath) -> Any:
        return json.loads(await self.text("--json", *arguments))

    async def data_root(self) -> Path:
        if self._data_root is None:
            self._data_root = Path((await self.json("config", "path"))["home"]).parent
        return self._data_root
