"""Draws the chain's prompt size and billed tokens by step, from a file that `python3 -m bench --json` wrote."""

import argparse
import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path

from .results import Column

WIDTH, HEIGHT = 800, 290
PLOT_WIDTH, TOP, BOTTOM = 325, 62, 245
# Middle tones, with no background: a page's theme need not follow the system's, so a media query would not do.
INK = "#777f89"
COLOURS = ("#2f81f7", "#d1700f", "#2a9d6f", "#b362d6")
DASHES = ("none", "none", "4 3", "none")


@dataclass(frozen=True)
class Panel:
    title: str
    series: str
    left: int


PANELS = (
    Panel("Prompt size, in tokens", "prompt_tokens", 50),
    Panel("Billed input tokens so far", "billed_tokens", 450),
)


def draw(columns: Sequence[Column]) -> str:
    lettering = f'font-family="system-ui, sans-serif" font-size="13" fill="{INK}"'
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" width="{WIDTH}" {lettering}>',
        "<title>Prompt size and billed input tokens by step, with a scripted model</title>",
        *_legend(columns),
        *(part for panel in PANELS for part in _panel(panel, columns)),
        "</svg>\n",
    ]
    return "\n".join(parts)


def _legend(columns: Sequence[Column]) -> Iterator[str]:
    x = PANELS[0].left
    for index, column in enumerate(columns):
        yield f'<path d="M{x} 14h22" {_pen(index)}/><text x="{x + 28}" y="18">{escape(column.name)}</text>'
        x += 56 + 7 * len(column.name)


def _panel(panel: Panel, columns: Sequence[Column]) -> Iterator[str]:
    lines = [column.series[panel.series] for column in columns]
    steps, highest = max(map(len, lines)), max(map(max, lines))
    interval = _interval(highest)
    ceiling = interval * math.ceil(highest / interval)

    def x(step: int) -> float:
        return round(panel.left + PLOT_WIDTH * step / steps, 1)

    def y(tokens: int) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * tokens / ceiling, 1)

    yield f'<text x="{panel.left}" y="{TOP - 14}" font-weight="600">{panel.title}</text>'
    for tokens in range(0, ceiling + 1, interval):
        yield f'<path d="M{panel.left} {y(tokens)}h{PLOT_WIDTH}" stroke="{INK}" opacity="{0.25 if tokens else 1}"/>'
        yield f'<text x="{panel.left - 6}" y="{y(tokens)}" dy="4" text-anchor="end">{_short(tokens)}</text>'
    for step in range(0, steps + 1, _interval(steps)):
        yield f'<text x="{x(step)}" y="{BOTTOM + 18}" text-anchor="middle">{step:,}</text>'
    yield f'<text x="{x(steps // 2)}" y="{BOTTOM + 37}" text-anchor="middle">Step</text>'
    # Longhaul comes first, and is drawn last.
    for index, line in reversed(list(enumerate(lines))):
        points = " ".join(f"{x(at + 1):g},{y(line[at]):g}" for at in _corners(line, ceiling / (BOTTOM - TOP) / 3))
        yield f'<polyline points="{points}" fill="none" stroke-linejoin="round" {_pen(index)}/>'


def _pen(index: int) -> str:
    return f'stroke="{COLOURS[index]}" stroke-width="{1.4 if index else 2}" stroke-dasharray="{DASHES[index]}"'


def _corners(line: Sequence[int], tolerance: float) -> list[int]:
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


def _interval(highest: int) -> int:
    """The least round interval that reaches `highest` in six."""
    intervals = (digit * 10**power for power in range(15) for digit in (1, 2, 5))
    return int(next(interval for interval in intervals if interval * 6 >= highest))


def _short(number: int) -> str:
    return f"{number / 1e6:g}M" if number >= 10**6 else f"{number / 1e3:g}k" if number >= 1000 else str(number)


def main() -> None:
    parser = argparse.ArgumentParser("python3 -m bench.chart", description=__doc__)
    parser.add_argument("results", type=Path, metavar="JSON")
    parser.add_argument("chart", type=Path, metavar="SVG")
    arguments = parser.parse_args()
    chain = json.loads(arguments.results.read_text())["workloads"].get("chain")
    if not chain:
        parser.error(f"{arguments.results} has no results of the workload chain")
    arguments.chart.write_text(draw([Column(**column) for column in chain]))


if __name__ == "__main__":
    main()
