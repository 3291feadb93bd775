import asyncio
import json
import sys
from pathlib import Path

import pytest
from post_office import final, output_when_idle
from processes import MAX_WAIT, descendants, eventually, is_sleeping
from provider import KEY, Gate, calls

from longhaul import InfiAgentRunError, infiagent


def test_a_library_runs_with_its_own_tools(agent, provider, task):
    provider.plays(
        calls("stamp", letter="a.txt"),
        calls("clerk", task_id=task, task_input="Weigh it"),
        calls("weigh"),
        final("No weight.", "error"),
        final("Posted."),
    )
    result = agent.run("Post the letter", task_id=task, collect_events=True)
    assert (result["status"], result["output"], result["task_id"]) == ("success", "Posted.", task)
    assert Path(task, "a.txt").read_text() == "red"
    first = provider.requests[0]
    assert (first.model, first.authorization) == ("acme/large", f"Bearer {KEY}")
    assert first.tools["stamp"]["parameters"]["required"] == ["letter"] and "weigh" not in first.tools
    assert "The scales are broken." in provider.requests[3].results[0]
    assert result["events"][-1]["event_type"] == "run_finished"


def test_a_task_remembers_and_a_failure_is_reported(agent, provider, task):
    provider.plays(final("Noted."), final("Cannot.", "error"), final("Anew."))
    first = asyncio.run(agent.run_async("Remember teal", task_id=task))
    with pytest.raises(InfiAgentRunError, match="Cannot.") as failure:
        agent.run("Paint", task_id=task, raise_on_error=True)
    assert failure.value.result["run"] == first["run"] and "Remember teal" in provider.last.text
    assert agent.run("Paint", task_id=task, force_new=True)["run"] != first["run"]
    assert agent.run("Paint", task_id=task, agent_system="Missing")["status"] == "error"


def test_the_same_input_resumes(agent, provider, task):
    provider.plays(calls("stamp", letter="a.txt"), final("Posted."))
    assert agent.run("Post the letter", task_id=task, max_turns=1)["run_status"] == "budget_exhausted"
    assert agent.run("Post the letter", task_id=task)["output"] == "Posted."
    assert agent.task_snapshot(task_id=task)["instruction_count"] == 1


def test_a_background_task_outlives_its_program_with_its_tools(agent, provider, python, root, task):
    gate = Gate(calls("execute_command", command="true"))
    provider.plays(gate, calls("stamp", letter="a.txt"), final("Posted."))
    program = python(f"""
        from longhaul import infiagent
        agent = infiagent(user_data_root={str(root)!r}, default_agent_system="Researcher")
        print(agent.start_background_task(task_id={task!r}, user_input="Post it", force_new=True)["status"])
    """)
    assert program.communicate(timeout=MAX_WAIT)[0] == "success\n" and gate.reached.wait(MAX_WAIT)
    assert agent.task_snapshot(task_id=task)["running"]
    assert [each["task_id"] for each in agent.list_task_ids(only_running=True)["tasks"]] == [task]
    assert agent.run("Post it", task_id=task)["status"] == "busy"
    assert agent.fresh(task_id=task, reason="reload runtime config")["status"] == "success"
    assert agent.add_message("By air", task_id=task, source="user", resume_if_needed=True)["running"]
    gate.opened.set()
    assert output_when_idle(agent, task) == "Posted."
    assert Path(task, "a.txt").exists() and "By air" in provider.last.text


def test_a_stopped_task_keeps_messages_until_it_continues(agent, provider, task):
    gate = Gate()
    provider.plays(gate, final("Posted."), final("Posted again."))
    agent.start_background_task(task_id=task, user_input="Post it")
    assert gate.reached.wait(MAX_WAIT)
    agent.pause_task(task_id=task)
    assert not agent.add_message("By air", task_id=task)["resumed"]
    assert output_when_idle(agent, task) == ""
    assert agent.fresh(task_id=task)["status"] == "success"
    assert output_when_idle(agent, task) == "Posted."
    assert agent.add_message("Once more", task_id=task, resume_if_needed=True)["resumed"]
    assert output_when_idle(agent, task) == "Posted again."
    assert provider.last.text.count("By air") == 1


@pytest.mark.parametrize("preserve_history", [True, False])
def test_reset_stops_a_task(agent, provider, task, preserve_history):
    provider.plays(final("Noted."), calls("execute_command", command="sleep 600"), final("Clean."))
    agent.run("Remember teal", task_id=task)
    agent.start_background_task(task_id=task, user_input="Sleep")
    eventually(is_sleeping)
    assert agent.reset_task(task_id=task, reason="loop", preserve_history=preserve_history)["status"] == "success"
    eventually(lambda: not descendants())
    assert agent.run("Carry on", task_id=task)["output"] == "Clean."
    assert ("Remember teal" in provider.last.text) == preserve_history
    assert "sleep 600" not in str(provider.last.messages)


def test_the_runtime_and_its_systems_are_described(agent, root):
    runtime = agent.describe_runtime()
    folders = [runtime[key] for key in ("user_data_root", "agent_library_dir", "tools_dir")]
    assert folders == [str(root), str(root / "agent_library"), str(root / "tools_library")]
    [system] = agent.list_agent_systems()["systems"]
    assert (system["name"], set(system["agent_names"])) == ("Researcher", {"alpha_agent", "clerk"})


def test_hooks_watch_tools_and_rewrite_the_context(provider, root, task):
    watch = {"callback": f"{root}/hooks.py:record", "when": "both", "argument_filters": {"letter": "b.txt"}}
    agent = infiagent(
        user_data_root=root,
        default_agent_system="Researcher",
        tool_hooks=[{**watch, "tool_names": ["stamp"]}, {"callback": "no_such_module:hook"}],
        context_hooks=[{"callback": f"{root}/hooks.py:sign"}],
    )
    provider.plays(calls("stamp", letter="a.txt"), calls("stamp", letter="b.txt"), final("Posted."))
    assert agent.run("Post them", task_id=task)["status"] == "success"
    before, after = map(json.loads, Path(task, "hooks.jsonl").read_text().splitlines())
    assert (before["when"], before["arguments"]) == ("before", {"letter": "b.txt"})
    assert after["result"] == {"status": "success", "output": "Stamped."}
    assert "Sign as alpha_agent" in provider.last.text


def test_the_system_prompt_can_be_added_to(agent, provider, task):
    provider.plays(final("Posted."))
    agent.run("Post it", task_id=task, system_add_content="Lick every stamp.")
    assert "Lick every stamp." in str(provider.last.messages[0])


def test_models_and_mcp_servers_are_plain_values(provider, tmp_path, task):
    script = str(Path(__file__).with_name("mcp_server.py"))
    agent = infiagent(
        user_data_root=tmp_path / "empty",
        llm_config={"base_url": provider.url, "api_key": KEY, "models": ["openai/inline"]},
        mcp_servers=[{"name": "greeter", "command": sys.executable, "args": [script], "env": {"GREETING": "Ahoy"}}],
    )
    provider.plays(calls("mcp__greeter__greet"), "Done.")
    assert agent.run("Greet", task_id=task)["output"] == "Done."
    assert provider.last.model == "inline" and "Ahoy" in provider.last.results[0]


def test_what_is_ignored_is_said(agent, provider, root, task):
    infiagent(user_data_root=root, direct_tools=True)
    with pytest.raises(TypeError, match="max_turn"):
        infiagent(max_turn=1)
    (root / "tools_library" / "broken").mkdir()
    (root / "tools_library" / "broken" / "broken.py").write_text("import no_such_module")
    provider.plays(final("Posted."))
    with pytest.warns(UserWarning, match="broken.*no_such_module"):
        assert agent.run("Post it", task_id=task)["status"] == "success"


def test_a_background_task_imports_nothing_from_the_current_folder(agent, provider, task):
    Path("asyncio.py").write_text("raise SystemExit")
    provider.plays(final("Posted."))
    assert agent.start_background_task(task_id=task, user_input="Post it")["status"] == "success"
    assert output_when_idle(agent, task) == "Posted."
