"""The SDK's own files, in the folder `python` of the data root."""

from __future__ import annotations

import hashlib
import json
import re
import tempfile
from pathlib import Path
from typing import Any

# JSON may hold these as they are, but YAML may not.
_UNPRINTABLE = re.compile(r"[\x7f-\x9f\ufeff\ufffe\uffff]")


class Store:
    def __init__(self, data_root: Path) -> None:
        self._data_root = data_root

    def path(self, kind: str, key: str, suffix: str) -> Path:
        """Where the file of this kind for `key` belongs. Its folder exists."""
        # The binary keeps a home private only if it creates it.
        self._data_root.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder = self._data_root / "python" / kind
        folder.mkdir(parents=True, exist_ok=True)
        return folder / (hashlib.sha256(key.encode()).hexdigest()[:24] + suffix)

    def keep(self, kind: str, value: Any, suffix: str) -> Path:
        """Writes JSON under a name made from its content, so that a resumed run finds it unchanged."""
        text = json.dumps(value, ensure_ascii=False, indent=2)
        text = _UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
        path = self.path(kind, text, suffix)
        if not path.exists():
            write_whole(path, text)
        return path


def write_whole(path: Path, text: str) -> None:
    """Another process sees all of the text or none, and another user cannot read it."""
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=path.parent, delete=False) as draft:
        draft.write(text)
    Path(draft.name).replace(path)
