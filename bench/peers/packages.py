"""Installs the peers with npm and pip, as those are configured here, and keeps them on loopback."""

import hashlib
import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from ..results import Broken

NPM_PLATFORM = "linux-arm64" if platform.machine() == "aarch64" else "linux-x64"


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "longhaul-bench"


def npm(cache: Path, name: str, packages: Sequence[str]) -> Path:
    """Returns the `node_modules` that holds them."""
    folder = _folder(cache, name, packages)
    quiet = ["--ignore-scripts", "--no-audit", "--no-fund", "--loglevel", "error"]
    _install(folder, ["npm", "install", "--prefix", folder, *quiet, *packages])
    return folder / "node_modules"


def pip(cache: Path, name: str, packages: Sequence[str]) -> Path:
    """Returns the Python that has them."""
    folder = _folder(cache, name, packages)
    python = folder / "bin" / "python"
    _install(folder, [sys.executable, "-m", "venv", folder], [python, "-m", "pip", "install", "--quiet", *packages])
    return python


def offline(url: str) -> dict[str, str]:
    """Variables that send any request for another host to the provider at `url`, which refuses it."""
    proxy = url.removesuffix("/v1")
    names = {"HTTP_PROXY": proxy, "HTTPS_PROXY": proxy, "ALL_PROXY": proxy, "NO_PROXY": "127.0.0.1"}
    return names | {name.lower(): value for name, value in names.items()} | {"DO_NOT_TRACK": "1"}


def _folder(cache: Path, name: str, packages: Sequence[str]) -> Path:
    return cache / f"{name}-{hashlib.sha256(' '.join(packages).encode()).hexdigest()[:8]}"


def _install(folder: Path, *commands: Sequence[str | Path]) -> None:
    complete = folder / ".complete"
    if complete.exists():
        return
    print(f"Installing into {folder}", file=sys.stderr)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for command in commands:
        try:
            subprocess.run(command, stdout=sys.stderr, check=True)
        except (OSError, subprocess.CalledProcessError) as problem:
            raise Broken(f"{folder.name} could not be installed: {problem}") from problem
    complete.touch()
