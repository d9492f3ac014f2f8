"""ROC, precision-recall and calibration curves."""

from dataclasses import replace

import numpy as np

from regbook.arrays import Floats
from regbook.data.dataset import Dataset
from regbook.quantities.confusion import DECILES, exact_interval, precision_recall, roc
from regbook.quantities.observed import Tally
from regbook.quantities.request import THIS_COLUMN, Output, Request
from regbook.quantities.validation import judged
from regbook.results.records import Curve
from regbook.spec.display import FigureEntry
from regbook.spec.study import Spec

MOST_POINTS = 300


def check(spec: Spec, name: str, figure: FigureEntry, dataset: Dataset) -> None:
    """The spec has checked its keys, and none of them names a variable."""


def answer(request: Request, figure: FigureEntry) -> Output | None:
    """The curve that a figure asks for; None if the column gives no probabilities of an event."""
    found = judged(request, None)
    if found is None:
        return None
    all_kinds = curves(request.name, Tally.of(found.probabilities, found.events, found.counts))
    wanted = tuple(curve for curve in all_kinds if curve.kind == figure.type)
    notes = tuple(replace(note, quantities=(request.name,)) for note in found.notes)
    return Output(curves=wanted, notes=notes)


def curves(source: str, tally: Tally) -> tuple[Curve, ...]:
    """The three curves of a tally of probabilities, for the figure or quantity named `source`.

    The first two need both outcomes.
    """
    calibration = _calibration(source, tally)
    has_both_outcomes = 0 < tally.sums.sum() < tally.weights.sum()
    if not has_both_outcomes:
        return (calibration,)
    false_rate, true_rate = _thinned(*roc(tally))
    recall, precision = _thinned(*precision_recall(tally))
    return (
        Curve(THIS_COLUMN, source, "roc", _points(false_rate), _points(true_rate)),
        Curve(THIS_COLUMN, source, "precision_recall", _points(recall), _points(precision)),
        calibration,
    )


def _calibration(source: str, tally: Tally) -> Curve:
    """The share of events in each decile of the predictions, with its interval."""
    deciles = tally.in_quantiles(DECILES)
    shares = deciles.sums / deciles.weights
    low, high = exact_interval(shares, deciles.weights)
    return Curve(
        THIS_COLUMN,
        source,
        "calibration",
        x=_points(deciles.x),
        y=_points(shares),
        low=_points(low),
        high=_points(high),
        counts=_points(deciles.weights),
        scale="probability",
    )


def _points(values: Floats) -> tuple[float, ...]:
    return tuple(values.tolist())


def _thinned(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Points at even distances along the curve, and both ends of each long step."""
    if len(x) <= MOST_POINTS:
        return x, y
    step_lengths = np.abs(np.diff(x)) + np.abs(np.diff(y))
    travelled = np.append(0, np.cumsum(step_lengths))
    marks = np.linspace(0, travelled[-1], MOST_POINTS)
    spacing = marks[1]

    at_marks = np.searchsorted(travelled, marks[:-1])
    before_long_steps = np.flatnonzero(np.diff(travelled) > 2 * spacing)
    last = len(x) - 1
    kept = np.unique(np.concatenate([at_marks, before_long_steps, [last]]))
    return x[kept], y[kept]
