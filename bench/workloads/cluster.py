"""Workers with a limited number of slots drive runs from PostgreSQL and Temporal, with a slow model."""

from collections.abc import Iterator
from dataclasses import replace

from .. import procfs
from ..herd import Herd
from ..options import Options
from ..postgres import postgres
from ..results import Column, Figures
from ..scratch import Process, Scratch, await_ready
from ..server import Server
from ..temporal import Temporal

WORKERS = (1, 2, 4)
RUNS_A_SLOT = 2


def cluster(options: Options) -> Iterator[Column]:
    """one, two and four workers of 50 slots, with replies that take 1 s"""
    for workers in WORKERS:
        yield Column(f"{workers} worker{'s' * (workers > 1)}", _measure(options, workers))


def _measure(options: Options, count: int) -> Figures:
    slots = options.size(options.slots, full=50, quick=2)
    length = options.size(options.steps, full=40, quick=5)
    runs, delay = count * slots * RUNS_A_SLOT, 0.2 if options.quick else 1.0
    with (
        postgres(options.scratch) as database,
        Scratch(options.scratch) as scratch,
        Herd(options.longhaul, scratch, runs=runs, steps=length, delay=delay) as herd,
    ):
        temporal, url = Temporal(scratch), herd.provider.url
        longhaul = replace(
            options.longhaul, env={"LONGHAUL_STORE_URL": database.url, "LONGHAUL_TEMPORAL": temporal.url}
        )
        # This creates the tables, which are no part of a step's cost.
        scratch.output(longhaul.command(scratch, url, "runs"))
        database.await_idle()
        counters = database.counters()

        server = Server(longhaul, scratch, url)
        workers: list[Process] = []
        for _ in range(count):
            workers.append(scratch.start(longhaul.command(scratch, url, "worker", "--slots", str(slots))))
            await_ready(workers[-1], lambda: temporal.has_workers(len(workers)))
        parts = {
            "postgres": [database.process],
            "temporal": [temporal.process],
            "workers": workers,
            "server": [server.process],
        }
        cpu = {name: _cpu_seconds(processes) for name, processes in parts.items()}
        memory = [_private_mb(workers)]
        seconds = herd.drive(server, lambda: memory.append(_private_mb(workers)))

        steps = runs * length
        figures: Figures = {
            "slots_a_worker": slots,
            "runs": runs,
            "most_runs_at_once": herd.most_live,
            "steps": steps,
            "wall_s": seconds,
            "steps_a_second": steps / seconds,
            # Checkpoints and final answers hold a slot too.
            "steps_a_second_limit": count * slots / delay * steps / herd.provider.replies,
            "worker_peak_memory_mb": max(procfs.peak_memory_mb(worker.pid) for worker in workers),
            "worker_idle_private_mb": memory[0] / count,
            "worker_kb_a_live_run": (max(memory) - memory[0]) * 1024 / herd.most_live,
        }
        longhaul.complete_index(scratch, url)
        for name, processes in parts.items():
            figures[f"{name}_cpu_ms_a_step"] = (_cpu_seconds(processes) - cpu[name]) * 1000 / steps
        for process in (server.process, *workers):
            process.stop()
        database.await_idle()
        return figures | {f"{name}_a_step": (now - counters[name]) / steps for name, now in database.counters().items()}


def _cpu_seconds(processes: list[Process]) -> float:
    return sum(procfs.cpu_seconds(process.pid) for process in processes)


def _private_mb(workers: list[Process]) -> float:
    for worker in workers:
        worker.check_alive()
    return sum(procfs.private_memory_mb(worker.pid) for worker in workers)
