"""Firth's logit: the likelihood penalized by Jeffreys' prior, which has a finite maximum even under separation."""

from dataclasses import dataclass

import numpy as np

from regbook.arrays import Floats
from regbook.design.blocks import row_blocks, total
from regbook.design.design import Design
from regbook.design.matrix import BLOCK_CELLS, Matrix
from regbook.estimators.logit import LOGISTIC
from regbook.model.binary import binary_statistics
from regbook.model.estimator import Estimator
from regbook.model.fit import Equation, Fit, Statistics
from regbook.model.likelihood import IndexLikelihood
from regbook.model.newton import Evaluation, Modified, Solver
from regbook.model.symmetric import inverse

MOST_EXACT_WORK = 5e7  # rows x columns^3


@dataclass(frozen=True)
class Penalized(Modified[IndexLikelihood]):
    """l + c/2 log det I, with I = Z' diag(w p q) Z. `strength` c is the weight of one observation.

    With the leverage h = c p q z'I^-1 z, the penalty's gradient is Z'(w h (1/2 - p)): that of h/2 more events and
    h/2 more non-events at each row. Their information stands in for the penalty's curvature in large problems,
    where that is slight and would cost rows x columns^3.
    """

    strength: float

    @property
    def matrix(self) -> Matrix:
        return self.plain.matrices[0]

    def __call__(self, parameters: Floats) -> Evaluation:
        plain = self.plain(parameters)
        try:
            root = np.linalg.cholesky(plain.information)
        except np.linalg.LinAlgError:
            return Evaluation(-np.inf, plain.gradient, plain.information)
        whiten = np.linalg.inv(root).T
        bread, exact = whiten @ whiten.T, self.rows * len(parameters) ** 3 <= MOST_EXACT_WORK

        def block_sums(rows: slice) -> list[Floats]:
            p, leverage = self.leverages(parameters, bread, rows)
            added, block = self.weighted(leverage, rows), self.matrix[rows]
            curvature = 3 * p * (1 - p) - 0.5 if exact else p * (1 - p)
            return [block.cross(added * (0.5 - p)), block.gram(added * curvature)]

        gradient, information = total(block_sums, self.matrix.blocks)
        if exact:
            information += root @ self._through_bread(parameters, whiten) @ root.T
        penalty = self.strength * float(np.log(root.diagonal()).sum())
        return Evaluation(
            plain.loglik + penalty, plain.gradient + gradient, plain.information + information
        )

    def leverages(self, parameters: Floats, bread: Floats, rows: slice) -> tuple[Floats, Floats]:
        """p and h on some rows."""
        block = self.matrix[rows]
        p = LOGISTIC.probability(block.dot(parameters))
        pieces = row_blocks(block.rows, max(BLOCK_CELLS // block.width, 256))
        quadratic = np.concatenate([block[piece].quadratic(bread) for piece in pieces])
        return np.asarray(p.value), self.strength * p.first[0] * quadratic

    def weighted(self, values: Floats, rows: slice) -> Floats:
        return values if self.plain.weights is None else values * self.plain.weights[rows]

    def _through_bread(self, parameters: Floats, whiten: Floats) -> Floats:
        """c/2 sum_bc T_abc T_dbc, with T_abc = sum_i w p q (q - p) u_a u_b u_c in coordinates u where I is 1."""
        u = self.matrix.dot(whiten)
        skew = self.weighted(
            np.asarray(LOGISTIC.probability(self.matrix.dot(parameters)).second[0][0]), slice(None)
        )
        third = np.array([(u.T * (skew * column)) @ u for column in u.T]).reshape(
            len(parameters), -1
        )
        return self.strength / 2 * third @ third.T


def _fit(design: Design, solve: Solver) -> Fit:
    objective = Penalized(
        IndexLikelihood.on(design, LOGISTIC.row_loglik, design.regressors),
        design.total_weight / design.n,
    )
    optimum = solve(objective, LOGISTIC.start(design)).required()
    parameters, matrix = optimum.parameters, design.regressors.matrix
    plain = objective.plain(parameters)
    bread = inverse(plain.information)

    def scores(rows: slice) -> list[Floats]:
        p, leverage = objective.leverages(parameters, bread, rows)
        return [design.response.y[rows] - p + leverage * (0.5 - p)]

    def prior_meat(rows: slice) -> list[Floats]:
        """A separated group's scores are all zero, so the rows alone would give its coefficient no variance."""
        p, leverage = objective.leverages(parameters, bread, rows)
        return [matrix[rows].gram(objective.weighted(leverage, rows) * (0.5 - p * (1 - p)))]

    def statistics() -> Statistics:
        return {
            name: each
            for name, each in binary_statistics(design, design, plain.loglik).items()
            if name != "lr_chi2"
        }

    return Fit(
        design,
        [Equation(design.regressors)],
        parameters,
        plain.information,
        scores,
        LOGISTIC.scales(design),
        statistics,
        prior_meat=lambda: objective.strength * total(prior_meat, matrix.blocks)[0],
    )


FIRTH = Estimator(
    "firth",
    "Firth logit",
    "Firth's logit: the likelihood is penalized by half the log determinant of the information, "
    "which reduces small-sample bias and keeps coefficients finite under separation.",
    "event",
    _fit,
    # Every resample of a separated group is separated too, so the bootstrap would find almost no variance.
    refused_errors=("bootstrap",),
    expected_information=True,
    logistic=True,
    maximizes_likelihood=False,
)
