"""Panels whose rows are measures, not terms: fit, tests and classification."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from regbook.errors import refusal
from regbook.presentation.tables.measures import CLASSIFICATION, CONFUSION, FIT
from regbook.presentation.tables.statistics import Statistics
from regbook.presentation.tables.table import Cell, Row
from regbook.presentation.tables.terms import Choice

KINDS = ("fit", "test", "classification", "outcome_mean")


def measure_rows(kind: str, quantity: str, statistics: Statistics, choice: Choice) -> list[Row]:
    found = statistics.found(quantity)
    choice.offer(found)
    if scaled := next(
        (row for row in choice.rows or () if row.name in found and row.multiply != 1), None
    ):
        raise refusal(
            f"'{scaled.name}' is a statistic, and cannot be multiplied.", "Remove `multiply`."
        )
    if kind == "test":
        return list(_test(quantity, statistics))
    if kind == "outcome_mean":
        return statistics.named(quantity)
    known = FIT if kind == "fit" else CLASSIFICATION
    terms = [name for name in choice.names if name in found] or [
        t for t in dict.fromkeys((*known, *found)) if t in found
    ]
    if kind == "fit":
        return [statistics.measure(quantity, term) for term in terms]
    return list(_classification(quantity, terms, statistics))


def _test(quantity: str, statistics: Statistics) -> Iterator[Row]:
    records = [next(iter(shown.estimates(quantity)), None) for shown in statistics.columns]
    yield from (statistics.test(quantity, term) for term in statistics.found(quantity))
    counts = (
        statistics.cells.count(found.df) if found and found.df is not None else Cell()
        for found in records
    )
    yield Row("Restrictions", tuple(counts))


def _classification(quantity: str, terms: Sequence[str], statistics: Statistics) -> Iterator[Row]:
    if counts := [term for term in terms if term in CONFUSION]:
        yield Row("Confusion matrix")
        yield from (replace(statistics.measure(quantity, term), indent=1) for term in counts)
    for term in terms:
        if term == "accuracy":
            yield from _accuracy(quantity, statistics)
        elif term not in CONFUSION and not (term == "majority_accuracy" and "accuracy" in terms):
            yield statistics.measure(quantity, term)


def _accuracy(quantity: str, statistics: Statistics) -> Iterator[Row]:
    """Accuracy alone flatters a model of a rare event, so the rule that ignores the regressors stands beside it."""
    cells = statistics.cells
    records = [shown.by_term(quantity).get("accuracy") for shown in statistics.columns]
    intervals = tuple(
        cells.interval(found.low, found.high, cells.style.digits)
        if found and found.low is not None and found.high is not None
        else Cell()
        for found in records
    )
    tests = tuple(
        cells.p_value(found.p) if found and found.p is not None else Cell() for found in records
    )
    yield statistics.measure(quantity, "accuracy")
    details = (
        Row("95% interval", intervals, indent=1),
        Row("p-value against the majority rule", tests, indent=1),
    )
    yield from (row for row in details if any(cell.text for cell in row.cells))
    yield statistics.measure(quantity, "majority_accuracy")
