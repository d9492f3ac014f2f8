"""The specification curve: one estimate per specification in rising order, over marks for what each one holds."""

from statistics import median
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from regbook.arrays import Bools
from regbook.errors import counted
from regbook.presentation.digits import count, decimals_for, fixed
from regbook.presentation.figures import canvas
from regbook.presentation.figures.axis import Axis, axis_for, subject_label, units_note
from regbook.presentation.figures.canvas import Drawing, label, numbers
from regbook.presentation.figures.choice import Choice
from regbook.presentation.labels import heading
from regbook.presentation.prose import grouped
from regbook.results.records import Estimate

_MOST_APART = 64  # more specifications than this touch, and are drawn as a band and stripes
_CURVE_HEIGHT, _ROW_HEIGHT = 2.5, 0.18  # inches
_BAND = "#c4d6e8"
_EXCLUDES: dict[str, Any] = {"color": "#12395c", "marker": "o"}
_INCLUDES: dict[str, Any] = {"color": "#e07b00", "marker": "o", "markerfacecolor": "white"}

Marks = list[
    tuple[str, Bools | None]
]  # a row's label and which specifications hold it; None for a gap


def draw(choice: Choice) -> Drawing:
    prose = choice.prose
    rows = [row for row in choice.estimates() if row.estimate is not None]
    if not rows:
        return canvas.blank("Specification curve")
    if not choice.entry.of:
        rows = [row for row in rows if row.subject.term == rows[0].subject.term]
    names = {subject: subject_label(prose, subject) for subject in {row.subject for row in rows}}
    blocks = list(grouped(rows, lambda row: (names[row.subject], axis_for(prose, row))).items())
    if choice.name in prose.spec.figures:
        canvas.require_few_panels(len(blocks))
    blocks = [
        (key, sorted(found, key=lambda row: row.estimate or 0))
        for key, found in blocks[: canvas.MOST_PANELS]
    ]
    marks = [_marks(choice, found) for _, found in blocks]
    heights = [
        height for each in marks for height in (_CURVE_HEIGHT, _ROW_HEIGHT * max(len(each), 1))
    ]
    sheet = canvas.new_sheet(0.3 + sum(heights) + 0.75 * len(blocks))
    grid = sheet.add_gridspec(len(heights), 1, height_ratios=heights)
    legend: dict[str, object] = {}
    for number, ((name, axis), found) in enumerate(blocks):
        upper, lower = sheet.add_subplot(grid[2 * number]), sheet.add_subplot(grid[2 * number + 1])
        legend |= _draw_curve(upper, axis, found)
        upper.set_title(label(name, 56))
        _draw_marks(lower, marks[number], len(found))
    canvas.add_legend(sheet, legend)
    summaries = [
        f"{f'{name}: ' * (len(blocks) > 1)}{_summary(axis, found)}"
        for (name, axis), found in blocks
    ]
    lacking = len(choice.columns) - len({row.column for row in rows})
    notes = [
        *summaries,
        f"Left out for lack of this estimate: {count(lacking)}." * bool(lacking),
        units_note(rows),
    ]
    title = f"Specification curve: {blocks[0][0][0]}" if len(names) == 1 else "Specification curves"
    return Drawing(sheet, title, " ".join(filter(None, notes)))


def _excludes_null(axis: Axis, rows: list[Estimate]) -> Bools:
    null = axis.null or 0
    return (numbers([row.low for row in rows]) > null) | (
        numbers([row.high for row in rows]) < null
    )


def _summary(axis: Axis, rows: list[Estimate]) -> str:
    values = [axis.factor * (row.estimate or 0) for row in rows]
    decimals = max(0, decimals_for(max(map(abs, values)), 3))
    least, middle, most = (
        fixed(value, decimals) for value in (values[0], median(values), values[-1])
    )
    return (
        f"{counted(len(rows), 'specification')}, from {least} to {most} with median {middle}; "
        f"the 95% interval excludes {axis.null or 0:g} in {count(int(_excludes_null(axis, rows).sum()))}."
    )


def _draw_curve(axes: Axes, axis: Axis, rows: list[Estimate]) -> dict[str, object]:
    value, low, high = (
        axis.factor * np.array([numbers((row.estimate, row.low, row.high)) for row in rows]).T
    )
    x, excludes, apart = (
        np.arange(1.0, len(rows) + 1),
        _excludes_null(axis, rows),
        len(rows) <= _MOST_APART,
    )
    if apart:
        canvas.strokes(axes, (x, x), (low, high), color=_BAND, linewidth=3)
    else:
        axes.fill_between(x, low, high, step="mid", color=_BAND, linewidth=0)
    legend: dict[str, object] = {"95% interval": Patch(color=_BAND)}
    for verb, chosen, look in (
        ("excludes", excludes, _EXCLUDES),
        ("includes", ~excludes, _INCLUDES),
    ):
        if not chosen.any():
            continue
        if apart:
            axes.plot(x[chosen], value[chosen], linestyle="none", markersize=4, **look)
        else:
            ends, level = (x[chosen] - 0.5, x[chosen] + 0.5), value[chosen]
            canvas.strokes(axes, ends, (level, level), color=look["color"], linewidth=2.2)
        key = look | {"linestyle": "none"} if apart else {"color": look["color"], "linewidth": 2.2}
        legend[f"Interval {verb} {axis.null or 0:g}"] = Line2D([], [], **key)
    if axis.null is not None:
        axes.axhline(axis.null, color=canvas.GREY, linewidth=0.7)
    axes.set(xlim=(0.5, len(rows) + 0.5), xticks=[], ylabel=label(axis.title, 34))
    axes.spines["bottom"].set_visible(False)
    return legend


def _marks(choice: Choice, rows: list[Estimate]) -> Marks:
    """Only what differs between the specifications, in the spec's order."""
    labels, drawn = choice.prose.labels, [choice.column(row) for row in rows]
    features = (
        lambda column: map(labels.control_set, column.control_sets),
        lambda column: [labels.estimator(column)],
        lambda column: [heading(column.key.sample) or "All rows"],
        lambda column: [choice.prose.entry(column)],
    )
    marks: Marks = []
    for feature in features:
        held = [set(feature(column)) for column in drawn]
        names = dict.fromkeys(
            name for column in choice.columns.values() for name in feature(column)
        )
        found = [(name, np.array([name in each for each in held])) for name in names]
        if varying := [(name, holds) for name, holds in found if holds.any() and not holds.all()]:
            marks += [("", None)] * bool(marks) + list(varying)
    return marks


def _draw_marks(axes: Axes, marks: Marks, total: int) -> None:
    shown = [(y, name, holds) for y, (name, holds) in enumerate(marks) if holds is not None]
    for y, _, holds in shown:
        if total <= _MOST_APART:
            axes.axhline(y, color=canvas.FAINT, linewidth=0.7, zorder=0)
            axes.plot(
                np.flatnonzero(holds) + 1,
                np.full(holds.sum(), y),
                "o",
                color=canvas.INK,
                markersize=3.2,
            )
        else:
            starts, stops = (
                np.flatnonzero(np.diff(holds, prepend=False, append=False)).reshape(-1, 2).T
            )
            axes.axhline(y, color=canvas.FAINT, linewidth=9, zorder=0)
            canvas.strokes(
                axes, (starts + 0.5, stops + 0.5), (y, y), color=canvas.INK, linewidth=9, snap=False
            )
    axes.set_yticks([y for y, _, _ in shown], [_one_line(name) for _, name, _ in shown])
    axes.set(
        xlim=(0.5, total + 0.5),
        ylim=(max(len(marks), 1) - 0.3, -0.6),
        xlabel="Specifications, ranked by estimate",
    )
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)


def _one_line(name: str) -> str:
    first, *rest = label(name, 32).splitlines() or [""]
    return f"{first} …" if rest else first
