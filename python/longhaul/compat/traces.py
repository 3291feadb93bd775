"""The entries of `task_trace`, in InfiAgent's format."""

from __future__ import annotations

from typing import Any

from .history import Action, Work


def agent_trace(work: Work, with_view: bool) -> dict[str, Any]:
    actions = list(map(_action, work.actions))
    trace = {
        "agent_id": work.id,
        "agent_name": work.name,
        "task_input": work.task,
        "current_turn": work.steps,
        "llm_turn_counter": work.steps,
        "tool_call_counter": len(actions),
        "latest_thinking": work.note.text if work.note else "",
        "pending_tools": [
            {"id": start.call, "name": start.tool, "arguments": dict(start.arguments), "status": "pending"}
            for start in work.pending.values()
        ],
        "action_history_fact": actions,
        "last_updated": work.updated,
    }
    return {**trace, "action_history": actions[len(actions) - work.in_view :]} if with_view else trace


def _action(action: Action) -> dict[str, Any]:
    end = action.end
    return {
        "_turn": action.step,
        "tool_call_id": end.call,
        "tool_name": end.tool,
        "arguments": dict(action.start.arguments) if action.start else {},
        "result": {
            "status": "success" if end.ok else "error",
            "output": end.output,
            "error_information": "" if end.ok else end.output,
        },
        "assistant_content": action.said,
    }
