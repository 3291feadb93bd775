"""The pi coding agent, in its print mode."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from ..agent import API_KEY, WINDOW, Step, paging
from ..scratch import Command, Scratch
from ..wire import MODEL, Request
from . import packages

VERSION = "1.10.0"
PACKAGE = "@earendil-works/pi-coding-agent"
NODE = f"node-{packages.NPM_PLATFORM}"
"""pi needs a newer Node than many systems have."""
KEPT_TOKENS = 1500
"""About the three steps that Longhaul keeps after a checkpoint in a chain."""
FIXED_TOKENS = 2500
"""About what its tools, its system message and a summary take."""


@dataclass(frozen=True)
class Pi:
    modules: Path
    compact_at: int | None
    """The size of prompt at which it writes a summary, in place of its default."""
    kept_tokens: int = KEPT_TOKENS
    """How much of the latest steps stays after such a summary."""
    window: int = WINDOW

    @classmethod
    def install(cls, cache: Path, compact_at: int | None = None) -> Self:
        return cls(packages.npm(cache, "pi", [f"{PACKAGE}@{VERSION}", f"{NODE}@22.24.0"]), compact_at)

    def with_mean_prompt(self, tokens: int) -> Self:
        """Its prompt then swings between about a half and one and a half times `tokens`."""
        compact_at = min(tokens * 3 // 2, self.window - FIXED_TOKENS)
        return replace(self, compact_at=compact_at, kept_tokens=max(tokens // 2 - FIXED_TOKENS, KEPT_TOKENS))

    @property
    def name(self) -> str:
        return f"pi, compacting at {self.compact_at / 1000:.0f}k" if self.compact_at else f"pi {VERSION}"

    @property
    def program(self) -> list[Path]:
        return [self.modules / NODE / "bin" / "node", self.modules / ".bin" / "pi"]

    def run(self, scratch: Scratch, url: str, task: str) -> Command:
        folder = scratch.home / ".pi" / "agent"
        folder.mkdir(parents=True)
        models = [{"id": MODEL, "contextWindow": self.window}]
        provider = {"baseUrl": url, "api": "openai-completions", "apiKey": API_KEY, "models": models}
        (folder / "models.json").write_text(json.dumps({"providers": {"bench": provider}}))
        if self.compact_at:
            compaction = {"reserveTokens": self.window - self.compact_at, "keepRecentTokens": self.kept_tokens}
            (folder / "settings.json").write_text(json.dumps({"compaction": compaction}))
        return self._command(url, task)

    def send(self, scratch: Scratch, url: str, text: str) -> Command:
        return self._command(url, "--continue", text)

    def wants_summary(self, request: Request) -> bool:
        return not request.json.get("tools")

    def read(self, path: str, proof: bytes) -> Step:
        return Step("read", {"path": path}, proof)

    def read_lines(self, path: str, span: range | None) -> Step:
        return Step("read", {"path": path, **paging(span)})

    def edit(self, path: str, old: str, new: str) -> Step:
        return Step("edit", {"path": path, "edits": [{"oldText": old, "newText": new}]})

    def write(self, path: str, content: str) -> Step:
        return Step("write", {"path": path, "content": content})

    def execute(self, command: str, proof: bytes) -> Step:
        return Step("bash", {"command": command}, proof)

    def _command(self, url: str, *arguments: str) -> Command:
        env = packages.offline(url) | {"PI_OFFLINE": "1", "PI_SKIP_VERSION_CHECK": "1"}
        return Command([*self.program, "--model", f"bench/{MODEL}", "--print", *arguments], env)
