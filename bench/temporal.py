"""Temporal's development server on loopback."""

import json
import shutil
from contextlib import suppress

from .results import Broken
from .scratch import Command, Scratch, await_ready, free_port


class Temporal:
    """It keeps its state in memory, and ends with `scratch`."""

    def __init__(self, scratch: Scratch) -> None:
        program = shutil.which("temporal")
        if not program:
            raise Broken("`temporal` is not on the PATH. conda-forge has it as temporalio-cli.")
        port = free_port()
        self._program, self._scratch, self._address = program, scratch, f"127.0.0.1:{port}"
        self.url = f"http://{self._address}"
        arguments = [program, "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", str(port)]
        arguments += ["--dynamic-config-value", "frontend.enableServerVersionCheck=false"]
        self.process = scratch.start(Command(arguments, {"VERSION_CHECK_DISABLED": "true"}))
        await_ready(self.process, lambda: self._pollers() is not None)

    def has_workers(self, count: int) -> bool:
        return len(self._pollers() or ()) >= count

    def _pollers(self) -> set[str] | None:
        """Who asks for activities on Longhaul's default queue, if the server answers."""
        describe = [self._program, "task-queue", "describe", "--task-queue", "longhaul", "--address", self._address]
        with suppress(Broken):
            pollers = json.loads(self._scratch.output(Command([*describe, "--output", "json"]))).get("pollers") or ()
            return {poller["identity"] for poller in pollers if poller["taskQueueType"] == "activity"}
        return None
