"""Proves that the checks can fail, by doctoring a sound record in each way that they must notice."""

from collections.abc import Callable, Iterator
from copy import deepcopy

from . import checks
from .checks import Aftermath, Check, Record
from .journal import Event
from .script import EFFECT_LINE


def _first_effect(record: Record) -> tuple[str, str]:
    """A play of the first run, and one of its calls that wrote a line."""
    play = record.runs[0].play
    return play, EFFECT_LINE.findall(record.written[play])[0]


def _append(record: Record, body: dict[str, object]) -> None:
    run = record.runs[0]
    run.last_seq += 1
    run.events.append(Event(run.last_seq, body))


def drop_a_run(record: Record) -> None:
    del record.runs[0]


def leave_a_run_unfinished(record: Record) -> None:
    record.runs[0].status = "paused"


def change_a_result(record: Record) -> None:
    record.runs[0].bodies("turn_ended")[-1]["result"] += "!"


def skip_a_step(record: Record) -> None:
    record.runs[0].bodies("replied")[0]["reply"]["text"] = ""


def fail_a_call(record: Record) -> None:
    _append(record, {"type": "tool_finished", "call": "any", "output": {"text": "No.", "is_error": True}})


def rewrite_the_past(record: Record) -> None:
    record.kills.append(Aftermath(deepcopy(record.runs), len(record.requests)))
    record.runs[0].events[0].body["task"] = "Another."


def repeat_an_effect(record: Record) -> None:
    play, call = _first_effect(record)
    record.written[play] += f"effect:{call}\n"


def repeat_an_unknown_effect(record: Record) -> None:
    _append(record, {"type": "tool_finished", "call": _first_effect(record)[1], "output": {"text": checks.UNKNOWN}})
    repeat_an_effect(record)


def lose_the_effects(record: Record) -> None:
    record.written[record.runs[0].play] = ""


def request_a_stored_reply(record: Record) -> None:
    record.kills.append(Aftermath(record.runs, len(record.requests)))
    record.requests.append(record.runs[0].replies()[0])


def store_a_reply_twice(record: Record) -> None:
    _append(record, record.runs[0].bodies("replied")[0])


def drop_an_event(record: Record) -> None:
    del record.runs[0].events[1]


def drop_the_last_event(record: Record) -> None:
    del record.runs[0].events[-1]


FORGERIES: dict[Check, list[Callable[[Record], None]]] = {
    checks.no_run_lost: [
        drop_a_run,
        leave_a_run_unfinished,
        change_a_result,
        skip_a_step,
        fail_a_call,
        rewrite_the_past,
    ],
    checks.no_effect_repeated: [repeat_an_effect, repeat_an_unknown_effect, lose_the_effects],
    checks.no_stored_reply_requested: [request_a_stored_reply, store_a_reply_twice],
    checks.no_gap: [drop_an_event, drop_the_last_event],
}


def blind_spots(sound: Record) -> Iterator[str]:
    """Yields each forgery of `sound` that its check lets through."""
    for check in checks.CHECKS:
        for forge in FORGERIES[check]:
            record = Record(sound.plays, deepcopy(sound.runs), dict(sound.written), list(sound.requests), [])
            forge(record)
            if not any(check(record)):
                yield f"self-test: {check.__name__} does not notice {forge.__name__}"
