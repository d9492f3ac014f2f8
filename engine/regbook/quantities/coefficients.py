"""Coefficients on the data's own scale."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from regbook.inference.estimates import Estimates
from regbook.model.fit import AS_IS, Fit, Index
from regbook.results.records import Subject, TermRecord


def term_records(fit: Fit) -> tuple[TermRecord, ...]:
    """In the order shown: each equation with its intercept last, then the scalars."""
    return tuple(record for index in _in_order(fit) for record in _records(fit.indices[index]))


def coefficients(fit: Fit) -> Estimates:
    """The estimated ones among `term_records`, in that order."""
    return Estimates.stack([_of_index(fit, index) for index in _in_order(fit)])


def slopes(fit: Fit) -> Estimates:
    """The first equation's, without its intercept."""
    main = _of_index(fit, 0)
    return main[
        [at for at, subject in enumerate(main.subjects) if not subject.term.endswith("(intercept)")]
    ]


def _in_order(fit: Fit) -> list[int]:
    return sorted(range(len(fit.indices)), key=lambda index: bool(fit.indices[index].scalars))


def _records(index: Index) -> Iterator[TermRecord]:
    if index.scalars:
        yield from (TermRecord(name) for name in index.scalars)
        return
    intercept, *others = index.regressors.records
    for record in others if intercept.status == "absorbed" else (*others, intercept):
        yield (
            replace(record, name=index.name(record.name), equation=index.equation)
            if index.equation
            else record
        )


def _of_index(fit: Fit, place: int) -> Estimates:
    index = fit.indices[place]
    if index.scalars:
        columns, terms, transforms = (
            [0] * len(index.scalars),
            list(index.scalars),
            list(index.scalars.values()),
        )
    else:
        columns = sorted(np.flatnonzero(index.regressors.kept), key=lambda column: column == 0)
        terms = [
            index.name(index.regressors.specification.columns[column].name) for column in columns
        ]
        transforms = [AS_IS] * len(columns)
    jacobian = np.zeros((len(columns), fit.jacobian_width))
    jacobian[:, fit.spans[place]] = index.regressors.transform[columns]
    subjects = [Subject(term, equation=index.equation) for term in terms]
    return Estimates(
        subjects, fit.coefficients[place][columns], jacobian, transforms, [""] * len(columns)
    )
