import asyncio
import datetime
import enum
import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal, Optional, TypedDict

import pytest
from processes import MAX_WAIT
from provider import calls
from pydantic import BaseModel, Field

from longhaul import Agent, Longhaul, ToolContext, ToolError, tool


class Size(enum.Enum):
    SMALL = "small"
    LARGE = "large"


@dataclass
class Part:
    name: str
    parts: list["Part"] = field(default_factory=list)


class Address(TypedDict, total=False):
    city: str
    since: datetime.date


class Card(BaseModel):
    number: int


class Customer(BaseModel):
    card: Card


def test_arguments_arrive_as_their_types(longhaul, provider):
    received = {}

    @tool
    def order(
        size: Size,
        /,
        part: Part,
        address: Address,
        customer: Customer,
        weights: dict[int, float],
        either: list[int | Size],
        corner: tuple[int, str],
        context: ToolContext,
        speed: Literal["slow", "fast"] = "slow",
        note: Optional[str] = None,  # noqa: UP045
    ):
        """Places an order."""
        received.update(locals())
        return {"part": part, "size": size}

    arguments = {
        "size": "large",
        "part": {"name": "bike", "parts": [{"name": "wheel"}]},
        "address": {"since": "2020-01-02"},
        "customer": {"card": {"number": 7}},
        "weights": {"1": 2},
        "either": [3, "small"],
        "corner": [1, "a"],
    }
    provider.plays(calls("order", **arguments), "Done.")
    result = longhaul.run("Order", tools=[order])
    assert '"size": "large"' in provider.last.results[0]
    del received["received"]
    assert received == {
        "size": Size.LARGE,
        "part": Part("bike", [Part("wheel")]),
        "address": {"since": datetime.date(2020, 1, 2)},
        "customer": Customer(card=Card(number=7)),
        "weights": {1: 2.0},
        "either": [3, Size.SMALL],
        "corner": (1, "a"),
        "context": ToolContext(result.run, "cowork", Path.cwd()),
        "speed": "slow",
        "note": None,
    }
    assert provider.last.tools["order"]["parameters"]["required"] == list(arguments)


@pytest.mark.parametrize(
    "docstring",
    [
        "Finds books.\n\nArgs:\n    title (str): Part of\n        the title.",
        "Finds books.\n\nParameters\n----------\ntitle : str\n    Part of the title.",
        "Finds books.\n\n:param title: Part of the title.\n:type title: str",
    ],
)
def test_the_schema_comes_from_the_signature_and_the_docstring(docstring):
    def find(title: str, year: Annotated[int | None, "When."] = None, limit: Annotated[int, Field(ge=1)] = 5):
        return title

    find.__doc__ = docstring
    assert (tool(find).description, tool(find)("Emma")) == ("Finds books.", "Emma")
    assert tool(find).parameters["properties"] == {
        "title": {"type": "string", "description": "Part of the title."},
        "year": {"anyOf": [{"type": "integer"}, {"type": "null"}], "description": "When.", "default": None},
        "limit": {"type": "integer", "minimum": 1, "default": 5},
    }


def test_what_cannot_be_a_tool_is_explained(longhaul):
    def send(lock: threading.Thread):
        """Sends."""

    with pytest.raises(TypeError, match="send.*Thread"):
        longhaul.run("Go", tools=[send])
    with pytest.raises(ValueError, match="name="):
        tool(lambda: 1)
    with pytest.raises(ValueError, match="Two different"):
        longhaul.run("Go", tools=[tool(lambda: 1, name="same"), tool(lambda: 2, name="same")])


def test_errors_and_bad_arguments_go_to_the_model(longhaul, provider):
    def divide(by: int):
        """Divides."""
        if by < 0:
            raise ToolError("Only positive numbers.")
        if by == 2:
            raise SystemExit(2)
        return 1 / by

    provider.plays(*[calls("divide", by=by) for by in (0, -1, "many", 2, 4)], "Done.")
    assert longhaul.run("Divide", tools=[divide]).ok
    expected = ["ZeroDivisionError", "Only positive numbers.", "by", "tried to exit", "0.25"]
    assert [words in result for words, result in zip(expected, provider.last.results, strict=True)] == [True] * 5


def test_methods_and_async_functions_are_tools_and_plain_ones_run_off_the_loop(longhaul, provider):
    class Counter:
        count = 0

        @tool
        def bump(self, by: int):
            """Counts."""
            self.count += asyncio.run(asyncio.sleep(0, by))

    async def nap():
        """Naps."""
        return await asyncio.sleep(0, "rested")

    counter = Counter()
    provider.plays(calls("bump", by=2), calls("nap"), "Done.")
    longhaul.run("Go", tools=[counter.bump, nap])
    assert (counter.count, provider.last.results) == (2, ["Done.", "rested"])


def test_the_model_describes_a_tool_without_a_docstring_once(provider):
    def double(number: int):
        return number * 2

    provider.plays("Doubles a number.", "One.", "Two.")
    for answer in ("One.", "Two."):
        assert Longhaul(model=provider.model, tools=[double]).run("Go").text == answer
        assert provider.last.tools["double"]["description"] == "Doubles a number."
    assert "return number * 2" in provider.requests[0].text


def test_only_allowed_tools_are_offered_and_run(longhaul, provider):
    wanted, unwanted = (tool(lambda: 1, name=name, description="One.") for name in ("wanted", "unwanted"))
    provider.plays(calls("write_file", path="a.txt", content="a"), "Done.")
    longhaul.run("Go", tools=[wanted, unwanted], allowed_tools=["read_file", wanted], approve="all")
    assert provider.last.tools.keys() == {"read_file", "wanted", "recall", "finish"}
    assert not Path("a.txt").exists()


def test_an_empty_allow_list_allows_nothing(longhaul, provider):
    provider.plays("Done.")
    longhaul.run("Go", allowed_tools=[])
    assert provider.last.tools.keys() == {"recall", "finish"}


def test_a_system_given_to_a_call_replaces_the_clients_agent(provider):
    provider.plays("Done.")
    Longhaul(model=provider.model, agent=Agent("poet", "You rhyme.")).run("Go", system="cowork")
    assert "You rhyme." not in provider.last.text and "write_file" in provider.last.tools


@pytest.mark.parametrize("boss", [None, Agent("boss", "You delegate.")])
def test_an_agent_is_a_tool_with_its_own_tools_and_model(longhaul, provider, boss):
    def stock():
        """Counts the stock."""
        return 17

    clerk = Agent("clerk", "You know the stock.", tools=[stock], model={**provider.model, "id": "small"})
    provider.plays(calls("clerk", task="Count the stock"), calls("stock"), "There are 17.", "Done.")
    assert longhaul.run("How many?", agent=boss, tools=[clerk]).ok
    top, child = provider.requests[:2]
    assert "clerk" in top.tools and "stock" not in top.tools
    assert ("write_file" in top.tools) == (boss is None)
    assert (child.model, "You know the stock." in child.text) == ("small", True)
    assert "There are 17." in provider.last.results[0]


def test_memory_is_relayed_to_another_agent(longhaul, provider):
    def password():
        """Tells the password."""
        return "swordfish"

    provider.plays(calls("password"), "I have it.", "Relayed.")
    first = longhaul.run("Find the word", agent=Agent("scout", "You scout.", tools=[password]))
    second = longhaul.run("Write it down", agent=Agent("scribe", "You write."), memory_from=first, history_limit=0)
    assert second.ok and second.run != first.run
    assert "swordfish" in provider.last.text
    assert "You write." in provider.last.text and "You scout." not in provider.last.text
    assert longhaul.task_snapshot(first).result == "I have it."


def test_generators_are_run_and_their_failures_reported(longhaul, provider):
    def count(to: int):
        """Counts."""
        yield from range(to)
        if to > 2:
            raise ValueError("Too far.")

    async def letters():
        """Spells."""
        yield "茶"

    provider.plays(calls("count", to=2), calls("count", to=3), calls("letters"), "Done.")
    assert longhaul.run("Count", tools=[count, letters]).ok
    assert provider.last.results == ["[0, 1]", "ValueError: Too far.", '["茶"]']


@pytest.mark.parametrize("kind", [BaseException, KeyboardInterrupt])
def test_an_exception_outside_the_usual_family_goes_to_the_model(longhaul, provider, kind):
    def fail():
        """Fails."""
        raise kind("Out of tea.")

    provider.plays(calls("fail"), "Done.")
    assert longhaul.run("Fail", tools=[fail], timeout=MAX_WAIT).ok
    assert "Out of tea." in provider.last.results[0]


def test_a_prefix_continues_an_unfinished_turn_with_its_tools(longhaul, provider):
    provider.plays(calls("ask_user", question="Colour?"), "Teal it is.")
    waiting = longhaul.run("Paint", tools=[tool(lambda: None, name="paint", description="Paints.")])
    assert longhaul.run("Teal", run=waiting.run[:8]).ok
    assert "paint" in provider.last.tools


def test_instructions_reach_the_model_whatever_their_characters(longhaul, provider):
    instructions = '用中文 😀 {"a": 1} \x7f \x92 \x85 end'
    provider.plays("Done.")
    assert longhaul.run("Go", agent=Agent("clerk", instructions)).ok
    assert instructions in provider.last.text
