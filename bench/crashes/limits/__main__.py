"""Tries stated limits at their edge and one past it, with Longhaul's memory capped at 1 GB."""

import sys

from ..cases import run_cases
from . import commands, server, tools

TABLES = {"tools": tools.EDGES, "commands": commands.EDGES, "server": server.EDGES}

if __name__ == "__main__":
    cases = {f"{table}: {edge.name}": edge.check for table, edges in TABLES.items() for edge in edges}
    sys.exit(run_cases("bench.crashes.limits", __doc__, cases))
