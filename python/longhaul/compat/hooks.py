"""InfiAgent's `tool_hooks` and `context_hooks`. They cannot block, so one that fails is logged and passed over."""

from __future__ import annotations

import importlib
import logging
from collections.abc import Mapping, Sequence
from typing import Any

from .._binary import absolute
from .._threads import call
from ..hooks import Prompt, ToolCall, ToolOutcome
from ..options import Options
from .modules import import_file

Hook = Mapping[str, Any]

_log = logging.getLogger("longhaul")

# Hooks see a call after it has been translated, but their `tool_names` were written for InfiAgent.
_OUR_NAMES = {
    "file_read": "read_file",
    "file_write": "write_file",
    "file_move": "move_file",
    "file_delete": "delete_file",
    "file_download": "download",
    "dir_list": "list_files",
    "execute_command": "shell",
    "crawl_page": "fetch_page",
    "human_in_loop": "ask_user",
    "final_output": "finish",
}


def hook_options(tool_hooks: Sequence[Hook], context_hooks: Sequence[Hook]) -> Options:
    async def on_tool(tool_call: ToolCall) -> None:
        for hook in tool_hooks:
            if payload := _tool_payload(hook, tool_call):
                await _call(hook, payload)

    async def on_prompt(prompt: Prompt) -> None:
        system = prompt.messages[0]
        for hook in context_hooks:
            payload = {
                "hook_name": hook.get("name", ""),
                "stage": "after_build",
                "task_id": str(prompt.workspace),
                "agent_id": prompt.agent,
                "agent_name": prompt.agent,
                "task_input": next((each.text for each in prompt.messages if each.role == "user"), ""),
                "context_data": {},
                "context_text": system.text,
            }
            returned = await _call(hook, payload)
            text = returned.get("context_text") if isinstance(returned, Mapping) else returned
            if isinstance(text, str):
                system.text = text

    watcher = on_tool if tool_hooks else None
    return {"before_tool": watcher, "after_tool": watcher, "on_prompt": on_prompt if context_hooks else None}


def _tool_payload(hook: Hook, tool_call: ToolCall) -> dict[str, Any] | None:
    """None if the hook is not for this call."""
    when = "after" if isinstance(tool_call, ToolOutcome) else "before"
    wanted = hook.get("tool_names") or "*"
    names = {_OUR_NAMES.get(name, name): name for name in ([wanted] if isinstance(wanted, str) else wanted)}
    if hook.get("when", "after") not in (when, "both") or not names.keys() & {"*", tool_call.tool}:
        return None
    parts = {"arguments": (tool_call.arguments, hook.get("argument_filters"))}
    if isinstance(tool_call, ToolOutcome):
        result = {"status": "success" if tool_call.ok else "error", "output": tool_call.output}
        parts["result"] = (result, hook.get("result_filters"))
    if not all(_passes(value, filters or {}) for value, filters in parts.values()):
        return None
    return {
        "hook_name": hook.get("name") or hook["callback"],
        "when": when,
        "tool_name": names.get(tool_call.tool, tool_call.tool),
        "task_id": str(tool_call.workspace),
        "agent_id": tool_call.agent,
        "agent_name": tool_call.agent,
        "agent_level": None,
        **{part: value for part, (value, _) in parts.items() if hook.get(f"include_{part}", True)},
    }


def _passes(value: Any, filters: Mapping[str, Any]) -> bool:
    return all(
        _at(value, path.split(".")) in (allowed if isinstance(allowed, list) else [allowed])
        for path, allowed in filters.items()
    )


def _at(value: Any, keys: list[str]) -> Any:
    try:
        for key in keys:
            value = value[int(key) if isinstance(value, list) else key]
    except (LookupError, TypeError, ValueError):
        return None
    return value


async def _call(hook: Hook, payload: dict[str, Any]) -> Any:
    try:
        callback = hook["callback"]
        if isinstance(callback, str):
            source, _, name = callback.rpartition(":")
            module = import_file(absolute(source)) if source.endswith(".py") else importlib.import_module(source)
            callback = getattr(module, name)
        return await call(callback, payload)
    except Exception:
        _log.exception("The hook %s failed", hook.get("name") or hook.get("callback"))
        return None
