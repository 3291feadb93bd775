"""InfiAgent's two state files, written from the journal for scripts that read them. Nothing reads them back."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from .._store import Store, write_whole
from ..results import Snapshot
from .history import Round, Work, rounds_of


def write_state(home: Path, folder: Path, snapshot: Snapshot | None) -> dict[str, str]:
    """Returns their paths, which are the same each time for a task."""
    *finished, current = rounds_of(snapshot.events if snapshot else ())
    updated = snapshot.updated if snapshot else ""
    context: dict[str, Any] = {
        "task_id": str(folder),
        "current": {**_round(current), "last_updated": updated},
        "history": [{**_round(each), "completion_time": each.ended} for each in finished],
        "created_at": snapshot.started if snapshot else "",
    }
    stack = [
        {**_identity(work), "agent_id": work.id, "user_input": work.task}
        for work in current.agents.values()
        if work.output is None
    ]
    paths = {}
    for kind, content in {"share_context": context, "stack": {"stack": stack}}.items():
        path = Store(home).path("conversations", str(folder), f"_{kind}.json")
        write_whole(path, json.dumps({**content, "last_updated": updated}, ensure_ascii=False, indent=2))
        paths[f"{kind}_path"] = str(path)
    return paths


def _round(turn: Round) -> dict[str, Any]:
    agents = turn.agents.values()
    hierarchy: dict[str, dict[str, Any]] = {}
    for work in agents:
        hierarchy[work.id] = {"parent": work.parent and work.parent.id, "children": [], "level": work.level}
        if work.parent:
            hierarchy[work.parent.id]["children"].append(work.id)
    return {
        "instructions": [
            {"instruction": each.text, "instruction_id": f"instruction_{each.seq}", "start_time": each.time}
            for each in turn.instructions
        ],
        "hierarchy": hierarchy,
        "agents_status": {work.id: _status(work) for work in agents},
        "start_time": turn.instructions[0].time if turn.instructions else "",
    }


def _identity(work: Work) -> dict[str, Any]:
    parent = work.parent and work.parent.id
    return {"agent_name": work.name, "parent_id": parent, "level": work.level, "start_time": work.started}


def _status(work: Work) -> dict[str, Any]:
    status = {**_identity(work), "status": "running", "initial_input": work.task, "latest_thinking": ""}
    if work.note:
        status.update(latest_thinking=work.note.text, thinking_updated_at=work.note.time)
    if work.output is not None:
        status.update(status="completed", final_output=work.output, end_time=work.updated)
    return status
