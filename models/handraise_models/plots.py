"""Small charts as inline SVG. They hold no styles or scripts, so they pass a strict content security policy.

Marks are drawn in `currentColor`. A page colours them by setting `color` on these classes: `plot-accent` for the
first series, the bars and the heat map's cells, and `plot-muted` for the other series and the grid.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

Point = tuple[float, float]
Format = Callable[[float], str]

templates = Environment(
    loader=PackageLoader("handraise_models"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)

_LEFT, _RIGHT, _TOP, _BOTTOM = 56, 460, 12, 232
_MOST_BAR_LABELS = 8
_STUB = 2


class _Axis(NamedTuple):
    ticks: list[float]
    start: float
    end: float

    def place(self, value: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(self.start + share * (self.end - self.start), 1)

    def labelled(self, form: Format) -> list[tuple[float, str]]:
        return [(self.place(tick), form(tick)) for tick in self.ticks]


def percent(share: float) -> str:
    return f"{share:.0%}"


def number(value: float) -> str:
    return f"{value:,.6g}"


def line_chart(
    title: str,
    series: Mapping[str, Sequence[Point]],
    *,
    x_label: str = "",
    y_label: str = "",
    x_format: Format = number,
    y_format: Format = number,
    dots: bool = False,
) -> Markup:
    """`title` is read to those who cannot see the chart. Series differ in their dashes, not only in colour."""
    points = [point for line in series.values() for point in line]
    across = _Axis(_round_ticks([x for x, _ in points]), _LEFT, _RIGHT)
    up = _Axis(_round_ticks([0, *(y for _, y in points)]), _BOTTOM, _TOP)
    lines = {name: [(across.place(x), up.place(y)) for x, y in line] for name, line in series.items()}
    return _draw("line_chart", title, lines, across.labelled(x_format), up.labelled(y_format), x_label, y_label, dots)


def bar_chart(title: str, bars: Mapping[str, float | None], *, y_label: str = "", y_format: Format = number) -> Markup:
    """One upright bar for each label: a stub for zero, and a gap for None. Each bar names its value on hover."""
    up = _Axis(_round_ticks([0, *filter(None, bars.values())]), _BOTTOM, _TOP)
    slot = (_RIGHT - _LEFT) / max(len(bars), 1)
    middles = [round(_LEFT + slot * (place + 0.5), 1) for place in range(len(bars))]
    shapes = [
        (
            middle,
            *sorted([up.place(value) if value else up.place(0) - _STUB, up.place(0)]),
            f"{label}: {y_format(value)}",
        )
        for middle, (label, value) in zip(middles, bars.items(), strict=True)
        if value is not None
    ]
    labels = list(zip(middles, bars, strict=True))[:: math.ceil(len(bars) / _MOST_BAR_LABELS) or 1]
    return _draw("bar_chart", title, shapes, round(0.7 * slot, 1), labels, up.labelled(y_format), y_label)


def heat_map(
    title: str, rows: Mapping[str, Sequence[float]], columns: Sequence[str], *, value_format: Format = number
) -> Markup:
    """Darker is larger. Each cell also shows its value."""
    top = max((value for row in rows.values() for value in row), default=0) or 1
    cells = {label: [(max(value, 0) / top, value_format(value)) for value in row] for label, row in rows.items()}
    return _draw("heat_map", title, cells, columns)


def _draw(chart: str, *arguments: object) -> Markup:
    frame = {"left": _LEFT, "right": _RIGHT, "top": _TOP, "bottom": _BOTTOM}
    return Markup(getattr(templates.get_template("plots.html", globals=frame).module, chart)(*arguments))


def _round_ticks(values: Sequence[float]) -> list[float]:
    """About five round numbers that span the values."""
    low, high = min(values, default=0), max(values, default=0)
    span = (high - low) or 1
    power = 10 ** math.floor(math.log10(span / 5))
    step = next(size * power for size in (1, 2, 5, 10) if span / (size * power) <= 6)
    if all(float(value).is_integer() for value in values):
        step = max(step, 1)
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    return [place * step for place in range(first, max(last, first + 1) + 1)]
