"""The rows over which a prediction is averaged: a block of the sample, or one row at its means."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from regbook.arrays import Floats, Ints, Numbers, Rows
from regbook.design.blocks import row_blocks
from regbook.design.matrix import Matrix
from regbook.design.response import Response
from regbook.design.specification import Specification
from regbook.design.terms import CodedTerm, Columns, Values
from regbook.model.fit import Fit

BLOCK_ROWS = 32_768

Settings = tuple[tuple[str, float], ...]


@dataclass(frozen=True)
class Observations:
    response: Response
    weights: Floats | None
    blocks: Sequence[Matrix]  # by index
    values: Sequence[Values]
    columns: dict[CodedTerm, Columns] = field(default_factory=dict)
    rebuilt: bool = (
        False  # every term is rebuilt from `values`, not only those with a variable that is set
    )

    @property
    def rows(self) -> int:
        return self.blocks[0].rows

    def observed(self, index: int, term: CodedTerm) -> Columns:
        """The term's part of `blocks`."""
        if term not in self.columns:
            self.columns[term] = term.columns(self.values[index])
        return self.columns[term]


def blocks_of(fit: Fit, rows: Ints | None) -> Sequence[Rows]:
    blocks = row_blocks(fit.design.rows if rows is None else len(rows), BLOCK_ROWS)
    return blocks if rows is None else [rows[block] for block in blocks]


def as_observed(fit: Fit, rows: Rows) -> Observations:
    design, regressors = fit.design, [index.regressors for index in fit.indices]
    return Observations(
        design.response[rows],
        None if design.weights is None else design.weights[rows],
        [each.matrix[rows] for each in regressors],
        [each.specification.values(design.sample, rows) for each in regressors],
    )


def at_means(fit: Fit, rows: Ints | None, *, per_term: bool) -> Observations:
    """Variables at their means, levels at their shares, and terms rebuilt from those; or with `per_term`, each
    column of X at its own mean."""
    design = fit.design
    shares = design.weights_within(rows)
    shares /= shares.sum()
    regressors = [index.regressors for index in fit.indices]
    columns: dict[CodedTerm, Columns] = {}
    for specification in (each.specification for each in regressors):
        values = specification.values(design.sample, slice(None))
        columns |= {
            term: Columns(term.width, 1.0, shares=term.columns(values).cross(shares))
            for term in specification.terms
        }

    def mean(number: Numbers) -> Numbers:
        return number if isinstance(number, float) else np.array([shares @ number])

    return Observations(
        Response(np.full(1, np.nan), mean(design.response.lower), mean(design.response.upper)),
        None,
        [Matrix(each.matrix.full_cross(shares)[:, None]) for each in regressors],
        [each.specification.mean_values(design.sample, shares) for each in regressors],
        columns,
        rebuilt=not per_term,
    )


def with_settings(
    values: Values, settings: Mapping[str, float], specification: Specification
) -> Values:
    return specification.with_settings(values, settings)
