"""Looking at runs and stopping them, which needs no key, and so goes through the command line."""

from __future__ import annotations

import asyncio
import json
from pathlib import Path
from typing import Any

from ._binary import Binary
from .errors import LonghaulError
from .events import Checkpoint, Event, Question, RunFinished, known_fields, parse_event
from .results import Result, RunInfo, Snapshot, is_final

_ALL = str(2**31 - 1)
_LONGEST_POLL_SECONDS = 1.0


class Runs:
    def __init__(self, binary: Binary) -> None:
        self._binary = binary

    async def listing(self, workspace: Path | None = None) -> list[RunInfo]:
        scope = ["--all"] if workspace is None else ["-C", str(workspace)]
        return [
            RunInfo(**known_fields(RunInfo, {**row, "run": row["id"], "workspace": Path(row["workspace"])}))
            for row in await self._binary.json("runs", "-n", _ALL, *scope)
        ]

    async def find(self, prefix: str) -> RunInfo:
        matches = [each for each in await self.listing() if prefix and each.run.startswith(prefix)]
        if len(matches) != 1:
            raise LonghaulError(f"Several runs start with {prefix!r}." if matches else f"There is no run {prefix!r}.")
        return matches[0]

    async def events(self, run: str) -> tuple[Event, ...]:
        # Not splitlines, which also splits at characters that JSON leaves unescaped.
        lines = (await self._binary.text("show", "--json", run)).split("\n")
        return tuple(parse_event(json.loads(line)) for line in lines if line)

    async def questions(self, run: str) -> tuple[Question, ...]:
        events = map(parse_event, await self._binary.json("questions", run))
        return tuple(event for event in events if isinstance(event, Question))

    async def snapshot(self, prefix: str) -> Snapshot:
        info = await self.find(prefix)
        events, questions = await asyncio.gather(self.events(info.run), self.questions(info.run))
        checkpoints = [each.text for each in events if isinstance(each, Checkpoint) and each.text and not each.instance]
        return Snapshot(**vars(info), events=events, questions=questions, checkpoint=next(reversed(checkpoints), None))

    async def stopped(self, prefix: str) -> RunInfo:
        """Waits until no process drives the run."""
        delay = 0.02
        while (info := await self.find(prefix)).running:
            await asyncio.sleep(delay)
            delay = min(delay * 1.5, _LONGEST_POLL_SECONDS)
        return info

    async def ending(self, prefix: str) -> dict[str, Any]:
        """Waits until the run stops, and returns the fields of its `run_finished`."""
        info = await self.stopped(prefix)
        endings = [event for event in await self.events(info.run) if isinstance(event, RunFinished)]
        if endings and endings[-1].status == info.status:
            return dict(endings[-1].raw)
        return {"run": info.run, "status": info.status, "result": info.result or ""}

    async def result(self, run: str, ending: dict[str, Any], output: Any) -> Result[Any]:
        fields = known_fields(Result, {**ending, "run": run, "text": ending["result"]})
        questions = await self.questions(run) if ending["status"] == "waiting" else ()
        return Result(**fields, questions=questions, _type=output)

    async def cancel(self, prefix: str) -> bool:
        run = (await self.find(prefix)).run
        cancelled = bool((await self._binary.json("cancel", run))["cancelled"])
        await self.stopped(run)
        return cancelled

    async def fork(self, run: str, before: int | None = None) -> str:
        at = [] if before is None else ["--at", str(before)]
        return str((await self._binary.json("fork", run, *at))["run"])

    async def without_unfinished_turn(self, info: RunInfo) -> str | None:
        """A fork, because a rewind would take the workspace's files back too."""
        if is_final(info.status):
            return info.run
        events = await self.events(info.run)
        ends = [event.seq for event in events if isinstance(event, RunFinished) and is_final(event.status)]
        return await self.fork(info.run, before=ends[-1] + 1) if ends and ends[-1] else None
