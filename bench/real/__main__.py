"""Measures Longhaul and pi with a real model. See README.md in the folder above."""

import json
import signal
import subprocess
import sys
from argparse import Namespace
from contextlib import AbstractContextManager, nullcontext

from .. import machine
from ..peers import pi
from ..peers.packages import cache_folder
from ..results import Broken
from ..wire import Json
from . import agents, arguments, llama, models, report, selftest, site, tasks, template, trials


def main() -> int:
    given = arguments.parse()
    # Unwinding ends the processes and deletes the scratch folders.
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) != signal.SIG_IGN:
            signal.signal(ending, lambda number, _: sys.exit(128 + number))
    try:
        with site.reserve(given.scratch.resolve()) as place:
            if given.self_test:
                return 0 if _self_test(given, place) else 1
            _measure(given, place)
    except Broken as problem:
        print(problem, file=sys.stderr)
        return 1
    return 0


def _self_test(given: Namespace, place: site.Site) -> bool:
    chosen = tasks.load(given.tasks or tasks.TASKS, given.only)
    if not given.tasks and not given.only:
        chosen += [task for file in tasks.FURTHER_SETS for task in tasks.load(file)]
    return selftest.run(chosen, place)


def _measure(given: Namespace, place: site.Site) -> None:
    chosen = tasks.load(given.tasks or tasks.TASKS, given.only)
    server = _server(given)
    contenders = [_agent(name, given) for name in given.agents]
    setting = _setting(given)
    print("; ".join(f"{key}: {value}" for key, value in setting.items()), flush=True)
    by_agent: dict[str, list[trials.Result]] = {}
    with server as url:
        # One agent at a time, because the server's single slot caches a single prompt.
        for agent in contenders:
            print(f"{agent.name} is warming up.", flush=True)
            for result in trials.run(agent, chosen, place, url, given.keep):
                by_agent.setdefault(agent.name, []).append(result)
                print(report.line(agent.name, result), flush=True)
                # After every task, so that a run that is cut short keeps its figures.
                if given.json:
                    given.json.write_text(json.dumps(report.document(setting, by_agent)) + "\n")
    print(f"\n{report.table(by_agent)}")


def _server(given: Namespace) -> AbstractContextManager[str]:
    if given.url:
        return nullcontext(given.url)
    program = llama.find(given.llama_server)
    model = models.prepare(given.model, cache_folder())
    mended = template.mended(model) if given.template == "mended" else None
    return llama.serve(program, model, mended, given.scratch.resolve())


def _agent(name: str, given: Namespace) -> agents.Agent:
    return agents.Pi(pi.Pi.install(cache_folder())) if name == "pi" else agents.Longhaul(given.binary.resolve())


def _setting(given: Namespace) -> Json:
    setting: Json = {}
    if "longhaul" in given.agents:
        version = subprocess.run([given.binary.resolve(), "--version"], capture_output=True, text=True, check=False)
        setting["longhaul"] = version.stdout.strip().removeprefix("longhaul ")
    if "pi" in given.agents:
        setting["pi"] = pi.VERSION
    setting |= {"url": given.url} if given.url else {"model": given.model, "template": given.template}
    return setting | {"tasks": (given.tasks or tasks.TASKS).name} | machine.describe()


if __name__ == "__main__":
    sys.exit(main())
