import json
import os
import re
import urllib.error
import urllib.request
from pathlib import Path

import pytest
from processes import MAX_WAIT
from provider import calls

from longhaul._binary import find_binary

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples" / "python"


def python_blocks(markdown):
    return re.findall(r"^```python\n(.*?)^```", markdown, re.DOTALL | re.MULTILINE)


OPENING = python_blocks((ROOT / "docs" / "python.md").read_text().partition("\n## ")[0])


@pytest.mark.parametrize("code", [*OPENING, *python_blocks((ROOT / "README.md").read_text())], ids=lambda _: "block")
def test_the_documented_example_runs(provider, python, code):
    provider.plays(calls("stock", item="tea"), lambda request: f"There are {request.results[0]}.")
    assert python(code).communicate(timeout=MAX_WAIT)[0] == "There are 12.\n"


def test_the_guide_opens_with_an_example_and_all_its_code_compiles():
    blocks = python_blocks((ROOT / "docs" / "python.md").read_text())
    assert OPENING and all(compile(block, "python.md", "exec") for block in blocks)


def test_the_quick_start_needs_no_key(provider, python):
    output = python(EXAMPLES / "quickstart.py", **dict.fromkeys(provider.variables, "")).communicate(timeout=MAX_WAIT)[
        0
    ]
    assert output.startswith("Scripted") and output.endswith("cost $13.5.\n")
    assert provider.requests == []


def test_the_bot_has_one_run_for_each_thread_across_restarts(provider, python):
    def start():
        bot = python(EXAMPLES / "webhook_bot.py", "--port", "0", WEBHOOK_TOKEN="secret")
        return bot, bot.stdout.readline().split()[-1]

    def post(token="secret", **message):
        request = urllib.request.Request(url, json.dumps(message).encode(), {"Authorization": f"Bearer {token}"})
        try:
            with urllib.request.urlopen(request, timeout=MAX_WAIT) as response:
                return json.load(response)
        except urllib.error.HTTPError as error:
            with error:
                return error.code

    provider.plays("Hello, Ada.", "Hello, Bob.", "You are Ada.")
    bot, url = start()
    ada, bob = post(thread="a", text="I am Ada"), post(thread="../b", text="I am Bob")
    assert ada["run"] != bob["run"] and "Ada" not in provider.last.text
    assert (post(token="wrong", thread="a", text="Hi"), post(thread="a")) == (401, 400)
    bot.kill()
    bot, url = start()
    assert post(thread="a", text="Who am I?") == {"run": ada["run"], "status": "completed", "text": "You are Ada."}
    assert "I am Ada" in provider.last.text and "Bob" not in provider.last.text


def test_the_mla_agent_script_becomes_the_binary(python):
    installed = find_binary().with_name("mla-agent")
    script = ROOT / "python" / "data" / "scripts" / "mla-agent" if "LONGHAUL_BINARY" in os.environ else installed
    assert os.access(script, os.X_OK)
    assert "--task_id" in python(script, "--help").communicate(timeout=MAX_WAIT)[0]
