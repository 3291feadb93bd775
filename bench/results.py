"""What a workload returns, and how it is printed."""

from collections.abc import Sequence
from dataclasses import dataclass, field

Figures = dict[str, float | str]
MB = 2**20


class Broken(Exception):
    """A workload did not do what it is meant to measure, so it has no figures."""


@dataclass
class Column:
    """The figures of one agent or one configuration. A figure's name includes its unit."""

    name: str
    figures: Figures
    series: dict[str, list[float]] = field(default_factory=dict)
    """A value for each step. These go only into the JSON."""


def table(title: str, columns: Sequence[Column]) -> str:
    """In Markdown."""
    keys = dict.fromkeys(key for column in columns for key in column.figures)
    rows = [[title, *(column.name for column in columns)]]
    rows += [[key, *(_cell(column.figures.get(key, "")) for column in columns)] for key in keys]
    first, *others = (max(map(len, cells)) for cells in zip(*rows, strict=True))
    rows.insert(1, ["-" * first, *("-" * (width - 1) + ":" for width in others)])
    return "\n".join(f"| {' | '.join([key.ljust(first), *map(str.rjust, cells, others)])} |" for key, *cells in rows)


def _cell(value: float | str) -> str:
    if isinstance(value, str):
        return value
    return f"{value:,.0f}" if isinstance(value, int) or abs(value) >= 100 else f"{value:.3g}"
