"""A turn takes one hook of each kind, and several of InfiAgent's arguments need one."""

from __future__ import annotations

from dataclasses import replace

from .._threads import call
from ..hooks import Prompt, ToolCall, ToolOutcome
from ..options import Options


def chained(*parts: Options) -> Options:
    """The parts as one. Their hooks run in this order, and each sees what the one before made of the input."""
    befores = [before for part in parts if (before := part.get("before_tool"))]
    afters = [after for part in parts if (after := part.get("after_tool"))]
    prompters = [prompter for part in parts if (prompter := part.get("on_prompt"))]

    async def before_tool(tool_call: ToolCall) -> dict[str, object]:
        for hook in befores:
            if (arguments := await call(hook, tool_call)) is not None:
                tool_call = replace(tool_call, arguments=dict(arguments))
        return tool_call.arguments

    async def after_tool(outcome: ToolOutcome) -> str | None:
        changed = outcome
        for hook in afters:
            if (output := await call(hook, changed)) is not None:
                changed = replace(changed, output=output)
        return None if changed == outcome else changed.output

    async def on_prompt(prompt: Prompt) -> None:
        for hook in prompters:
            await call(hook, prompt)

    whole: Options = {}
    for part in parts:
        whole.update(part)
    whole["before_tool"] = before_tool if befores else None
    whole["after_tool"] = after_tool if afters else None
    whole["on_prompt"] = on_prompt if prompters else None
    return whole
