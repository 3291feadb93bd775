"""`system_add_path` and `system_add_content`: additions to the system prompt, kept as files in the task's folder."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from .._binary import StrPath, absolute
from .._store import write_whole
from ..hooks import Prompt
from ..options import Options

_FOR_ALL = "system-add.md"
_PATTERNS = (_FOR_ALL, "system-add.*.md")


def read_additions(path: StrPath | None, content: str | None) -> dict[str, str]:
    """The texts, by the names that they are to have in the task's folder."""
    if not path:
        return {} if content is None else {_FOR_ALL: content}
    source = absolute(path)
    files = _files_in(source) if source.is_dir() else [source]
    if not files:
        raise FileNotFoundError(f"{source} has no system-add.md or system-add.NAME.md.")
    return {
        file.name if any(map(file.match, _PATTERNS)) else _FOR_ALL: file.read_text(encoding="utf-8-sig")
        for file in files
    }


def place_additions(additions: Mapping[str, str], folder: Path) -> None:
    """They replace all earlier ones. A link that an agent left under such a name is replaced, and not followed."""
    for file in _files_in(folder) if additions else ():
        if file.name not in additions:
            file.unlink()
    for name, text in additions.items():
        write_whole(folder / name, text)


def addition_options(additions: Mapping[str, str], system_name: str) -> Options:
    """For one of Longhaul's own systems, since only a library's prompts include the files."""

    async def on_prompt(prompt: Prompt) -> None:
        names = dict.fromkeys([_FOR_ALL, f"system-add.{system_name}.md", f"system-add.{prompt.agent}.md"])
        system = prompt.messages[0]
        system.text = "\n\n".join([system.text, *filter(None, map(additions.get, names))])

    return {"on_prompt": on_prompt} if additions else {}


def _files_in(folder: Path) -> list[Path]:
    return [file for pattern in _PATTERNS for file in sorted(folder.glob(pattern)) if file.is_file()]
