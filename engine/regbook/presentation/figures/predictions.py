"""Predicted curves with their bands, over the data's own means."""

from typing import Any

import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Sheet
from matplotlib.lines import Line2D

from regbook.errors import refusal
from regbook.presentation.figures import canvas
from regbook.presentation.figures.canvas import Drawing, Pen, label, numbers
from regbook.presentation.figures.choice import Choice
from regbook.presentation.prose import grouped
from regbook.results.records import Curve

_IMPOSSIBLE = "#f2f2f2"  # lighter than any band
_DAYS = {"d": 1.0} | {
    period: 365.25 / count for period, count in (("w", 52), ("m", 12), ("q", 4), ("h", 2))
}


def draw(choice: Choice) -> Drawing:
    curves, labels = choice.curves("prediction"), choice.prose.labels
    variable = labels.name(choice.entry.of[0])
    if choice.entry.quantity:
        raise refusal(
            "A curve makes its own predictions, so it takes no `quantity`.", "Use `scale` and `by`."
        )
    if not curves:
        return canvas.blank(f"Predictions by {variable}")
    # Estimators share a panel. Groups do only where there is one estimator.
    overlaid = len({curve.column.estimator for curve in curves}) == 1 and any(
        curve.by for curve in curves
    )

    def series(curve: Curve) -> str:
        return labels.settings(curve.by) if overlaid else labels.estimator(choice.column(curve))

    def panel(curve: Curve) -> tuple[str, str, str]:
        column = choice.column(curve)
        group = "" if overlaid else labels.settings(curve.by)
        return choice.prose.model(column), group, choice.prose.scale(column, curve.scale)

    panels = grouped(curves, panel)
    pens = {name: Pen(number) for number, name in enumerate(dict.fromkeys(map(series, curves)))}
    several_models = len({model for model, _, _ in panels}) > 1
    titles = [
        ", ".join(filter(None, (model if several_models else "", group)))
        for model, group, _ in panels
    ]
    sheet, all_axes = canvas.panel_grid(titles, height_alone=3.9)
    legend: dict[str, Any] = {name: _key(choice, pen, overlaid) for name, pen in pens.items()}
    by_measure: dict[str, list[tuple[Axes, list[Curve]]]] = {}
    for axes, ((_, _, measure), found) in zip(all_axes, panels.items(), strict=True):
        legend |= _draw_panel(
            choice, axes, [(curve, pens[series(curve)]) for curve in found], overlaid
        )
        by_measure.setdefault(measure, []).append((axes, found))
    shaded = [_align(group) for group in by_measure.values()]
    _name_axes(
        sheet,
        variable,
        {measure: [axes for axes, _ in group] for measure, group in by_measure.items()},
    )
    canvas.add_legend(sheet, legend)
    measures = set(by_measure)
    title = (
        f"Predictions of {measures.pop()} by {variable}"
        if len(measures) == 1
        else f"Predictions by {variable}"
    )
    return Drawing(sheet, title, _note(choice, variable, any(shaded)))


def _is_indicator(choice: Choice) -> bool:
    record = choice.prose.results.variables.get(choice.entry.of[0])
    return record is not None and record.kind == "indicator"


def _look(choice: Choice, pen: Pen) -> dict[str, Any]:
    return pen.point | {"linestyle": "none"} if _is_indicator(choice) else pen.line


def _key(choice: Choice, pen: Pen, overlaid: bool) -> Line2D:
    """Overlaid groups have dots of their own, so their keys show the marker too."""
    return Line2D(
        [], [], **_look(choice, pen) | ({"marker": pen.point["marker"]} if overlaid else {})
    )


def _draw_prediction(choice: Choice, axes: Axes, curve: Curve, pen: Pen, shift: float) -> None:
    """An indicator has no values between its two, so it gets points, set apart by `shift`."""
    x, low, high = numbers(curve.x), numbers(curve.low), numbers(curve.high)
    if _is_indicator(choice):
        x = x + shift
        canvas.strokes(axes, (x, x), (low, high), color=pen.colour, linewidth=1.1)
        axes.set_xticks(
            (0, 1),
            [label(choice.prose.labels.level(choice.entry.of[0], code), 14) for code in "01"],
        )
        axes.set_xlim(-0.5, 1.5)
    else:
        axes.fill_between(x, low, high, color=pen.colour, alpha=0.13, linewidth=0)
    axes.plot(x, numbers(curve.y), **_look(choice, pen))


def _draw_panel(
    choice: Choice, axes: Axes, curves: list[tuple[Curve, Pen]], overlaid: bool
) -> dict[str, Any]:
    """Returns the legend's entries for what it drew besides the predictions."""
    binned, latent = (
        {(c.column, c.by): c for c in choice.curves(kind)} for kind in ("binned", "latent")
    )
    legend: dict[str, Any] = {}
    for place, (curve, pen) in enumerate(curves):
        _draw_prediction(choice, axes, curve, pen, shift=0.35 * (place + 1) / len(curves) - 0.1)
        if line := latent.get((curve.column, curve.by)):
            look: dict[str, Any] = {"linewidth": 0.9, "linestyle": (0, (10, 2, 1, 2, 1, 2))}
            axes.plot(numbers(line.x), numbers(line.y), color=pen.colour, **look)
            name = f"{choice.prose.labels.estimator(choice.column(curve))}, latent index"
            legend[name] = Line2D([], [], color=canvas.GREY if overlaid else pen.colour, **look)
    means = {
        curve.by: (found, pen)
        for curve, pen in curves
        if (found := binned.get((curve.column, curve.by)))
    }
    _mark_dates(choice, axes)
    for found, pen in means.values():
        _draw_means(axes, found, pen if overlaid else None, shift=-0.2 * _is_indicator(choice))
        legend["Data"] = Line2D(
            [], [], color=canvas.GREY, marker="o", linestyle="none", markeredgewidth=0
        )
    return legend


def _mark_dates(choice: Choice, axes: Axes) -> None:
    """A date is drawn by its code, so the calendar goes on an axis laid over the codes' own."""
    record = choice.prose.results.variables.get(choice.entry.of[0])
    if record and record.period:
        days, start = _DAYS[record.period], dates.date2num(np.datetime64("1960-01-01"))
        axes.tick_params(axis="x", bottom=False, labelcolor="none")
        calendar = axes.secondary_xaxis(
            0, (lambda x: start + np.multiply(x, days), lambda x: (x - start) / days)
        )
        calendar.xaxis.set_major_locator(locator := dates.AutoDateLocator(minticks=3, maxticks=7))
        calendar.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))


def _draw_means(axes: Axes, means: Curve, pen: Pen | None, shift: float) -> None:
    counts = numbers(means.counts or [1] * len(means.x))
    look: dict[str, Any] = (
        {"color": pen.colour, "marker": pen.point["marker"]} if pen else {"color": canvas.GREY}
    )
    areas = 10 + 16 * counts / np.max(counts)
    axes.scatter(
        numbers(means.x) + shift, numbers(means.y), areas, alpha=0.8, linewidths=0, zorder=3, **look
    )


def _align(panels: list[tuple[Axes, list[Curve]]]) -> bool:
    """Give panels of one measure the same range, and shade what no probability can be. True if any is shaded."""
    limits = np.array([axes.get_ylim() for axes, _ in panels])
    low, high = limits.min(), limits.max()
    values = numbers(
        [
            y
            for _, curves in panels
            for curve in curves
            if curve.scale == "probability"
            for y in curve.y
        ]
    )
    beyond = [
        (edge, end)
        for edge, end, outside in ((0, low, values < 0), (1, high, values > 1))
        if outside.any()
    ]
    for axes, _ in panels:
        for edge, end in beyond:
            axes.axhspan(edge, end, color=_IMPOSSIBLE, linewidth=0, zorder=0)
            axes.axhline(edge, color=canvas.GREY, linewidth=0.5, zorder=1)
        axes.set_ylim(low, high)
    return bool(beyond)


def _name_axes(sheet: Sheet, variable: str, by_measure: dict[str, list[Axes]]) -> None:
    """What all panels share is named once."""
    first = next(iter(by_measure))
    if len(sheet.axes) == 1:
        sheet.axes[0].set(xlabel=label(variable), ylabel=label(first, 46))
        return
    sheet.supxlabel(label(variable))
    if len(by_measure) > 1:
        for measure, panels in by_measure.items():
            for axes in panels:
                axes.set_ylabel(label(measure, 28))
        return
    sheet.supylabel(label(first, int(12 * sheet.get_figheight())), multialignment="center")
    for axes in sheet.axes:
        place = axes.get_subplotspec()
        axes.tick_params(labelleft=place is None or place.is_first_col())


def _note(choice: Choice, variable: str, shaded: bool) -> str:
    within = " of the group" if choice.entry.by else ""
    sentences = {
        f"These are average predictions with {variable} set to each value in every row{within}.": True,
        f"{'Lines are' if _is_indicator(choice) else 'Bands are pointwise'} 95% confidence intervals.": True,
        f"Dots are the data’s means in bins of {variable}, not adjusted for other regressors; larger dots hold more "
        "rows.": bool(choice.curves("binned")),
        "The latent index is the mean before censoring.": bool(choice.curves("latent")),
        "The grey area lies outside 0 to 1, where no probability can be.": shaded,
    }
    return " ".join(sentence for sentence, holds in sentences.items() if holds)
