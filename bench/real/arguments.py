"""The command line."""

import argparse
import os
from pathlib import Path
from urllib.parse import urlsplit

from . import models

AGENTS = ["longhaul", "pi"]


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python3 -m bench.real", description="Gives everyday tasks to agents on a real model. See bench/README.md."
    )
    add = parser.add_argument
    add("--binary", type=Path, metavar="PATH", help="the longhaul to measure")
    add("--model", help=f"{', '.join(models.NAMES)} or a GGUF file; {models.NAMES[0]} by default")
    add("--template", choices=["publisher", "mended"], help="the chat template; the publisher's by default")
    add("--llama-server", metavar="PATH", help="the one on PATH by default")
    add("--url", help="use the server that runs at this base URL, such as http://127.0.0.1:8080/v1")
    add("--agents", type=_agents, default=AGENTS, metavar="NAMES", help=f"{','.join(AGENTS)} by default")
    add("--tasks", type=Path, metavar="FILE", help="tasks.json by default; for --self-test, the further sets too")
    add("--only", action="append", default=[], metavar="NAME", help="run only this task; may be repeated")
    add("--keep", type=Path, metavar="FOLDER", help="keep each task's workspace, home, stdout and stderr here")
    add("--json", type=Path, metavar="FILE", help="also write the results here")
    add("--scratch", type=Path, default=Path("/var/tmp"), metavar="DIR", help="where tasks run; %(default)s by default")
    add("--self-test", action="store_true", help="only test the tasks' checks, with no model")
    arguments = parser.parse_args()
    if problem := _problem(arguments):
        parser.error(problem)
    if not arguments.url:
        arguments.model = arguments.model or models.NAMES[0]
        arguments.template = arguments.template or "publisher"
    return arguments


def _agents(text: str) -> list[str]:
    names = list(dict.fromkeys(text.split(",")))
    if not set(names) <= set(AGENTS):
        raise argparse.ArgumentTypeError(f"choose from {','.join(AGENTS)}")
    return names


def _problem(given: argparse.Namespace) -> str | None:
    """Finds what would otherwise show only after a download or a long run."""
    if not given.scratch.is_dir():
        return f"{given.scratch} is not a folder"
    if given.self_test:
        return None
    if "longhaul" in given.agents and not (
        given.binary and given.binary.is_file() and os.access(given.binary, os.X_OK)
    ):
        return "--binary must name a built longhaul"
    if given.url and (given.model or given.template or given.llama_server):
        return "the server at --url has its own model, so leave out --model, --template and --llama-server"
    if given.url and urlsplit(given.url).scheme not in ("http", "https"):
        return "--url must start with http:// or https://"
    if given.model and given.model not in models.NAMES and not Path(given.model).is_file():
        return f"--model must be {', '.join(models.NAMES)} or a GGUF file"
    if given.model == "smollm2" and given.template == "mended":
        return "only SmolLM3's template can be mended"
    if given.keep and given.keep.exists() and (not given.keep.is_dir() or any(given.keep.iterdir())):
        return "--keep must name a new or empty folder"
    if given.json and (given.json.is_dir() or not given.json.parent.is_dir()):
        return "--json must name a file in an existing folder"
    return None
