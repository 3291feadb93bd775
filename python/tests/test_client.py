import asyncio
import inspect
import sys
import threading
from pathlib import Path

import pytest
from processes import MAX_WAIT, descendants
from provider import KEY, calls
from pydantic import BaseModel, field_validator

from longhaul import AsyncLonghaul, Longhaul, LonghaulError, RunIncomplete, events


def test_a_run_returns_its_answer_and_can_be_continued(longhaul, provider):
    provider.plays("Noted: 你好 🦀\u2028", "Teal.")
    first = longhaul.run("My colour is teal")
    assert (first.status, first.usage.requests, first.usage.input_tokens) == ("completed", 1, provider.last.tokens)
    assert first.output.startswith("Noted: 你好 🦀")
    second = longhaul.run("Which colour?", run=first)
    assert (second.run, str(second)) == (first.run, "Teal.")
    assert "My colour is teal" in provider.last.text
    assert longhaul.resume(first.run[:6]).text == "Teal."


def test_a_key_reaches_the_provider_but_no_command_line_or_file(provider, tmp_path):
    seen = {}
    provider.plays(lambda _: seen.update(descendants()) or "Done.")
    assert Longhaul(model=provider.model, data_root=tmp_path / "data").run("Go").ok
    assert provider.last.authorization == f"Bearer {KEY}"
    assert seen and KEY not in str(seen)
    assert not [file for file in tmp_path.rglob("*") if file.is_file() and KEY.encode() in file.read_bytes()]


def test_data_roots_are_apart(longhaul, provider, tmp_path):
    provider.plays("Done.")
    other = Longhaul(model=provider.model, data_root=tmp_path / "data")
    result = other.run("Go")
    assert [each.run for each in other.list_runs()] == [result.run]
    assert longhaul.list_runs() == []
    assert other.describe_runtime().data_root == tmp_path / "data"


def test_the_runtime_and_its_systems_are_described(longhaul):
    runtime = longhaul.describe_runtime()
    assert runtime.data_root.is_relative_to(Path.home())
    assert (runtime.workspace, runtime.settings["approve"]) == (Path.cwd(), "ask")
    assert runtime.binary.is_file() and runtime.version[0].isdigit()
    assert {"cowork", "researcher"} <= {system.name for system in longhaul.list_agent_systems()}


def test_a_stream_yields_typed_events_and_then_the_result(longhaul, provider):
    provider.plays(calls("calculate", expression="6 * 7"), "It is 42.")
    stream = longhaul.stream("Multiply")
    seen = list(stream)
    assert isinstance(seen[0], events.RunStarted) and seen[-1].usage.requests == 2
    assert [each.output for each in seen if isinstance(each, events.ToolFinished)] == ["42"]
    assert "".join(each.text for each in seen if isinstance(each, events.Delta)) == stream.result().text == "It is 42."


def test_an_unknown_event_is_kept():
    event = events.parse_event({"type": "novel", "run": "1", "time": "now", "more": 1})
    assert (type(event), event.raw["more"]) == (events.Event, 1)


def test_async_turns_overlap(provider):
    together = threading.Barrier(3, timeout=MAX_WAIT)

    def reply(_):
        together.wait()
        return "Done."

    async def main():
        async with AsyncLonghaul(model=provider.model) as client, client.stream("One") as stream:
            results = await asyncio.gather(client.run("Two"), client.run("Three"))
            kinds = [event.type async for event in stream]
            return [*results, await stream.result()], kinds

    provider.plays(reply, reply, reply)
    results, kinds = asyncio.run(main())
    assert len({result.run for result in results if result.ok}) == 3 and kinds[-1] == "run_finished"


def test_the_blocking_client_works_inside_an_event_loop(longhaul, provider):
    async def notebook_cell():
        return longhaul.run("Go").text

    provider.plays("Done.")
    assert asyncio.run(notebook_cell()) == "Done."


def test_both_clients_have_the_same_methods():
    def methods(cls):
        return {name: inspect.signature(each).parameters for name, each in vars(cls).items() if name[0] != "_"}

    assert methods(Longhaul) == methods(AsyncLonghaul)


def test_an_mcp_server_is_a_plain_value(longhaul, provider):
    script = Path(__file__).with_name("mcp_server.py")
    server = {"command": sys.executable, "args": [script], "env": {"GREETING": "Ahoy"}, "allow": ["*"]}
    provider.plays(calls("mcp__greeter__greet"), "Done.")
    assert longhaul.run("Greet", mcp_servers={"greeter": server}).ok
    assert "Ahoy" in provider.last.results[0]
    assert descendants() == {}


def test_the_history_shown_is_limited(longhaul, provider):
    provider.plays(*["Done."] * 4)
    for task in ("Count apples", "Count pears"):
        longhaul.run(task)
    longhaul.run("Count plums", history_limit=1)
    assert "pears" in provider.last.text and "apples" not in provider.last.text
    longhaul.run("Count figs", history_limit=0)
    assert "plums" not in provider.last.text


def test_a_give_up_preset_ends_an_overrun(longhaul, provider):
    steps = iter(range(100))

    def reply(request):
        is_step = len(provider.requests) > 1 and "report" not in str(request.messages[-1]).lower()
        return calls("calculate", expression=f"{next(steps)} + 1") if is_step else "1"

    provider.plays(*[reply] * 20)
    assert longhaul.run("Count forever", give_up="prudent").status == "gave_up"


def test_a_budget_stops_a_run_and_a_higher_one_resumes_it(longhaul, provider):
    provider.plays(calls("calculate", expression="1 + 1"), "Two.")
    stopped = longhaul.run("Add", budget={"requests": 1})
    with pytest.raises(RunIncomplete, match="budget_exhausted"):
        _ = stopped.output
    assert longhaul.resume(stopped, budget={"requests": 5}).output == "Two."


class Bill(BaseModel):
    payee: str
    total: float

    @field_validator("payee")
    @classmethod
    def is_capitalised(cls, payee):
        if not payee.istitle():
            raise ValueError("capitalise the payee")
        return payee


def test_a_result_is_a_pydantic_model_whose_validators_send_the_agent_back(longhaul, provider):
    provider.plays("Not JSON", '{"payee": "acme", "total": 3}', '```json\n{"payee": "Acme", "total": 3}\n```', "Words.")
    result = longhaul.run("Read the bill", output=Bill)
    assert result.output == Bill(payee="Acme", total=3)
    assert "capitalise the payee" in provider.last.text
    assert longhaul.resume(result).output == result.output
    assert longhaul.run("Now in words", run=result).output == "Words."


def test_a_result_can_be_a_list_of_models(longhaul, provider):
    provider.plays('[{"payee": "Acme", "total": 3}]')
    assert longhaul.run("Read the bills", output=list[Bill]).output == [Bill(payee="Acme", total=3)]


@pytest.mark.parametrize(
    ("use", "error", "words"),
    [
        (lambda client: client.run("Go", modle="x"), TypeError, "Did you mean 'model'"),
        (lambda client: client.run(" "), ValueError, "empty"),
        (lambda client: client.run("Go", tools=["read"]), TypeError, "allowed_tools"),
        (lambda client: client.run("Go", settings={"no.such": 1}), LonghaulError, "unknown"),
        (lambda client: client.run("Go", system="missing"), LonghaulError, "missing"),
        (lambda client: client.resume("nope"), LonghaulError, "no run"),
        (lambda client: client.close() or client.run("Go"), LonghaulError, "closed"),
        (lambda _: Longhaul(binary="/no/such/file"), LonghaulError, "no program"),
        (lambda _: Longhaul(binary="false").run("Go"), LonghaulError, "ended with code 1"),
    ],
)
def test_mistakes_are_explained(longhaul, use, error, words):
    with pytest.raises(error, match=words):
        use(longhaul)
    assert descendants() == {}
