import contextlib
import os
import signal
import subprocess
import sys
import textwrap
import threading
from pathlib import Path

import pytest
from post_office import agent, root, task  # noqa: F401
from processes import descendants
from provider import Provider

from longhaul import Longhaul


@pytest.fixture(autouse=True)
def clean_environment(tmp_path, monkeypatch):
    """No key, proxy or setting of the developer's reaches a test, and no process outlives it."""
    for name in os.environ.keys() - {"PATH", "PYTHONPATH", "LONGHAUL_BINARY", "LANG", "PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    for name in os.environ.keys() & {"PYTHONPATH", "LONGHAUL_BINARY"}:
        monkeypatch.setenv(name, os.pathsep.join(str(Path(p).absolute()) for p in os.environ[name].split(os.pathsep)))
    for folder in ("home", "work"):
        (tmp_path / folder).mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path / "work")
    yield
    for process in descendants():
        with contextlib.suppress(ProcessLookupError):
            os.kill(process, signal.SIGKILL)


@pytest.fixture
def provider():
    with Provider() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def longhaul(provider):
    with Longhaul(model=provider.model) as client:
        yield client


@pytest.fixture
def python(provider, tmp_path):
    """Starts a Python program, given as a file or as code, with the provider in its environment."""
    started = []

    def start(program, *arguments, **variables):
        if isinstance(program, str):
            code, program = program, tmp_path / f"program{len(started)}.py"
            program.write_text(textwrap.dedent(code))
        env = {**os.environ, **provider.variables, **variables}
        command = [sys.executable, program, *arguments]
        started.append(subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True, start_new_session=True))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()
