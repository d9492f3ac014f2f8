"""A log likelihood that is a sum over rows of a function of linear indices."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from regbook.arrays import Floats, Ints, Numbers
from regbook.design.blocks import total
from regbook.design.design import Design
from regbook.design.matrix import Matrix
from regbook.design.regressors import Regressors
from regbook.design.response import Response
from regbook.model.jet import Jet, RowFunction, is_zero, per_row
from regbook.model.newton import Evaluation

THINNING = 16
FEWEST_THINNED_ROWS = 4_000


def spans(matrices: Sequence[Matrix]) -> list[slice]:
    """Each index's parameters among all."""
    return [
        slice(*ends)
        for ends in pairwise(accumulate((matrix.width for matrix in matrices), initial=0))
    ]


@dataclass(frozen=True, eq=False)
class IndexLikelihood:
    """sum_i w_i l(y_i, eta_i), with eta_m = Z_m theta_m.

    The gradient's part m is Z_m' (w l_m), and the information's part (m, k) is -Z_m' diag(w l_mk) Z_k.
    """

    loglik: RowFunction
    response: Response
    matrices: Sequence[Matrix]
    weights: Floats | None = None

    @classmethod
    def on(cls, design: Design, loglik: RowFunction, *regressors: Regressors) -> "IndexLikelihood":
        return cls(loglik, design.response, [each.matrix for each in regressors], design.weights)

    @property
    def rows(self) -> int:
        return self.matrices[0].rows

    @cached_property
    def total_weight(self) -> float:
        return float(self.rows if self.weights is None else self.weights.sum())

    @cached_property
    def spans(self) -> list[slice]:
        return spans(self.matrices)

    def __call__(self, parameters: Floats) -> Evaluation:
        loglik, gradient, information = total(
            lambda rows: self._sums(parameters, rows), self.matrices[0].blocks
        )
        return Evaluation(float(loglik), gradient, information)

    def jet(self, parameters: Floats, rows: slice) -> Jet:
        eta = [
            matrix[rows].dot(parameters[span])
            for matrix, span in zip(self.matrices, self.spans, strict=True)
        ]
        return self.loglik(self.response[rows], eta)

    def _sums(self, parameters: Floats, rows: slice) -> tuple[float, Floats, Floats]:
        blocks = [matrix[rows] for matrix in self.matrices]
        jet = self.loglik(
            self.response[rows],
            [z.dot(parameters[at]) for z, at in zip(blocks, self.spans, strict=True)],
        )

        def weighted(number: Numbers) -> Floats:
            return (
                per_row(number, blocks[0].rows)
                if self.weights is None
                else number * self.weights[rows]
            )

        information = np.zeros((len(parameters), len(parameters)))
        for m, here in enumerate(self.spans):
            for k, there in enumerate(self.spans[: m + 1]):
                if not is_zero(jet.second[m][k]):
                    part = blocks[m].gram(
                        weighted(-jet.second[m][k]), None if k == m else blocks[k]
                    )
                    information[here, there], information[there, here] = part, part.T
        gradient = np.concatenate(
            [z.cross(weighted(slope)) for z, slope in zip(blocks, jet.first, strict=True)]
        )
        return weighted(jet.value).sum(), gradient, information

    def thinned(self) -> "IndexLikelihood | None":
        size = self.rows // THINNING
        if size < max(FEWEST_THINNED_ROWS, 20 * self.spans[-1].stop):
            return None
        # One row at random from each run: a fixed stride would always meet the same year of a panel.
        return self.take(
            np.arange(size) * THINNING + np.random.default_rng(0).integers(THINNING, size=size)
        )

    def take(self, rows: Ints) -> "IndexLikelihood":
        weights = None if self.weights is None else self.weights[rows]
        return IndexLikelihood(
            self.loglik, self.response[rows], [matrix[rows] for matrix in self.matrices], weights
        )
