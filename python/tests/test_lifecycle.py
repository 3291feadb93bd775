import asyncio
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from processes import MAX_WAIT, descendants, eventually, is_sleeping
from provider import Gate, calls

from longhaul import AsyncLonghaul, Longhaul, LonghaulError, RunTimeout, events, tool

SLEEP = calls("shell", command="sleep 600")
ADD = calls("calculate", expression="1 + 1")


def assert_cancelled_without_a_trace(longhaul):
    assert descendants() == {}
    assert [run.status for run in longhaul.list_runs()] == ["cancelled"]


@pytest.mark.parametrize("way", ["cancel", "close", "another client"])
def test_cancelling_leaves_no_process(longhaul, provider, way):
    provider.plays(SLEEP)
    with ThreadPoolExecutor() as pool:
        turn = pool.submit(longhaul.run, "Sleep", approve="all", timeout=MAX_WAIT)
        eventually(is_sleeping)
        if way == "close":
            longhaul.close()
        else:
            assert (longhaul if way == "cancel" else Longhaul()).cancel(longhaul.list_runs()[0])
        assert turn.result().status == "cancelled"
    assert_cancelled_without_a_trace(longhaul)


def test_a_timeout_leaves_no_process_and_can_be_resumed(provider, tmp_path):
    # On a busy machine the time may run out before the command has begun.
    for seconds in (3, 12, 48):
        provider.plays(calls("shell", command="touch started; sleep 600"))
        with Longhaul(model=provider.model, data_root=tmp_path / f"data-{seconds}") as longhaul:
            with pytest.raises(RunTimeout) as timeout:
                longhaul.run("Sleep", approve="all", timeout=seconds)
            provider.replies.clear()
            if Path("started").exists():
                assert_cancelled_without_a_trace(longhaul)
                provider.plays("Done.")
                assert longhaul.resume(timeout.value.result).text == "Done."
                return
    pytest.fail("The command never began.")


def test_a_timeout_before_the_start_leaves_no_run(longhaul):
    with pytest.raises(RunTimeout) as timeout:
        longhaul.run("Go", timeout=0)
    assert descendants() == {} and longhaul.list_runs() == []
    with pytest.raises(LonghaulError, match="no run"):
        longhaul.resume(timeout.value.result)


def test_leaving_a_stream_cancels_its_turn(longhaul, provider):
    provider.plays(SLEEP)
    for event in longhaul.stream("Sleep", approve="all"):
        if isinstance(event, events.ToolStarted):
            eventually(is_sleeping)
            break
    assert_cancelled_without_a_trace(longhaul)


def test_cancelling_a_task_cancels_its_turn_and_its_async_tool(longhaul, provider):
    async def main():
        started, was_cancelled = asyncio.Event(), asyncio.Event()

        async def hang():
            """Hangs."""
            started.set()
            try:
                await asyncio.sleep(600)
            finally:
                was_cancelled.set()

        turn = asyncio.create_task(AsyncLonghaul(model=provider.model).run("Hang", tools=[hang]))
        await asyncio.wait_for(started.wait(), MAX_WAIT)
        turn.cancel()
        await asyncio.wait([turn])
        return turn.cancelled() and was_cancelled.is_set()

    provider.plays(calls("hang"))
    assert asyncio.run(main())
    assert_cancelled_without_a_trace(longhaul)


@pytest.mark.parametrize(
    "line",
    [
        "Longhaul().run('Sleep', approve='all')",
        "list(Longhaul().stream('Sleep', approve='all'))",
        "for event in Longhaul().stream('Sleep', approve='all'): event.type == 'tool_started' and signal.pause()",
        "asyncio.run(AsyncLonghaul().run('Sleep', approve='all'))",
    ],
)
def test_ctrl_c_leaves_no_process(longhaul, provider, python, line):
    provider.plays(SLEEP)
    # A shell's background job, as in CI, inherits Ctrl+C switched off.
    program = python(f"""
        import asyncio, signal
        from longhaul import AsyncLonghaul, Longhaul
        signal.signal(signal.SIGINT, signal.default_int_handler)
        {line}
    """)
    eventually(is_sleeping)
    os.killpg(program.pid, signal.SIGINT)
    assert program.wait(MAX_WAIT) == -signal.SIGINT
    assert_cancelled_without_a_trace(longhaul)


@pytest.mark.parametrize(("only_reads", "ledger"), [(False, "1\n2\n"), (True, "1\n2\n2\n")])
def test_a_killed_program_resumes_without_repeating_an_effect(longhaul, provider, python, only_reads, ledger):
    code = f"""
        import os, signal
        from longhaul import Longhaul, tool

        @tool(only_reads={only_reads})
        def pay(bill: int):
            "Pays a bill."
            with open("ledger", "a") as ledger:
                print(bill, file=ledger)
            if bill == 2 and not runs:
                os.kill(os.getpid(), signal.SIGKILL)

        longhaul = Longhaul(tools=[pay])
        runs = longhaul.list_runs()
        print(longhaul.resume(runs[0]) if runs else longhaul.run("Pay the bills"))
    """
    provider.plays(calls("pay", bill=1), calls("pay", bill=2), "Paid.")
    assert python(code).wait(MAX_WAIT) == -signal.SIGKILL
    eventually(lambda: not descendants())
    assert longhaul.list_runs()[0].status == "interrupted"
    assert python(code).communicate(timeout=MAX_WAIT)[0] == "Paid.\n"
    assert Path("ledger").read_text() == ledger
    assert ("unknown" in provider.last.results[1]) != only_reads


def test_the_death_of_the_binary_is_an_error_and_the_run_resumes(longhaul, provider):
    def kill_it(_):
        for process in descendants():
            os.kill(process, signal.SIGKILL)
        return "Never heard."

    provider.plays(kill_it, "Done.")
    with pytest.raises(LonghaulError, match="ended with code -9"):
        longhaul.run("Go")
    assert longhaul.resume(longhaul.list_runs()[0]).text == "Done."


def test_a_background_task_outlives_its_program_and_can_be_steered(longhaul, provider, python):
    gate = Gate(ADD)
    provider.plays(gate, "Done.")
    program = python("from longhaul import Longhaul; print(Longhaul().start_background_task('Add'))")
    run = program.communicate(timeout=MAX_WAIT)[0].strip()
    assert gate.reached.wait(MAX_WAIT) and longhaul.task_snapshot(run).running
    with pytest.raises(TimeoutError):
        longhaul.wait(run, timeout=0.1)
    longhaul.add_message("Use Roman numerals", run=run)
    Path("AGENTS.md").write_text("Sign as Cicero.")
    assert longhaul.fresh(run) == "reloaded"
    gate.opened.set()
    assert longhaul.wait(run).text == "Done."
    assert "Roman numerals" in provider.last.text and "Cicero" in provider.last.text
    assert longhaul.fresh(run) == "finished" and not longhaul.cancel(run)
    eventually(lambda: not descendants())


def test_a_background_task_keeps_its_python_tools(longhaul, provider):
    reached, released = threading.Event(), threading.Event()
    hold = tool(lambda: reached.set() or released.wait(MAX_WAIT), name="hold", description="Holds.")
    provider.plays(calls("hold"), "Done.")
    run = longhaul.start_background_task("Hold", tools=[hold])
    assert reached.wait(MAX_WAIT)
    longhaul.add_message("Then stop", run=run)
    released.set()
    assert longhaul.wait(run).text == "Done."
    assert provider.last.results == ["true"] and "Then stop" in provider.last.text


def test_a_detached_run_waits_at_a_question(longhaul, provider):
    provider.plays(calls("ask_user", question="Colour?"), "Teal it is.")
    run = longhaul.start_background_task("Paint")
    assert [question.text for question in longhaul.wait(run, timeout=MAX_WAIT).questions] == ["Colour?"]
    assert longhaul.answer(run, "Teal").text == "Teal it is."


def test_fresh_and_add_message_continue_a_stopped_run(longhaul, provider):
    gate = Gate()
    provider.plays(gate, "Resumed.", "Again.")
    run = longhaul.start_background_task("Go")
    assert gate.reached.wait(MAX_WAIT) and longhaul.cancel(run)
    assert longhaul.fresh(run) == "resumed"
    assert longhaul.wait(run).text == "Resumed."
    longhaul.add_message("Once more", run=run)
    assert longhaul.wait(run).text == "Again."


def test_reset_drops_the_unfinished_turn_and_keeps_the_files(longhaul, provider):
    provider.plays("Noted.", calls("write_file", path="kept.txt", content="a"), SLEEP, "Clean.")
    first = longhaul.run("Remember teal", approve="all", history_limit=0)
    longhaul.start_background_task("Go astray", run=first)
    eventually(is_sleeping)
    clean = longhaul.reset_task(first)
    eventually(lambda: not descendants())
    assert longhaul.run("Carry on", run=clean).text == "Clean."
    assert "Remember teal" in provider.last.text and "astray" not in provider.last.text
    assert Path("kept.txt").exists()
    assert longhaul.reset_task(clean, preserve_history=False) is None
    assert [each.run for each in longhaul.list_runs()] == [first.run]


def test_a_fork_of_a_killed_program_does_not_keep_its_turn_alive(longhaul, provider, python):
    provider.plays(calls("fork"))
    program = python("""
        import os, signal
        from longhaul import Longhaul

        def fork():
            "Forks, as a process pool does."
            if os.fork():
                os.kill(os.getpid(), signal.SIGKILL)
            signal.pause()

        Longhaul(tools=[fork]).run("Fork")
    """)
    assert program.wait(MAX_WAIT) == -signal.SIGKILL
    eventually(lambda: longhaul.list_runs()[0].status == "interrupted")
