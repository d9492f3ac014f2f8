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
    if (found := judged(request, None)) is None:
        return None
    drawn = curves(request.name, Tally.of(found.probabilities, found.events, found.counts))
    notes = tuple(replace(note, quantities=(request.name,)) for note in found.notes)
    return Output(curves=tuple(curve for curve in drawn if curve.kind == figure.type), notes=notes)


def curves(source: str, tally: Tally) -> tuple[Curve, ...]:
    deciles = tally.in_quantiles(DECILES)
    shares = deciles.sums / deciles.weights
    points = deciles.x, shares, *exact_interval(shares, deciles.weights), deciles.weights
    x, y, low, high, counts = (tuple(each.tolist()) for each in points)
    calibration = Curve(THIS_COLUMN, source, "calibration", x, y, low, high, counts, "probability")
    if not 0 < tally.sums.sum() < tally.weights.sum():
        return (calibration,)
    return (
        Curve(THIS_COLUMN, source, "roc", *_thinned(*roc(tally))),
        Curve(THIS_COLUMN, source, "precision_recall", *_thinned(*precision_recall(tally))),
        calibration,
    )


def _thinned(x: Floats, y: Floats) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """Points at even distances along the curve, and both ends of each long step."""
    if len(x) > MOST_POINTS:
        travelled = np.append(0, np.cumsum(np.abs(np.diff(x)) + np.abs(np.diff(y))))
        marks = np.linspace(0, travelled[-1], MOST_POINTS)
        steps = np.flatnonzero(np.diff(travelled) > 2 * marks[1])
        kept = np.unique(
            np.concatenate([np.searchsorted(travelled, marks[:-1]), steps, [len(x) - 1]])
        )
        x, y = x[kept], y[kept]
    return tuple(x.tolist()), tuple(y.tolist())
