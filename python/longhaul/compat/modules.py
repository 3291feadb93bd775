"""Imports users' Python files by their paths."""

from __future__ import annotations

import hashlib
import importlib.util
import sys
from pathlib import Path
from types import ModuleType

_versions: dict[str, int] = {}


def import_file(path: Path) -> ModuleType:
    """Runs the file again only once it has changed, so that it keeps its state between turns."""
    name = f"_longhaul_{path.stem}_{hashlib.sha256(bytes(path)).hexdigest()[:8]}"
    version = path.stat().st_mtime_ns
    if _versions.get(name) != version:
        spec = importlib.util.spec_from_file_location(name, path)
        if spec is None or spec.loader is None:
            raise ImportError(f"{path} is not a Python file.")
        # Registered first, as dataclasses look their module up while it runs.
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        _versions[name] = version
    return sys.modules[name]
