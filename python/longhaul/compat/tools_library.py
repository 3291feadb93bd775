"""Loads the classes in a `tools_library` folder as tools."""

from __future__ import annotations

import importlib.util
import inspect
import sys
import warnings
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from .._json import to_json
from .._threads import call
from ..tools import Tool, ToolContext, ToolError
from .modules import import_file

_STAND_INS = {"infiagent": [], "tool_server_lite": ["tools", "file_tools"]}


class BaseTool:
    """A tool has `execute` or `execute_async`. `task_id` is the workspace's path."""

    def execute(self, task_id: str, parameters: dict[str, Any]) -> Any:
        raise NotImplementedError(f"{type(self).__name__} defines neither execute nor execute_async.")


def get_abs_path(task_id: str, relative_path: str | None) -> Path:
    """A path in the workspace, even if it starts with a slash."""
    return Path(task_id, (relative_path or "").strip().lstrip("/"))


def load_tools(library: Path) -> list[Tool[..., Any]]:
    """One tool for each folder. A broken one is skipped with a warning, so that the rest still work."""
    tools = []
    for folder in sorted(library.glob("[!._]*")):
        if folder.is_dir():
            try:
                tools.append(_load(folder))
            except Exception as error:
                warnings.warn(f"The tool in {folder} is skipped: {type(error).__name__}: {error}", stacklevel=1)
    return tools


def _load(folder: Path) -> Tool[..., Any]:
    files = list(folder.glob("*.py"))
    file = files[0] if len(files) == 1 else folder / f"{folder.name}.py"
    _provide_imports(folder)
    module = import_file(file)
    classes = [
        cls
        for name, cls in inspect.getmembers(module, inspect.isclass)
        if cls.__module__ == module.__name__ and not name.startswith("_")
        if hasattr(cls, "execute") or hasattr(cls, "execute_async")
    ]
    if len(classes) != 1:
        raise ValueError(f"{file.name} must define exactly one public class with execute or execute_async")
    instance: Any = classes[0]()
    execute = getattr(instance, "execute_async", None) or instance.execute

    async def run(_context: ToolContext, /, **parameters: Any) -> Any:
        return _outcome(await call(execute, str(_context.workspace), parameters))

    name = getattr(instance, "name", None) or folder.name
    # The library's YAML has the real description and parameters, and the binary prefers those.
    return Tool(run, name=name, description=getattr(instance, "description", None) or classes[0].__doc__ or name)


def _outcome(returned: Any) -> Any:
    if not isinstance(returned, Mapping):
        return returned
    details = {key: value for key, value in returned.items() if key != "status" and value not in ("", None)}
    if returned.get("status") == "error":
        raise ToolError(str(details["error"]) if details.keys() == {"error"} else to_json(details, fallback=str))
    return details["output"] if details.keys() == {"output"} else details or None


def _provide_imports(folder: Path) -> None:
    """Tools import their neighbours, and their base class from packages that need not be installed any more."""
    sys.path.extend(path for path in (str(folder), str(folder.parent)) if path not in sys.path)
    for package, inner in _STAND_INS.items():
        if package in sys.modules or importlib.util.find_spec(package):
            continue
        parent = None
        for part in [package, *inner]:
            module = ModuleType(f"{parent.__name__}.{part}" if parent else part)
            vars(module).update(BaseTool=BaseTool, get_abs_path=get_abs_path, __path__=[])
            if parent:
                setattr(parent, part, module)
            parent = sys.modules[module.__name__] = module
