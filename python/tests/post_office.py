"""An InfiAgent data root, with a library of two agents and their tools."""

import pytest
from processes import descendants, eventually
from provider import KEY, calls

from longhaul import infiagent

LIBRARY = """
tools:
  alpha_agent:
    level: 2
    type: llm_call_agent
    name: alpha_agent
    description: Leads.
    available_tools: [clerk, stamp, execute_command, final_output]
    prompts: {agent_responsibility: You run the post office.}
  clerk:
    level: 1
    type: llm_call_agent
    name: clerk
    description: Weighs parcels.
    available_tools: [weigh, final_output]
    parameters: {type: object, properties: {task_input: {type: string}}}
  stamp:
    level: 0
    type: tool_call_agent
    name: stamp
    description: Stamps a letter.
    parameters: {type: object, properties: {letter: {type: string}}, required: [letter]}
  weigh:
    level: 0
    type: tool_call_agent
    name: weigh
    description: Weighs a parcel.
    parameters: {type: object, properties: {}}
  execute_command: {level: 0, type: tool_call_agent, name: execute_command}
  final_output: {level: 0, type: tool_call_agent, name: final_output}
"""
STAMP = """
from tool_server_lite.tools.file_tools import BaseTool, get_abs_path
from stamp_ink import INK

class Stamp(BaseTool):
    def execute(self, task_id, parameters):
        print("stamping")
        get_abs_path(task_id, "/" + parameters["letter"]).write_text(INK)
        return {"status": "success", "output": "Stamped.", "error": ""}
"""
SCALES = """
from infiagent import BaseTool

class Scales(BaseTool):
    name = "weigh"

    async def execute_async(self, task_id, parameters):
        return {"status": "error", "output": "", "error": "The scales are broken."}
"""
HOOKS = """
import json, pathlib

def record(payload):
    with pathlib.Path(payload["task_id"], "hooks.jsonl").open("a") as log:
        print(json.dumps(payload), file=log)

def sign(payload):
    return {"context_text": payload["context_text"] + " Sign as " + payload["agent_name"]}
"""


def final(output, status="success"):
    return calls("final_output", task_id="any", status=status, output=output)


@pytest.fixture
def root(tmp_path, provider):
    files = {
        "config/llm_config.yaml": f"base_url: {provider.url}\napi_key: {KEY}\nmodels: [openai/acme/large]\n",
        "config/app_config.json": '{"runtime": {"action_window_steps": 20}}',
        "agent_library/Researcher/level_0_tools.yaml": LIBRARY,
        "tools_library/stamp/stamp.py": STAMP,
        "tools_library/stamp/stamp_ink.py": "INK = 'red'",
        "tools_library/scales/main.py": SCALES,
        "hooks.py": HOOKS,
    }
    for name, text in files.items():
        file = tmp_path / "root" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    return tmp_path / "root"


@pytest.fixture
def agent(root):
    return infiagent(
        user_data_root=str(root),
        default_agent_system="Researcher",
        default_agent_name="alpha_agent",
        action_window_steps=30,
        thinking_interval=30,
        max_turns=100000,
        fresh_enabled=True,
        fresh_interval_sec=300,
    )


@pytest.fixture
def task(tmp_path):
    return str(tmp_path / "tasks" / "post")


def output_when_idle(agent, task):
    eventually(lambda: not descendants())
    return agent.task_snapshot(task_id=task)["last_final_output"]
