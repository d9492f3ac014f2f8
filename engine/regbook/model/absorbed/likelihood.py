"""A likelihood of one index that holds fixed effects."""

from dataclasses import dataclass, replace

import numpy as np

from regbook.arrays import Floats
from regbook.design.absorbed.system import LevelSystem
from regbook.design.absorbed.within import AbsorbingMatrix
from regbook.design.blocks import total
from regbook.model.absorbed.eliminated import eliminate
from regbook.model.jet import Jet, per_row
from regbook.model.likelihood import IndexLikelihood
from regbook.model.newton import Evaluation

LONGEST_STEP = 3.0
IN_THE_TAILS = 0.05  # a group's absolute scores, summed


@dataclass(frozen=True, eq=False)
class AbsorbingLikelihood(IndexLikelihood):
    offset: Floats | None = None  # a known part of the index

    @property
    def matrix(self) -> AbsorbingMatrix:
        (matrix,) = self.matrices
        assert isinstance(matrix, AbsorbingMatrix)
        return matrix

    def jet(self, parameters: Floats, rows: slice) -> Jet:
        eta = self.matrix[rows].dot(parameters)
        return self.loglik(
            self.response[rows], [eta if self.offset is None else eta + self.offset[rows]]
        )

    def __call__(self, parameters: Floats) -> Evaluation:
        """One small group counts for too little in the line search to stop its effect from overshooting into a flat
        tail. So a level's curvature is raised where its own step would be long, which it never is near the maximum."""
        matrix, curvatures = self.matrix, np.empty(self.rows)

        def in_block(rows: slice) -> list[Floats]:
            block, jet = matrix[rows], self.jet(parameters, rows)
            value, slope, bend = (
                per_row(part, block.rows) for part in (jet.value, jet.first[0], jet.second[0][0])
            )
            if self.weights is not None:
                value, slope, bend = (part * self.weights[rows] for part in (value, slope, bend))
            w = np.negative(bend, out=curvatures[rows])
            # A share's score is small where it is fitted well, which is not in a tail.
            y = self.response.y[rows]
            pulls = block.dummies.effects[0].sums(
                np.where((y > 0) & (y < 1), np.inf, np.abs(slope))
            )
            by_level = block.level_sums(w), block.dummies.cross(w), pulls
            return [value.sum(), block.cross(slope), block.gram(w), *by_level]

        loglik, gradient, gram, level_sums, diagonal, pulls = total(in_block, matrix.blocks)
        if not np.isfinite(loglik + gradient.sum() + diagonal.sum()):
            return Evaluation(np.nan, gradient, gram)
        diagonal = np.maximum(diagonal, np.abs(gradient[len(gram) :]) / LONGEST_STEP)
        information, effects = eliminate(
            gram, level_sums, LevelSystem(matrix.dummies, curvatures, diagonal)
        )
        further = _shortcuts(
            gradient[len(gram) :],
            pulls,
            effects.system,
            IN_THE_TAILS * self.total_weight / self.rows,
        )
        return Evaluation(float(loglik), gradient, information, replace(effects, further=further))

    def thinned(self) -> None:
        """A few rows of each group would mostly be separated."""


def _shortcuts(gradient: Floats, pulls: Floats, system: LevelSystem, faint: float) -> Floats:
    """A group whose rows are all but certain has the score A - B, a difference of two exponentially small pulls, along
    which Newton's method crawls. (A + B) log(A / B) / 2 has the same root and slope there, and leads straight to it."""
    groups, further = np.flatnonzero((pulls > 0) & (pulls < faint)), np.zeros(len(gradient))
    balance = np.clip(gradient[groups] / pulls[groups], -1 + 1e-15, 1 - 1e-15)
    further[groups] = pulls[groups] * (np.arctanh(balance) - balance) * system.inverse[groups]
    return further
