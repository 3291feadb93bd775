"""The Codex CLI, in its `exec` mode and its workspace-write sandbox."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ..agent import WINDOW, Step
from ..scratch import Command, Scratch
from ..wire import MODEL, Request
from . import packages

VERSION = "0.177.3"
SETTINGS = """\
model = "{model}"
model_provider = "bench"
model_context_window = {window}
approval_policy = "never"
sandbox_mode = "workspace-write"
web_search = "disabled"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"
model_providers.bench = {{ name = "bench", base_url = "{url}", wire_api = "responses" }}

# These would reach for other hosts, or leave a process behind.
[features]
apps = false
plugins = false
remote_plugin = false
model_catalog_lookup = false
daemon_auto_start = false
daemon_updates = false
"""


@dataclass(frozen=True)
class Codex:
    binary: Path
    name: str = f"Codex {VERSION}"

    @classmethod
    def install(cls, cache: Path) -> Self:
        modules = packages.npm(cache, "codex", [f"@openai/codex@{VERSION}"])
        return cls(next(modules.glob(f"@openai/codex-{packages.NPM_PLATFORM}/vendor/*/bin/codex")))

    def run(self, scratch: Scratch, url: str, task: str) -> Command:
        folder = scratch.home / ".codex"
        folder.mkdir()
        (folder / "config.toml").write_text(SETTINGS.format(model=MODEL, window=WINDOW, url=url))
        return Command([self.binary, "exec", "--skip-git-repo-check", "--json", task], packages.offline(url))

    def wants_summary(self, request: Request) -> bool:
        return not request.json.get("tools")

    def shell(self, command: str) -> Step:
        return Step("exec_command", {"cmd": command}, b"exited with code 0", after=command.encode())
