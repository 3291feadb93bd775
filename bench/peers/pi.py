"""The pi coding agent, in its print mode."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ..agent import API_KEY, WINDOW, Step
from ..scratch import Command, Scratch
from ..wire import MODEL, Request
from . import packages

VERSION = "1.10.0"
PACKAGE = "@earendil-works/pi-coding-agent"
NODE = f"node-{packages.NPM_PLATFORM}"
"""pi needs a newer Node than many systems have."""
KEPT_TOKENS = 1500
"""About the three steps that Longhaul keeps after a checkpoint."""


@dataclass(frozen=True)
class Pi:
    modules: Path
    compact_at: int | None
    """The size of prompt at which it writes a summary, in place of its default."""

    @classmethod
    def install(cls, cache: Path, compact_at: int | None = None) -> Self:
        return cls(packages.npm(cache, "pi", [f"{PACKAGE}@{VERSION}", f"{NODE}@22.24.0"]), compact_at)

    @property
    def name(self) -> str:
        return f"pi, compacting at {self.compact_at / 1000:.0f}k" if self.compact_at else f"pi {VERSION}"

    @property
    def program(self) -> list[Path]:
        return [self.modules / NODE / "bin" / "node", self.modules / ".bin" / "pi"]

    def run(self, scratch: Scratch, url: str, task: str) -> Command:
        folder = scratch.home / ".pi" / "agent"
        folder.mkdir(parents=True)
        models = [{"id": MODEL, "contextWindow": WINDOW}]
        provider = {"baseUrl": url, "api": "openai-completions", "apiKey": API_KEY, "models": models}
        (folder / "models.json").write_text(json.dumps({"providers": {"bench": provider}}))
        if self.compact_at:
            compaction = {"reserveTokens": WINDOW - self.compact_at, "keepRecentTokens": KEPT_TOKENS}
            (folder / "settings.json").write_text(json.dumps({"compaction": compaction}))
        return self._command(url, task)

    def send(self, scratch: Scratch, url: str, text: str) -> Command:
        return self._command(url, "--continue", text)

    def wants_summary(self, request: Request) -> bool:
        return not request.json.get("tools")

    def read(self, path: str, proof: bytes) -> Step:
        return Step("read", {"path": path}, proof)

    def _command(self, url: str, *arguments: str) -> Command:
        env = packages.offline(url) | {"PI_OFFLINE": "1", "PI_SKIP_VERSION_CHECK": "1"}
        return Command([*self.program, "--model", f"bench/{MODEL}", "--print", *arguments], env)
