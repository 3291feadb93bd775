"""Answers the binary's requests by calling the user's tools, hooks and callbacks."""

from __future__ import annotations

import json
import logging
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ._json import Json, to_json
from ._schema import Shape
from ._threads import call
from .errors import LonghaulError
from .events import Delta, Event, Question, known_fields, parse_event
from .hooks import Block, Prompt, PromptMessage, ToolCall, ToolOutcome
from .options import Options
from .tools import Tool, ToolContext, ToolError

_log = logging.getLogger("longhaul")

_HOOKS = {"before_tool": "PreToolUse", "after_tool": "PostToolUse", "on_prompt": "PreModel"}
_LISTENERS = ("on_event", "on_text", "on_approval", "on_question")


def spell_answer(answer: bool | str) -> str:
    if not isinstance(answer, bool | str):
        raise TypeError(f"An answer is True, False or a string, not {answer!r}.")
    return answer if isinstance(answer, str) else "yes" if answer else "no"


class Callbacks:
    def __init__(self, options: Options, tools: Mapping[str, Tool[..., Any]], output: Shape | None) -> None:
        self._options = options
        self._tools = tools
        self._output = output

    @property
    def hooks(self) -> list[str]:
        wanted = [hook for option, hook in _HOOKS.items() if self._options.get(option)]
        return [*wanted, "Stop"] if self._output else wanted

    @property
    def need_this_process(self) -> bool:
        return bool(self._tools or self.hooks or any(map(self._options.get, _LISTENERS)))

    async def announce(self, event: Event) -> None:
        if on_event := self._options.get("on_event"):
            await call(on_event, event)
        on_text = self._options.get("on_text")
        if on_text and isinstance(event, Delta) and not event.reasoning and event.instance is None:
            await call(on_text, event.text)

    async def answer(self, params: Json) -> Json:
        question = parse_event(params["event"])
        assert isinstance(question, Question)
        # Asking the same function again would most likely go round forever.
        if problem := params.get("problem"):
            raise LonghaulError(f"The callback's answer does not fit the question: {problem}")
        callback = self._options.get("on_question") if question.kind == "ask" else self._options.get("on_approval")
        answer = await call(callback, question) if callback else None
        return {"text": None if answer is None else spell_answer(answer)}

    async def run_tool(self, params: Json) -> Json:
        context = ToolContext(params["sessionId"], params["agent"], Path(params["workspace"]))
        try:
            return {"text": await self._tools[params["name"]].invoke(params["arguments"], context)}
        except ToolError as error:
            return {"text": str(error), "is_error": True}
        except Exception as error:
            _log.info("The tool %s failed", params["name"], exc_info=True)
            return {"text": f"{type(error).__name__}: {error}", "is_error": True}

    async def run_hook(self, params: Json) -> Json:
        given = {**params["input"], "workspace": Path(params["input"]["workspace"])}
        handlers = {
            "PreToolUse": self._before_tool,
            "PostToolUse": self._after_tool,
            "PreModel": self._on_prompt,
            "Stop": self._check_output,
        }
        try:
            return await handlers[given["hook"]](given)
        except Block as block:
            return {"block": str(block) or "A hook refused this."}
        except Exception as error:
            # A broken guard must not let things through.
            _log.exception("A %s hook failed, which blocks", given["hook"])
            return {"block": f"{type(error).__name__}: {error}"}

    async def _before_tool(self, given: Json) -> Json:
        hook = self._options["before_tool"]
        assert hook
        tool_call = ToolCall(**known_fields(ToolCall, given))
        returned = await call(hook, tool_call)
        if not isinstance(returned, Mapping | None):
            raise TypeError(f"before_tool returns arguments or None, not {returned!r}. To refuse, raise Block.")
        return {"arguments": json.loads(to_json(tool_call.arguments if returned is None else returned))}

    async def _after_tool(self, given: Json) -> Json:
        hook = self._options["after_tool"]
        assert hook
        output = await call(hook, ToolOutcome(**known_fields(ToolOutcome, given)))
        if not isinstance(output, str | None):
            raise TypeError(f"after_tool returns text or None, not {type(output).__name__}.")
        return {} if output is None else {"output": output}

    async def _on_prompt(self, given: Json) -> Json:
        hook = self._options["on_prompt"]
        assert hook
        messages = tuple(PromptMessage(each["role"], each["text"]) for each in given["messages"])
        await call(hook, Prompt(**{**known_fields(Prompt, given), "messages": messages}))
        rewritten = [asdict(message) for message in messages]
        return {} if rewritten == given["messages"] else {"messages": rewritten}

    async def _check_output(self, given: Json) -> Json:
        """The binary has checked the schema, but a class's own validators can ask for more."""
        assert self._output
        try:
            self._output.convert(json.loads(given["result"]))
        except ValueError as error:
            raise Block(f"The result is not valid: {error}") from error
        return {}
