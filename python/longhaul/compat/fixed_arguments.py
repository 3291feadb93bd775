"""`tool_runtime_defaults`. Despite the name they replace what the model gives, and they often hold keys."""

from __future__ import annotations

import hashlib
import json
import re
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from ..hooks import ToolCall, ToolOutcome
from ..options import Options
from ..tools import Tool, ToolContext, ToolError
from .servers import plain_name

Arguments = Mapping[str, Any]

# A hook sees a built-in tool's call only once it is translated. These arguments come through as they are.
_TRANSLATED = {
    "execute_command": ("shell", {"timeout": "timeout", "background": "background"}),
    "web_search": ("web_search", {"max_results": "count"}),
    "arxiv_search": ("search_papers", {"max_results": "count"}),
    "create_image": ("generate_image", {"size": "size"}),
}


def fixed_for(system: str, defaults: Mapping[str, Any]) -> dict[str, Arguments]:
    """By tool. One that is named at the top ignores both sections; otherwise the system's lie over `global`."""
    scoped = _tables(defaults.get("agent_systems")).get(system)
    shared, own = _tables(defaults.get("global")), _tables(scoped)
    named = {name: each for name, each in _tables(defaults).items() if name not in ("global", "agent_systems")}
    return {**{name: {**shared.get(name, {}), **own.get(name, {})} for name in shared | own}, **named}


def fixed_options(tools: Sequence[Tool[..., Any]], fixed: Mapping[str, Arguments], log_mode: str) -> Options:
    """`tools` with their fixed arguments, and hooks for those of the tools that the binary runs."""
    options: Options = {
        "tools": [_wrapped(tool, fixed[tool.name], log_mode) if fixed.get(tool.name) else tool for tool in tools]
    }
    others = _translated({name: each for name, each in fixed.items() if all(tool.name != name for tool in tools)})

    async def before_tool(call: ToolCall) -> Arguments:
        return {**call.arguments, **others.get(plain_name(call.tool), {})}

    async def after_tool(outcome: ToolOutcome) -> str:
        return _masked(outcome.output, others.get(plain_name(outcome.tool), {}), log_mode)

    return {**options, "before_tool": before_tool, "after_tool": after_tool} if others else options


def _tables(section: object) -> dict[str, Arguments]:
    entries = section.items() if isinstance(section, Mapping) else ()
    return {name: each for name, each in entries if isinstance(each, Mapping)}


def _translated(fixed: Mapping[str, Arguments]) -> dict[str, Arguments]:
    translated: dict[str, Arguments] = {}
    for name, arguments in fixed.items():
        tool, keys = _TRANSLATED.get(name, (name, {key: key for key in arguments if name.startswith("mcp__")}))
        if lost := ", ".join(sorted(arguments.keys() - keys.keys())):
            warnings.warn(
                f"tool_runtime_defaults cannot set {lost} for {name}, which is not in tools_dir.", stacklevel=1
            )
        if kept := {keys[key]: value for key, value in arguments.items() if key in keys}:
            translated[plain_name(tool)] = kept
    return translated


def _wrapped(tool: Tool[..., Any], fixed: Arguments, log_mode: str) -> Tool[..., Any]:
    """The values stay in this process, so neither the model nor the journal has them."""

    async def run(_context: ToolContext, /, **parameters: Any) -> str:
        try:
            return _masked(await tool.invoke({**parameters, **fixed}, _context), fixed, log_mode)
        except Exception as error:
            text = str(error) if isinstance(error, ToolError) else f"{type(error).__name__}: {error}"
            raise ToolError(_masked(text, fixed, log_mode)) from None

    return Tool(run, name=tool.name, description=tool.description)


def _masked(text: str, fixed: Arguments, log_mode: str) -> str:
    log_mode = log_mode.strip().lower()
    masks = {
        spelling: _mask(key, value, log_mode)
        for key, value in fixed.items()
        if isinstance(value, str) and value and log_mode != "plaintext"
        for spelling in (value, repr(value)[1:-1], json.dumps(value)[1:-1], json.dumps(value, ensure_ascii=False)[1:-1])
    }
    # The longest first, so that a value which starts with another is hidden whole.
    pattern = "|".join(map(re.escape, sorted(masks, key=len, reverse=True)))
    return re.sub(pattern, lambda match: masks[match[0]], text) if masks else text


def _mask(key: str, value: str, log_mode: str) -> str:
    if log_mode == "redact":
        return f"[RUNTIME_HIDDEN_PARAM:{key}:REDACTED]"
    digest = hashlib.sha256(json.dumps(value, ensure_ascii=False).encode()).hexdigest()
    return f"[RUNTIME_HIDDEN_PARAM:{key} type=str len={len(value)} fp=sha256:{digest[:12]}]"
