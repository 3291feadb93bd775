"""Draws the session's prompt size, cost and unseen edits by step, from what `python3 -m bench --json` wrote."""

import argparse
import json
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path

from .results import Column

WIDTH, HEIGHT = 800, 312
PLOT_WIDTH, TOP, BOTTOM = 325, 84, 267
# Middle tones, with no background: a page's theme need not follow the system's, so a media query would not do.
INK = "#777f89"
COLOURS = ("#2f81f7", "#b362d6", "#d1700f", "#2a9d6f")
DASHES = ("none", "4 3", "none", "4 3")


def _tokens(number: float) -> str:
    return f"{number / 1e6:g}M" if number >= 10**6 else f"{number / 1e3:g}k" if number >= 1000 else f"{number:g}"


def _dollars(number: float) -> str:
    return f"${number:g}"


@dataclass(frozen=True)
class Panel:
    title: str
    series: str
    left: int
    label: Callable[[float], str]
    marks_unseen: bool


PANELS = (
    Panel("Prompt size, in tokens", "prompt_tokens", 50, _tokens, marks_unseen=False),
    Panel("Cost so far, with a dot at each unseen edit", "dollars", 450, _dollars, marks_unseen=True),
)


def draw(columns: Sequence[Column]) -> str:
    lettering = f'font-family="system-ui, sans-serif" font-size="13" fill="{INK}"'
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" width="{WIDTH}" {lettering}>',
        "<title>Prompt size, cost and unseen edits by step, in a generated coding session</title>",
        *_legend(columns),
        *(part for panel in PANELS for part in _panel(panel, columns)),
        "</svg>\n",
    ]
    return "\n".join(parts)


def _legend(columns: Sequence[Column]) -> Iterator[str]:
    for index, column in enumerate(columns):
        x = PANELS[index // 2].left - 30
        y = 14 + 20 * (index % 2)
        label = f"{column.name}: {column.figures['unseen_percent']:.1f}% unseen, ${column.figures['dollars']:.2f}"
        yield f'<path d="M{x} {y}h22" {_pen(index)}/><text x="{x + 30}" y="{y + 4}">{escape(label)}</text>'


def _panel(panel: Panel, columns: Sequence[Column]) -> Iterator[str]:
    lines = [column.series[panel.series] for column in columns]
    steps, highest = max(map(len, lines)), max(map(max, lines))
    interval = _interval(highest)
    rules = [interval * count for count in range(math.ceil(highest / interval) + 1)]
    ceiling = rules[-1]

    def x(step: int) -> float:
        return round(panel.left + PLOT_WIDTH * step / steps, 1)

    def y(value: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * value / ceiling, 1)

    yield f'<text x="{panel.left}" y="{TOP - 14}" font-weight="600">{panel.title}</text>'
    for value in rules:
        yield f'<path d="M{panel.left} {y(value)}h{PLOT_WIDTH}" stroke="{INK}" opacity="{0.25 if value else 1}"/>'
        yield f'<text x="{panel.left - 6}" y="{y(value)}" dy="4" text-anchor="end">{panel.label(value)}</text>'
    for step in range(0, steps + 1, math.ceil(_interval(steps))):
        yield f'<text x="{x(step)}" y="{BOTTOM + 18}" text-anchor="middle">{step:,}</text>'
    yield f'<text x="{x(steps // 2)}" y="{BOTTOM + 37}" text-anchor="middle">Step</text>'
    # Longhaul comes first, and is drawn last.
    for index, line in reversed(list(enumerate(lines))):
        points = " ".join(f"{x(at + 1):g},{y(line[at]):g}" for at in _corners(line, ceiling / (BOTTOM - TOP) / 3))
        yield f'<polyline points="{points}" fill="none" stroke-linejoin="round" {_pen(index)}/>'
        if panel.marks_unseen:
            for at in _rises(columns[index].series["unseen_edits"]):
                yield f'<circle cx="{x(at + 1):g}" cy="{y(line[at]):g}" r="2.4" fill="{COLOURS[index]}"/>'


def _rises(totals: Sequence[float]) -> list[int]:
    return [at for at in range(1, len(totals)) if totals[at] > totals[at - 1]]


def _pen(index: int) -> str:
    return f'stroke="{COLOURS[index]}" stroke-width="{1.4 if index else 2}" stroke-dasharray="{DASHES[index]}"'


def _corners(line: Sequence[float], tolerance: float) -> list[int]:
    """The indices of the points that keep a line within `tolerance` of itself (Ramer, Douglas and Peucker)."""
    kept, spans = {0, len(line) - 1}, [(0, len(line) - 1)]
    while spans:
        start, end = spans.pop()
        slope = (line[end] - line[start]) / max(end - start, 1)
        errors = ((abs(line[at] - line[start] - slope * (at - start)), at) for at in range(start + 1, end))
        error, worst = max(errors, default=(0, start))
        if error > tolerance:
            kept.add(worst)
            spans += (start, worst), (worst, end)
    return sorted(kept)


def _interval(highest: float) -> float:
    """The least round interval that reaches `highest` in six."""
    intervals = (digit * 10.0**power for power in range(-2, 15) for digit in (1, 2, 5))
    return next(interval for interval in intervals if interval * 6 >= highest)


def main() -> None:
    parser = argparse.ArgumentParser("python3 -m bench.chart", description=__doc__)
    parser.add_argument("results", type=Path, metavar="JSON")
    parser.add_argument("chart", type=Path, metavar="SVG")
    arguments = parser.parse_args()
    session = json.loads(arguments.results.read_text())["workloads"].get("session")
    if not session:
        parser.error(f"{arguments.results} has no results of the workload session")
    arguments.chart.write_text(draw([Column(**column) for column in session]))


if __name__ == "__main__":
    main()
