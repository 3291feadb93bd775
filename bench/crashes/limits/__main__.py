"""Tries stated limits at their edge and one past it, with Longhaul's memory capped at 1 GB."""

import sys
from collections.abc import Sequence

from ..cases import run_cases
from . import browser, commands, documents, guards, load, mcp, rates, server, tools, web
from .edge import Edge

TABLES: dict[str, Sequence[Edge | rates.Rate]] = {
    "tools": tools.EDGES,
    "guards": guards.EDGES,
    "documents": documents.EDGES,
    "web": web.EDGES,
    "browser": browser.EDGES,
    "mcp": mcp.EDGES,
    "commands": commands.EDGES,
    "server": server.EDGES,
    "load": load.EDGES,
    "rates": rates.EDGES,
}

if __name__ == "__main__":
    edges = {f"{table}: {edge.name}": edge for table, edges in TABLES.items() for edge in edges}
    cases = {name: edge.check for name, edge in edges.items()}
    slow = [name for name, edge in edges.items() if edge.is_slow]
    sys.exit(run_cases("bench.crashes.limits", __doc__, cases, slow))
