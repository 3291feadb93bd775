"""Limits on the browser."""

from ..script import Action, Step
from .edge import Edge, timed
from .website import visits

# For starting the browser, on a busy machine.
SLACK = 10


def _open(url: str) -> Action:
    return ("browser", {"action": "open", "url": url})


def _tabs(url: str, count: int) -> Step:
    return [_open(url), *[("browser", {"action": "new_tab"})] * (count - 1)]


def _late_button(url: str, seconds: int) -> Step:
    add = f"setTimeout(() => document.body.append(document.createElement('button')), {seconds * 1000})"
    return [
        _open(url),
        ("browser", {"action": "script", "text": add}),
        ("browser", {"action": "click", "selector": "button"}),
    ]


def _endless_script(url: str, _: int) -> Step:
    return [_open(url), ("browser", {"action": "script", "text": "new Promise(() => {})"})]


EDGES = [
    Edge("tabs", 20, "20 tabs are open", visits(_tabs), is_slow=True),
    Edge("seconds for a selector", 4, "[refused]", visits(_late_button), step=4, is_slow=True),
    Edge(
        "seconds to settle",
        10,
        "Loading.",
        timed(visits(lambda url, _: [_open(f"{url}/busy")]), 10, SLACK),
        only_past=True,
        is_slow=True,
    ),
    Edge(
        "seconds for an action",
        15,
        "not finished after 15s",
        timed(visits(_endless_script, "--set=web.timeout=15s"), 15, SLACK),
        only_past=True,
        is_slow=True,
    ),
]
