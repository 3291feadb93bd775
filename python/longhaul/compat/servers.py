"""The list in `mcp_servers`, as Longhaul's settings."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

Server = Mapping[str, Any] | str

_KEYS = ("command", "args", "env", "cwd", "url", "headers", "timeout")


def plain_name(name: str) -> str:
    """As InfiAgent spells a server or a tool in `mcp__SERVER__TOOL`."""
    return re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_")


def server_settings(servers: Sequence[Server]) -> dict[str, Any]:
    """A string is an address. A server with no name is numbered, since its address may hold a key."""
    settings = {}
    for number, given in enumerate(servers, 1):
        server: Mapping[str, Any] = {"url": given} if isinstance(given, str) else given
        name = plain_name(server.get("name") or server.get("server_name") or "") or f"server{number}"
        if server.get("enabled", True):
            settings[f"mcp_servers.{name}"] = {key: server[key] for key in _KEYS if server.get(key)}
    return settings
