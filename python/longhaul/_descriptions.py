"""Has the model describe a tool that has no docstring, once for each version of its source."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import Any

from ._binary import Binary
from ._store import Store, write_whole
from .errors import LonghaulError
from .tools import Tool

_REQUEST = """\
An AI agent will be offered the Python function below as a tool named {name}, and will not see its code.
Write the tool's description in at most three plain sentences: what it does, what its arguments mean, and what it \
returns. Reply with the description alone.

{source}"""


async def describe(tool: Tool[..., Any], binary: Binary, complete: Callable[[str], Awaitable[str]]) -> str:
    if tool.description:
        return tool.description
    request = _REQUEST.format(name=tool.name, source=tool.source)
    cached = Store(await binary.data_root()).path("descriptions", f"{tool.name}\n{tool.source}", ".txt")
    if not cached.exists():
        try:
            description = (await complete(request)).strip()
        except LonghaulError as error:
            raise LonghaulError(f"{tool.name} has no docstring, and the model could not write one: {error}") from error
        if not description:
            return tool.name
        write_whole(cached, description)
    return cached.read_text(encoding="utf-8")
