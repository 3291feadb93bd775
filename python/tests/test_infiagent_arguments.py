import json
import sys
from pathlib import Path

import pytest
from post_office import final, output_when_idle
from provider import KEY, calls

from longhaul import build_llm_config_from_profiles, infiagent

SECRET = 'open "sesame"'
TELLER = """
class Teller:
    name = "weigh"

    def execute(self, task_id, parameters):
        with open(task_id + "/given.txt", "w") as file:
            file.write("|".join(f"{key}={value}" for key, value in sorted(parameters.items())))
        if parameters.get("fail"):
            raise ValueError(parameters["word"])
        return {"status": "success", "echo": [parameters["word"]]}
"""


def write(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    return file


def skill(library, name):
    write(library / name / "SKILL.md", f"---\nname: {name}\ndescription: About {name}.\n---\nFrom {library.name}.")
    return library


def system_prompt(request):
    return str(request.messages[0]["content"])


def test_skills_are_found_in_infiagents_folders(agent, provider, root, task):
    skill(root / "skills_library", "sorting")
    skill(Path.home() / ".agent" / "skills", "franking")
    provider.plays(final("Posted."))
    agent.run("Post it", task_id=task)
    assert "About sorting." in provider.last.text and "About franking." in provider.last.text


def test_skills_dir_holds_for_its_own_object_only(agent, provider, root, task, tmp_path):
    skill(root / "skills_library", "sorting")
    write(skill(tmp_path / "mine", "franking") / "franking" / "rates.txt", "Two pence.")
    own = infiagent(user_data_root=root, default_agent_system="Researcher", skills_dir="../mine")
    rates = tmp_path / "mine" / "franking" / "rates.txt"
    provider.plays(calls("load_skill", name="franking"), calls("execute_command", command=f"cat {rates}"), final("Ok."))
    own.start_background_task(task_id=task, user_input="Post it")
    assert output_when_idle(own, task) == "Ok."
    assert "From mine." in provider.last.results[0] and "Two pence." in provider.last.results[1]
    assert "sorting" not in provider.last.text and own.describe_runtime()["skills_dir"] == str(tmp_path / "mine")
    provider.plays(final("Ok."))
    agent.run("Post it", task_id=tmp_path / "other")
    assert "sorting" in provider.last.text and "franking" not in provider.last.text


def test_an_unused_skills_dir_is_said(provider, root, task, tmp_path, monkeypatch):
    monkeypatch.setenv("MLA_SKILLS_LIBRARY_DIR", str(tmp_path / "mine"))
    agent = infiagent(user_data_root=root)
    provider.plays("One.", "Two.")
    with pytest.warns(UserWarning, match="not a folder"):
        agent.run("Post it", task_id=task)
    skill(tmp_path / "mine", "franking")
    skill(Path.home() / ".agent" / "skills", "franking")
    with pytest.warns(UserWarning, match="mine/franking is skipped.*same name"):
        agent.run("Post more", task_id=task)


@pytest.mark.parametrize(
    ("given", "shown"),
    [(None, ["sort"]), (["sorting", "missing"], ["sorting"]), ([], [])],
    ids=["file", "some", "none"],
)
def test_only_visible_skills_are_listed(agent, provider, root, task, given, shown):
    names = ["franking", "sort", "sorting"]
    for name in names:
        skill(root / "skills_library", name)
    write(root / "config" / "app_config.json", '{"runtime": {"visible_skills": ["sort"]}}')
    provider.plays(calls("clerk", task_input="Weigh it"), final("Light."), final("Posted."))
    assert agent.run("Post it", task_id=task, visible_skills=given)["output"] == "Posted."
    for request in provider.requests:
        assert [name for name in names if f"About {name}." in request.text] == shown
        assert ("load_skill" in system_prompt(request)) == bool(shown)


@pytest.mark.parametrize("mode", ["unified", "split"])
def test_model_profiles_choose_the_models(provider, root, task, mode):
    def profile(model):
        return {"provider": "local", "model": model, "base_url": provider.url, "api_key": KEY}

    profiles = {"mode": mode, "unified": profile("acme/one"), "main": profile("big"), "thinking": profile("small")}
    agent = infiagent(
        user_data_root=root, default_agent_system="Researcher", model_profiles=profiles, thinking_steps=99
    )
    note = "The letters a and b are stamped, and nothing else is left to do but to report that to the user."

    def reply(request):
        is_checkpoint = "checkpoint" in str(request.messages[-1]["content"]).lower()
        return note if is_checkpoint else final("Posted.")

    provider.plays(calls("stamp", letter="a"), calls("stamp", letter="b"), reply, reply, reply)
    assert agent.run("Post it", task_id=task, action_window_steps=2)["output"] == "Posted."
    assert {each.model for each in provider.requests} == ({"acme/one"} if mode == "unified" else {"big", "small"})
    assert provider.last.authorization == f"Bearer {KEY}"
    [trace] = agent.task_trace(task_id=task, include_render_history=True)["agent_traces"]
    assert note in trace["latest_thinking"] and [each["tool_name"] for each in trace["action_history"]] == ["finish"]


@pytest.mark.parametrize(
    ("provider_name", "model", "name"),
    [
        (None, "acme/large", "openai/acme/large"),
        ("openai-compatible", "openai/large", "openai/large"),
        ("anthropic_official", "large", "anthropic/large"),
        ("Google", "google/large", "gemini/large"),
        ("openrouter", "anthropic/large", "openrouter/anthropic/large"),
    ],
)
def test_a_profiles_provider_is_its_prefix(provider_name, model, name):
    config = build_llm_config_from_profiles({"unified": {"provider": provider_name, "model": model}, "temperature": 0})
    assert (config["models"], config["temperature"]) == ([name], 0)


@pytest.mark.parametrize(
    ("log_mode", "shown"),
    [("fingerprint", "PARAM:word type=str len=13 fp=sha256:"), ("redact", ":word:REDACTED]"), ("plaintext", "sesame")],
)
def test_runtime_defaults_reach_a_tool_and_not_the_model(provider, root, task, log_mode, shown):
    write(root / "tools_library" / "scales" / "main.py", TELLER)
    defaults = {
        "global": {"weigh": {"word": SECRET, "unit": 1}},
        "agent_systems": {"Researcher": {"weigh": {"unit": 2}}, "Other": {"weigh": {"unit": 3}}},
    }
    agent = infiagent(user_data_root=root, default_agent_system="Researcher", tool_runtime_defaults=defaults)
    provider.plays(calls("weigh", fail=True), calls("weigh", word="guess", parcel="a"), final("Light."))
    result = agent.run(
        "Weigh it", task_id=task, agent_name="clerk", collect_events=True, tool_runtime_defaults_log_mode=log_mode
    )
    assert Path(task, "given.txt").read_text() == f"parcel=a|unit=2|word={SECRET}"
    assert [shown in each for each in provider.last.results] == [True, True]
    assert ("sesame" in json.dumps([result, provider.last.messages])) == (log_mode == "plaintext")


def test_runtime_defaults_reach_built_in_tools(agent, provider, task):
    provider.plays(calls("execute_command", command="true", timeout=500), final("Posted."))
    defaults = {"execute_command": {"timeout": 7, "working_dir": "a"}}
    with pytest.warns(UserWarning, match="cannot set working_dir for execute_command"):
        result = agent.run("Post it", task_id=task, tool_runtime_defaults=defaults, include_trace=True)
    assert result["trace"]["agent_traces"][0]["action_history_fact"][0]["arguments"]["timeout"] == 7


@pytest.mark.parametrize(("name", "tool"), [("my.greeter", "mcp__my_greeter__greet"), (None, "mcp__server1__greet")])
def test_runtime_defaults_reach_mcp_tools(provider, root, task, name, tool):
    script = str(Path(__file__).with_name("mcp_server.py"))
    agent = infiagent(
        user_data_root=root,
        mcp_servers=[{"name": name, "command": sys.executable, "args": [script], "env": {"GREETING": "Ahoy"}}],
        tool_runtime_defaults={tool: {"name": "sesame"}},
    )
    provider.plays(calls(tool), "Done.")
    agent.run("Greet", task_id=task)
    assert "Ahoy [RUNTIME_HIDDEN_PARAM:name" in provider.last.results[0]
    assert "sesame" not in json.dumps(provider.last.messages)


def test_system_add_path_is_a_folder_or_a_file(agent, provider, task, tmp_path):
    write(tmp_path / "adds" / "system-add.md", "Be brisk.")
    write(tmp_path / "adds" / "system-add.clerk.md", "Round up.")
    other = write(tmp_path / "adds" / "other.txt", "Be slow.")
    provider.plays(*[calls("clerk", task_input="Weigh it"), final("Light."), final("Posted.")] * 2)
    agent.run("Post it", task_id=task, system_add_path=tmp_path / "adds")
    agent.run("Post more", task_id=task, system_add_path=other)
    texts = ["Be brisk.", "Round up.", "Be slow."]
    seen = [[text for text in texts if text in system_prompt(provider.requests[index])] for index in (0, 1, 4)]
    assert seen == [["Be brisk."], ["Be brisk.", "Round up."], ["Be slow."]]


def test_an_addition_replaces_a_link_and_may_come_from_the_task(agent, provider, task, tmp_path):
    outside = write(tmp_path / "outside.md", "Untouched.")
    Path(task).mkdir(parents=True)
    Path(task, "system-add.md").symlink_to(outside)
    provider.plays(final("Posted."), final("Posted."))
    agent.run("Post it", task_id=task, system_add_content="Be brisk.")
    agent.run("Post more", task_id=task, system_add_path=task)
    assert outside.read_text() == "Untouched." and system_prompt(provider.last).count("Be brisk.") == 1


@pytest.mark.parametrize("system", ["OpenCowork", "Default"])
def test_longhauls_systems_stand_in_and_take_additions(provider, root, task, system):
    agent = infiagent(agent_library_dir=root / "agent_library", default_agent_system=system)
    provider.plays("Done.")
    agent.run("Post it", task_id=task, system_add_content="Be brisk.", max_turns=1)
    assert system_prompt(provider.last).count("Be brisk.") == 1
    assert agent.describe_runtime()["user_data_root"] == str(root)


def test_a_methods_argument_replaces_the_constructors_other_spelling(provider, root, task):
    agent = infiagent(user_data_root=root, default_agent_system="Researcher", reasoning_mode="ReAct")
    provider.plays(*[final("Posted.")] * 2)
    agent.run("Post it", task_id=task, force_new=True, max_turns=1)
    assert "reflection" in system_prompt(provider.last)
    agent.run("Post it", task_id=task, force_new=True, thinking_enabled=True)
    assert "reflection" not in system_prompt(provider.last)


def test_bad_arguments_are_refused(agent, task, tmp_path):
    with pytest.raises(ValueError, match="not both"):
        infiagent(llm_config_path="models.yaml", model_profiles={"unified": {"model": "large"}})
    with pytest.raises(ValueError, match="unified"):
        infiagent(model_profiles={"main": {"model": "large"}})
    with pytest.raises(TypeError, match="list"):
        infiagent(visible_skills="sorting")
    with pytest.raises(ValueError, match="not both"):
        agent.run("Post it", task_id=task, system_add_path="a.md", system_add_content="Be brisk.")
    with pytest.raises(FileNotFoundError, match="no system-add"):
        agent.run("Post it", task_id=task, system_add_path=tmp_path / "home")
    with pytest.raises(FileNotFoundError):
        agent.start_background_task(task_id=task, user_input="Post it", system_add_path="missing.md")
