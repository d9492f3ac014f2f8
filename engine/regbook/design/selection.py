"""The regressors of a model with a first equation, whose outcome equation is fitted on the selected rows alone.

Other rows may lack its regressors. A row is `complete` if that equation can predict for it. Incomplete rows hold a
copy of some complete row's columns, which no likelihood reads and no average counts.
"""

from collections.abc import Callable

import numpy as np

from regbook.arrays import Bools
from regbook.design.eligibility import terms_known
from regbook.design.parts import bind_term
from regbook.design.rank import free_directions
from regbook.design.regressors import Regressors, build_regressors
from regbook.design.response import Response
from regbook.design.sample import Sample
from regbook.design.specification import specify
from regbook.expressions.evaluate import evaluate
from regbook.expressions.tree import Call, names
from regbook.spec.study import Model

OFF_THE_PLANE = 1e-6


def complete_rows(model: Model, sample: Sample, response: Response) -> Bools | None:
    """None for all. The log of a wage of zero is as good as missing in a row that is not selected."""
    if model.selection is None:
        return None
    usable = terms_known(model.terms, sample)
    nodes = {part.node for term in model.terms for part in bind_term(term, sample.dataset)}
    for node in nodes:
        if isinstance(node, Call) or sample.variable(names(node)[0]).definition:
            usable &= np.isfinite(
                evaluate(node, {name: sample.values(name) for name in names(node)})
            )
    return None if (complete := usable | response.is_selected).all() else complete


def outcome_regressors(model: Model, sample: Sample, complete: Bools | None) -> Regressors:
    also = model.selection.terms if model.selection else ()
    return on_complete(
        lambda known: build_regressors(specify(model.terms, known, also), known),
        sample,
        complete,
    )


def first_regressors(model: Model, sample: Sample, complete: Bools | None) -> Regressors:
    assert model.selection
    return build_regressors(
        specify(model.selection.terms, _only(sample, complete), model.terms), sample
    )


def on_complete(
    build: Callable[[Sample], Regressors], sample: Sample, complete: Bools | None
) -> Regressors:
    built = build(_only(sample, complete))
    return built if complete is None else built.take(np.maximum(np.cumsum(complete) - 1, 0))


def _only(sample: Sample, rows: Bools | None) -> Sample:
    return sample if rows is None else sample.take(np.flatnonzero(rows))


def beyond_selected(regressors: Regressors, selected: Bools) -> Bools:
    """Rows that no combination of the selected ones gives, such as those at a level that is never selected.

    Without them, the columns' rank is that on the selected rows.
    """
    matrix = regressors.matrix
    gram = matrix.full_gram() if regressors.gram is None else regressors.gram
    free = free_directions(gram, matrix.full_gram(selected.astype(float)))
    beyond = np.zeros(matrix.rows, bool)
    for direction in free.T * np.sqrt(matrix.rows):
        beyond |= np.abs(matrix.dot(direction)) > OFF_THE_PLANE
    return beyond & ~selected
