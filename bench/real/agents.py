"""How each agent is given a task, and where it records the server's count of tokens."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from ..peers import pi
from ..scratch import Command
from ..wire import Json
from .llama import REPLY_TOKENS, WINDOW
from .site import Site

MODEL = "local"
"""llama-server answers to any name."""
EXPORT_SECONDS = 30
PI_RESERVED_TOKENS = 2048
"""By default pi reserves 16,384 tokens for a reply, which would leave no room for a prompt."""


class Agent(Protocol):
    @property
    def name(self) -> str: ...

    def command(self, site: Site, url: str, task: str) -> Command:
        """It may write settings into the home."""

    def first_prompt_tokens(self, site: Site) -> int | None:
        """Cached tokens count too. None if the agent recorded no reply."""


@dataclass(frozen=True)
class Longhaul:
    binary: Path
    name: str = "longhaul"

    def command(self, site: Site, url: str, task: str) -> Command:
        arguments = ["run", task, "--approve", "all", "--set", f"model.context_window={WINDOW}"]
        return Command([self.binary, *arguments], self._home(site) | {"OPENAI_BASE_URL": url, "OPENAI_MODEL": MODEL})

    def first_prompt_tokens(self, site: Site) -> int | None:
        site.run(Command([self.binary, "export", "--format", "jsonl"], self._home(site)), EXPORT_SECONDS, "export-")
        # The usage of `run_finished` is the sum over a turn.
        events = (event for event in _records(site.root / "export-stdout") if event.get("type") != "run_finished")
        return next((event["usage"]["input_tokens"] for event in events if event.get("usage")), None)

    def _home(self, site: Site) -> dict[str, str]:
        return {"LONGHAUL_HOME": str(site.home / "longhaul")}


@dataclass(frozen=True)
class Pi:
    installed: pi.Pi
    name: str = "pi"

    def command(self, site: Site, url: str, task: str) -> Command:
        folder = self._folder(site)
        folder.mkdir(parents=True)
        # pi always sends a limit on the reply, and that overrides the server's.
        models = [{"id": MODEL, "contextWindow": WINDOW, "maxTokens": REPLY_TOKENS}]
        provider = {"baseUrl": url, "api": "openai-completions", "apiKey": "none", "models": models}
        (folder / "models.json").write_text(json.dumps({"providers": {"bench": provider}}))
        (folder / "settings.json").write_text(json.dumps({"compaction": {"reserveTokens": PI_RESERVED_TOKENS}}))
        env = {"PI_OFFLINE": "1", "PI_SKIP_VERSION_CHECK": "1", "PI_TELEMETRY": "0"}
        return Command([*self.installed.program, "--model", f"bench/{MODEL}", "--print", task], env)

    def first_prompt_tokens(self, site: Site) -> int | None:
        for session in self._folder(site).glob("sessions/*/*.jsonl"):
            for record in _records(session):
                usage = record.get("message", {}).get("usage", {})
                # A request that failed is recorded with zeros.
                if tokens := sum(usage.get(part, 0) for part in ("input", "cacheRead", "cacheWrite")):
                    return int(tokens)
        return None

    def _folder(self, site: Site) -> Path:
        return site.home / ".pi" / "agent"


def _records(file: Path) -> Iterator[Json]:
    for line in file.read_bytes().splitlines():
        # An agent that is ended at the deadline may leave half a line.
        with suppress(ValueError):
            yield json.loads(line)
