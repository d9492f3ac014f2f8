"""ROC, precision-recall and calibration curves."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from regbook.errors import refusal
from regbook.presentation.digits import fixed
from regbook.presentation.figures import canvas
from regbook.presentation.figures.canvas import Drawing, Pen, numbers
from regbook.presentation.figures.choice import Choice
from regbook.presentation.prose import grouped
from regbook.presentation.tables.wording import condition
from regbook.results.records import Curve
from regbook.spec.schema import Classification

_MOST_IN_ONE_PANEL = 5


@dataclass(frozen=True)
class Kind:
    title: str
    x: str
    y: str
    note: str
    statistic: str  # the classification's summary of the curve
    statistic_name: str


_KINDS = {
    "roc": Kind(
        "ROC curve",
        "False positive rate",
        "True positive rate",
        "The diagonal is chance.",
        "auc",
        "AUC",
    ),
    "precision_recall": Kind(
        "Precision and recall",
        "Recall",
        "Precision",
        "AP is average precision.",
        "average_precision",
        "AP",
    ),
    "calibration": Kind(
        "Calibration",
        "Predicted probability",
        "Observed share",
        "Points are bins of rows with similar predictions, with 95% intervals. On the diagonal, predictions match "
        "the observed shares.",
        "brier",
        "Brier",
    ),
}


def draw(choice: Choice) -> Drawing:
    kind, curves, prose = _KINDS[choice.entry.type], choice.curves(choice.entry.type), choice.prose
    if (name := choice.entry.quantity) and not isinstance(
        prose.spec.quantities.get(name), Classification
    ):
        raise refusal(
            f"'{name}' is not a classification.",
            "Name one, or remove `quantity` to use the fitted rows.",
        )
    if not curves:
        return canvas.blank(kind.title)
    several_models = len(grouped(curves, lambda curve: prose.model(choice.column(curve)))) > 1
    together = len(curves) <= _MOST_IN_ONE_PANEL or not several_models
    panels = grouped(curves, lambda curve: "" if together else prose.model(choice.column(curve)))
    scores = _scores(choice, kind) if together else {}

    def series(curve: Curve) -> str:
        column = choice.column(curve)
        name = (
            prose.column(column) if together and several_models else prose.labels.estimator(column)
        )
        return name + scores.get(curve.column, "")

    pens = {name: Pen(number) for number, name in enumerate(dict.fromkeys(map(series, curves)))}
    sheet, all_axes = canvas.panel_grid(list(panels), height_alone=4.1)
    for axes, found in zip(all_axes, panels.values(), strict=True):
        for curve in found:
            _draw_curve(axes, curve, pens[series(curve)])
        _frame(axes, choice.entry.type, curves)
        axes.set(xlabel=kind.x, ylabel=kind.y)
    marked = choice.entry.type == "calibration"
    canvas.add_legend(
        sheet,
        {
            name: Line2D([], [], **pen.line | (pen.point if marked else {}))
            for name, pen in pens.items()
        },
    )
    events = {prose.event(choice.column(curve)) for curve in curves}
    explained = kind.note if scores or choice.entry.type != "precision_recall" else ""
    title = f"{kind.title}: {events.pop()}" if len(events) == 1 else kind.title
    return Drawing(sheet, title, f"{_validation(choice)} {explained}".strip())


def _scores(choice: Choice, kind: Kind) -> dict[object, str]:
    return {
        row.column: f" ({kind.statistic_name} {fixed(row.estimate, 3)})"
        for row in choice.prose.results.estimates
        if (row.quantity, row.subject.term) == (choice.entry.quantity, kind.statistic)
        and row.estimate is not None
    }


def _draw_curve(axes: Axes, curve: Curve, pen: Pen) -> None:
    x, y = numbers(curve.x), numbers(curve.y)
    if curve.kind != "calibration":
        axes.plot(x, y, linewidth=1.3, clip_on=False, **pen.line)
        return
    if curve.low:
        canvas.strokes(
            axes,
            (x, x),
            (numbers(curve.low), numbers(curve.high)),
            color=pen.colour,
            linewidth=0.6,
            alpha=0.6,
        )
    axes.plot(x, y, linewidth=1, **pen.line | pen.point)


def _frame(axes: Axes, kind: str, curves: list[Curve]) -> None:
    low, high = 0.0, 1.0
    if kind == "calibration":  # predictions of a rare event fill only a corner of the unit square
        values = numbers(
            [value for curve in curves for value in (*curve.x, *curve.y, *curve.low, *curve.high)]
        )
        margin = 0.04 * (np.nanmax(values) - np.nanmin(values)) or 0.05
        low, high = np.nanmin(values) - margin, np.nanmax(values) + margin
    if kind != "precision_recall":
        axes.plot([low, high], [low, high], color=canvas.GREY, linewidth=0.6, zorder=1)
    axes.set(xlim=(low, high), ylim=(low, high), box_aspect=1)


def _validation(choice: Choice) -> str:
    quantity = choice.prose.spec.quantities.get(choice.entry.quantity or "")
    if not (isinstance(quantity, Classification) and (split := quantity.validation)):
        return "Predictions are for the rows that were fitted, which flatters the models."
    if split.folds:
        return f"Each row is predicted by a fit without it, in {split.folds} folds."
    rows = (
        f"the rows where {condition(split.where, choice.prose.labels)}"
        if split.where
        else f"a random {100 * (split.holdout or 0):g}% of the sample"
    )
    return f"Predictions are for {rows}, held out of the fit."
