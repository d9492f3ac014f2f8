"""Estimates with their intervals: a row for each variable and model, and a marker for each estimator."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import AutoLocator, LogLocator, NullLocator, StrMethodFormatter

from regbook.errors import refusal
from regbook.presentation.figures import canvas
from regbook.presentation.figures.axis import Axis, axis_for, subject_label, units_note
from regbook.presentation.figures.canvas import Drawing, Pen, label, numbers
from regbook.presentation.figures.choice import Choice
from regbook.presentation.prose import grouped
from regbook.results.records import Estimate

MOST_ROWS = 150
_LABEL_LETTERS = 32

Lines = list[tuple[str, list[Estimate]]]  # a line without estimates is a heading


def draw(choice: Choice) -> Drawing:
    rows = [row for row in choice.estimates() if row.estimate is not None]
    if not rows:
        return canvas.blank("Effects")
    by_model = len({(row.column.model, row.column.sample) for row in rows}) > 1
    by_axis = grouped(rows, lambda row: axis_for(choice.prose, row))
    panels = {axis: _lines(choice, found, by_model) for axis, found in by_axis.items()}
    canvas.require_few_panels(len(panels))
    if (total := sum(map(len, panels.values()))) > MOST_ROWS:
        raise refusal(
            f"This figure would have {total:,} rows; the limit is {MOST_ROWS}.",
            "Choose some with `of`.",
        )
    names = {
        row.column.estimator: choice.prose.labels.estimator(choice.column(row)) for row in rows
    }
    pens = {estimator: Pen(number) for number, estimator in enumerate(names)}
    heights = [sum(map(_height, lines)) for lines in panels.values()]
    sheet = canvas.new_sheet(0.35 + sum(height + 0.7 for height in heights))
    grid = sheet.add_gridspec(len(panels), 1, height_ratios=heights)
    for number, (axis, lines) in enumerate(panels.items()):
        _draw_panel(sheet.add_subplot(grid[number]), axis, lines, pens)
    canvas.add_legend(
        sheet, {names[estimator]: Line2D([], [], **pen.point) for estimator, pen in pens.items()}
    )
    title = choice.prose.title(rows)
    return Drawing(sheet, title, f"Lines are 95% confidence intervals. {units_note(rows)}".strip())


def _lines(choice: Choice, rows: list[Estimate], by_model: bool) -> Lines:
    def model(row: Estimate) -> str:
        return choice.prose.model(choice.column(row))

    subjects = grouped(rows, lambda row: subject_label(choice.prose, row.subject))
    if not by_model:
        return list(subjects.items())
    return [
        line
        for name, found in subjects.items()
        for line in [(name, []), *grouped(found, model).items()]
    ]


def _height(line: tuple[str, list[Estimate]]) -> float:
    """In inches."""
    name, rows = line
    return max(
        0.07 + canvas.LINE * len(label(name, _LABEL_LETTERS).splitlines()), 0.16 + 0.1 * len(rows)
    )


def _draw_panel(axes: Axes, axis: Axis, lines: Lines, pens: dict[str, Pen]) -> None:
    edges = np.cumsum([0, *map(_height, lines)])
    middles = (edges[:-1] + edges[1:]) / 2
    placed = [
        (row, middle + 0.1 * (place - (len(rows) - 1) / 2))
        for (_, rows), middle in zip(lines, middles, strict=True)
        for place, row in enumerate(rows)
    ]
    for estimator, points in grouped(placed, lambda point: point[0].column.estimator).items():
        value, low, high = (
            axis.factor
            * np.array([numbers((row.estimate, row.low, row.high)) for row, _ in points]).T
        )
        y = numbers([height for _, height in points])
        canvas.strokes(axes, (low, high), (y, y), color=pens[estimator].colour, linewidth=1.1)
        axes.plot(value, y, linestyle="none", **pens[estimator].point)
    if axis.null is not None:
        axes.axvline(axis.null, color=canvas.GREY, linewidth=0.7, zorder=1)
    if axis.logarithmic:
        _use_log_scale(axes)
    axes.set_yticks(middles, [label(name, _LABEL_LETTERS) for name, _ in lines])
    has_headings = not all(rows for _, rows in lines)
    for text, edge, (_, rows) in zip(axes.get_yticklabels(), edges, lines, strict=False):
        text.set(fontsize=10.5, fontweight="normal" if rows else "bold")
        if edge and not (rows and has_headings):
            axes.axhline(edge, color=canvas.FAINT, linewidth=0.7, zorder=0)
    axes.set(ylim=(edges[-1], 0), xlabel=label(axis.title, 54))
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)


def _use_log_scale(axes: Axes) -> None:
    axes.set_xscale("log")
    low, high = axes.get_xlim()
    axes.xaxis.set_major_locator(
        LogLocator(subs=(1,) if high / low > 300 else (1, 2, 5))
        if high / low > 8
        else AutoLocator()
    )
    axes.xaxis.set(major_formatter=StrMethodFormatter("{x:g}"), minor_locator=NullLocator())
