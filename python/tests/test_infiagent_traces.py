import json
from pathlib import Path

import pytest
from post_office import final, output_when_idle
from processes import MAX_WAIT
from provider import Gate, calls

from longhaul import InfiAgentRunError


def state(agent, task):
    paths = agent.task_share_context_path(task_id=task)
    return [json.loads(Path(paths[key]).read_text()) for key in ("share_context_path", "stack_path")]


def test_a_trace_has_each_agents_calls(agent, provider, task):
    provider.plays(
        calls("stamp", letter="a.txt"),
        calls("clerk", task_input="Weigh it"),
        calls("weigh"),
        final("No weight.", "error"),
        final("Posted."),
        final("Cannot.", "error"),
    )
    result = agent.run("Post it", task_id=task, include_trace=True)
    assert result["trace"] == agent.task_trace(task_id=task)
    top, clerk = result["trace"]["agent_traces"]
    assert (top["agent_name"], top["task_input"], top["llm_turn_counter"]) == ("alpha_agent", "Post it", 3)
    stamp = top["action_history_fact"][0]
    assert (stamp["tool_name"], stamp["arguments"]) == ("stamp", {"letter": "a.txt"})
    assert (stamp["result"]["status"], stamp["result"]["output"]) == ("success", "Stamped.")
    assert (clerk["task_input"], clerk["action_history_fact"][0]["result"]["status"]) == ("Weigh it", "error")
    assert not top.keys() & {"action_history", "system_prompt"}
    with pytest.raises(InfiAgentRunError) as failure:
        agent.run("Paint", task_id=task, include_trace=True, raise_on_error=True)
    assert [each["task_input"] for each in failure.value.trace["agent_traces"]] == ["Post it", "Weigh it", "Paint"]
    fuller = agent.task_trace(task_id=task, include_system_prompt=True)["agent_traces"][0]
    assert "You run the post office." in fuller["system_prompt"]


def test_the_shared_context_follows_a_task(agent, provider, task):
    gate = Gate(final("Light."))
    provider.plays(calls("clerk", task_input="Weigh it"), gate, final("Posted."))
    agent.start_background_task(task_id=task, user_input="Post it")
    assert gate.reached.wait(MAX_WAIT)
    context, stack = state(agent, task)
    top, clerk = stack["stack"]
    assert (clerk["agent_name"], clerk["parent_id"], clerk["level"]) == ("clerk", top["agent_id"], 1)
    assert context["current"]["hierarchy"][top["agent_id"]]["children"] == [clerk["agent_id"]]
    assert [each["instruction"] for each in context["current"]["instructions"]] == ["Post it"]
    assert agent.task_trace(task_id=task)["agent_traces"][0]["pending_tools"][0]["name"] == "clerk"
    gate.opened.set()
    assert output_when_idle(agent, task) == "Posted."
    context, stack = state(agent, task)
    [turn] = context["history"]
    assert [each["final_output"] for each in turn["agents_status"].values()] == ["Posted.", "Light."]
    assert (stack["stack"], context["current"]["instructions"]) == ([], [])


def test_a_resumed_turn_is_one_trace(agent, provider, task):
    provider.plays(calls("stamp", letter="a.txt"), final("Posted."))
    agent.run("Post it", task_id=task, max_turns=1)
    [trace] = agent.run("Post it", task_id=task, include_trace=True)["trace"]["agent_traces"]
    assert trace["tool_call_counter"] == 2


def test_a_task_with_no_history_has_empty_files(agent, provider, task):
    assert agent.task_trace(task_id=task, include_system_prompt=True)["agent_traces"] == []
    provider.plays(final("Noted."))
    agent.run("Remember teal", task_id=task)
    file = Path(agent.task_snapshot(task_id=task)["share_context_path"])
    assert "teal" in file.read_text() and str(file.parent) == agent.describe_runtime()["conversations_dir"]
    agent.pause_task(task_id=task, preserve_history=False, kill_background_processes=True)
    assert "teal" not in file.read_text()
