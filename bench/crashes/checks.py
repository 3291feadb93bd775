"""The promises, as checks on the record of a trial. Each yields what it finds wrong."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from .journal import Run, read_runs
from .script import EFFECT_LINE, Place, Play
from .site import Site

UNKNOWN = "outcome is unknown"


class Aftermath(NamedTuple):
    """How things stood once a killed process was gone."""

    runs: list[Run]
    # The length of the provider's log.
    requests: int


@dataclass
class Record:
    plays: list[Play]
    runs: list[Run]
    # For each play, the text of the files that its calls appended to.
    written: dict[str, str]
    requests: list[Place]
    kills: list[Aftermath]

    @staticmethod
    def of(site: Site, kills: list[Aftermath]) -> "Record":
        written = {
            play.name: "".join(path.read_text() for path in site.workspace(play).glob("*.effects"))
            for play in site.plays
        }
        requests = [request.place for request in site.provider.log]
        return Record(site.plays, read_runs(site.home), written, requests, kills)

    def performances(self) -> Iterator[tuple[Play, Run]]:
        return ((play, run) for play in self.plays for run in self.runs if run.play == play.name)


def unknown_calls(run: Run) -> set[str]:
    return {body["call"] for body in run.bodies("tool_finished") if UNKNOWN in body["output"]["text"]}


def no_run_lost(record: Record) -> Iterator[str]:
    for play in record.plays:
        if (count := sum(run.play == play.name for run in record.runs)) != 1:
            yield f"{play.name} has {count} runs"
    for play, run in record.performances():
        if (run.status, run.result) != ("completed", play.result):
            yield f"{play.name} is {run.status} with {run.result!r}, not completed with {play.result!r}"
        steps = {place for place in run.replies() if not place.is_checkpoint}
        if strays := steps ^ set(play.places()):
            yield f"{play.name} left its script at {min(strays).tag}"
        for body in run.bodies("tool_finished"):
            output = body["output"]
            if output.get("is_error") and UNKNOWN not in output["text"]:
                yield f"{play.name}'s call {body['call']} failed: {output['text']}"
    final = {run.id: run.events for run in record.runs}
    for number, kill in enumerate(record.kills, 1):
        for run in kill.runs:
            if final.get(run.id, [])[: len(run.events)] != run.events:
                yield f"events that {run.play} had after kill {number} are gone or changed"


def no_effect_repeated(record: Record) -> Iterator[str]:
    for play, run in record.performances():
        messages = [body["text"] for body in run.bodies("told", "posted")]
        counts = Counter(EFFECT_LINE.findall("\n".join([record.written[play.name], *run.tasks, *messages])))
        scripted = {call.id for call in play.calls() if EFFECT_LINE.search(str(call.arguments))}
        for call in sorted(scripted | set(counts)):
            allowed = [0] if call not in scripted else [0, 1] if call in unknown_calls(run) else [1]
            if counts[call] not in allowed:
                yield f"{play.name}'s call {call} took effect {counts[call]} times"


def no_stored_reply_requested(record: Record) -> Iterator[str]:
    for number, kill in enumerate(record.kills, 1):
        stored = {place for run in kill.runs for place in run.replies()}
        for place in sorted(stored.intersection(record.requests[kill.requests :])):
            yield f"{place} was stored at kill {number}, and requested again"
    for run in record.runs:
        yield from (f"{place} is stored {count} times" for place, count in Counter(run.replies()).items() if count > 1)


def no_gap(record: Record) -> Iterator[str]:
    for run in [*record.runs, *(run for kill in record.kills for run in kill.runs)]:
        if [event.seq for event in run.events] != list(range(1, run.last_seq + 1)):
            yield f"the events of {run.play} are not numbered 1 to {run.last_seq}"


Check = Callable[[Record], Iterator[str]]
CHECKS: list[Check] = [no_run_lost, no_effect_repeated, no_stored_reply_requested, no_gap]


def problems(record: Record) -> list[str]:
    return [f"{check.__name__}: {problem}" for check in CHECKS for problem in check(record)]
