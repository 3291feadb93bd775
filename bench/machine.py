"""What a report says of the machine that it was measured on."""

import os
import platform
from pathlib import Path


def describe() -> dict[str, str | int]:
    models = (line for line in Path("/proc/cpuinfo").read_text().splitlines() if line.startswith("model name"))
    return {
        "processor": next(models, "").partition(":")[2].strip() or platform.machine(),
        "cores": len(os.sched_getaffinity(0)),
        "kernel": platform.release(),
    }
