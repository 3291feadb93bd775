"""How results are printed and stored."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import asdict

from .. import results
from ..wire import Json
from .trials import Result

ByAgent = Mapping[str, Sequence[Result]]


def line(agent: str, result: Result) -> str:
    verdict = "finished" if result.finished else "not done"
    ending = "out of time" if result.exit is None else f"exit {result.exit}"
    return f"{agent:8}  {result.name:24}  {verdict}  {ending:11}  {result.seconds:5.1f} s"


def table(by_agent: ByAgent) -> str:
    return results.table("real", [results.Column(agent, _figures(done)) for agent, done in by_agent.items()])


def document(setting: Json, by_agent: ByAgent) -> Json:
    agents = {
        agent: {"figures": _figures(done), "tasks": [asdict(result) for result in done]}
        for agent, done in by_agent.items()
    }
    return {"setting": setting, "agents": agents}


def _figures(done: Sequence[Result]) -> results.Figures:
    figures: results.Figures = {
        "tasks": len(done),
        "finished": sum(result.finished for result in done),
        "exit 0 but not done": sum(result.falsely_done for result in done),
        "seconds": round(sum(result.seconds for result in done)),
    }
    if prompts := [result.first_prompt_tokens for result in done if result.first_prompt_tokens]:
        figures["first prompt, tokens"] = statistics.median_low(prompts)
    return figures
