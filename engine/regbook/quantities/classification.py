"""How well a column's probabilities class the event, in its sample or in held-out rows."""

from collections.abc import Iterator
from dataclasses import asdict, replace

import numpy as np
from scipy.special import chdtrc

from regbook.data.dataset import Dataset
from regbook.errors import located
from regbook.quantities import confusion
from regbook.quantities.classifier_curves import curves
from regbook.quantities.means import mean_design, mean_with_error
from regbook.quantities.observed import Tally
from regbook.quantities.request import THIS_COLUMN, Output, Request
from regbook.quantities.validation import Judged, check_validation, judged
from regbook.quantities.vocabulary import models_of
from regbook.results.records import Estimate, Note, Subject
from regbook.spec.schema import Classification
from regbook.spec.study import Spec

ONE_OUTCOME = "Not defined: the rows judged all have the same outcome."
UNDEFINED = {
    "precision": "Not defined: no row is classed as an event.",
    "npv": "Not defined: every row is classed as an event.",
    "log_loss": "Infinite: an outcome occurred that was given no probability.",
    "hosmer_lemeshow": "Not defined: a group's mean prediction is not strictly between 0 and 1.",
}


def check(spec: Spec, name: str, quantity: Classification, dataset: Dataset) -> None:
    with located(spec.place("quantities", name, "validate")):
        for model in models_of(spec, quantity):
            if quantity.validation:
                check_validation(quantity.validation, model, spec, dataset)


def answer(request: Request, quantity: Classification) -> Output | None:
    with located(request.spec.place("quantities", request.name, "validate")):
        if (found := judged(request, quantity.validation)) is None:
            return None
    tally = Tally.of(found.probabilities, found.events, found.counts)
    table = confusion.Confusion.of(tally, quantity.threshold)
    measures = table.rates() | confusion.probability_measures(tally)
    rows = (
        *(_row(request, term, count) for term, count in asdict(table).items()),
        *_accuracies(request, found, quantity.threshold),
        *(_row(request, term, value) for term, value in measures.items()),
        _hosmer_lemeshow(request, tally, estimated=0 if quantity.validation else 2),
    )
    notes = (replace(note, quantities=(request.name,)) for note in (*found.notes, *_notes(found)))
    return Output(rows, curves(request.name, tally), tuple(notes))


def _row(request: Request, term: str, value: float, reason: str = "") -> Estimate:
    if np.isfinite(value):
        return request.row(term, value)
    return Estimate(
        THIS_COLUMN, request.name, Subject(term), reason=reason or UNDEFINED.get(term, ONE_OUTCOME)
    )


def _is_simple_sample(request: Request) -> bool:
    return request.design.weights is None or request.design.frequency_weighted


def _accuracies(request: Request, found: Judged, threshold: float) -> tuple[Estimate, Estimate]:
    """An exact interval, and the one-sided binomial test that accuracy exceeds the majority rule's. Under clusters
    or weights, n is the size of a simple sample that would give the same variance (Korn and Graubard 1998)."""
    right = (confusion.classed_as_event(found.probabilities, threshold) == found.events).astype(
        float
    )
    accuracy, majority = (
        float(np.average(each, weights=found.weights))
        for each in (right, found.majority == found.events)
    )
    n = float(found.counts.sum())
    if 0 < accuracy < 1 and (request.model.se.cluster or not _is_simple_sample(request)):
        variance = mean_with_error(
            mean_design(found.design, found.rows, right, found.weights)
        ).variances
        n = float(np.minimum(n, accuracy * (1 - accuracy) / variance[0]))
    row = request.row("accuracy", accuracy)
    if n > 0:
        low, high = map(float, confusion.exact_interval(accuracy, n))
        row = replace(
            row, low=low, high=high, p=confusion.chance_of_at_least(accuracy, n, majority)
        )
    return row, request.row("majority_accuracy", majority)


def _hosmer_lemeshow(request: Request, tally: Tally, estimated: int) -> Estimate:
    """Held-out rows lose no degrees of freedom to estimation, as with Stata's `outsample`."""
    statistic, groups = confusion.hosmer_lemeshow(tally)
    if (df := groups - estimated) < 1:
        return _row(
            request,
            "hosmer_lemeshow",
            np.nan,
            "Not defined: the predictions form fewer than three groups.",
        )
    row = _row(request, "hosmer_lemeshow", statistic)
    if row.estimate is None:
        return row
    if not _is_simple_sample(request):
        return replace(
            row,
            df=float(df),
            reason="With these weights the statistic is not chi-squared, so it has no p-value.",
        )
    return replace(row, df=float(df), p=float(chdtrc(df, row.estimate)))


def _notes(found: Judged) -> Iterator[Note]:
    if (np.abs(found.probabilities - 0.5) > 0.5 + 1e-10).any():
        yield Note(
            "Log loss takes predictions outside 0 to 1 as at the nearer end.", in_tables=False
        )
    if found.design.weights is not None and not found.design.frequency_weighted:
        yield Note("Counts are weighted, and scaled to sum to the number of rows.")
