"""The covariance of a fit with fixed effects, whose inverse information is never formed.

A number with the Jacobian (j_z, j_d) moves with row i's score u_i by

    c_i = (z_i - P'd_i)' S^-1 (j_z - P' j_d) + d_i' (D'WD)^- j_d,

so its variance is the ordinary meat of the column c. Coefficients have j_d = 0, and need only a small matrix.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from regbook.arrays import Floats
from regbook.design.absorbed.within import AbsorbingMatrix
from regbook.design.matrix import Matrix
from regbook.inference.sandwich import Variance, all_scores, clipped, cluster_names, meat
from regbook.model.absorbed.eliminated import Eliminated
from regbook.model.fit import Fit, Index
from regbook.model.newton import solve_symmetric

COLUMNS_AT_ONCE = 8
CANCELLED = 1e-10


def absorbed_variance(fit: Fit) -> Variance:
    through = _Influence(fit)
    if fit.design.model.se.kind == "classical":
        return _Variance(fit.dispersion * through.bread, through=through, clipping=0.0)
    if not len(through.bread):
        return _Variance(through.bread, through=through, clipping=0.0)
    concentrated = through.on_columns(through.within)
    raw = through.bread @ meat(concentrated, through.leverage) @ through.bread
    slopes = clipped(raw, concentrated) if len(cluster_names(fit)) > 1 else Variance(raw)
    return _Variance(slopes.matrix, slopes.notes, through=through, clipping=slopes.matrix - raw)


class _Influence:
    def __init__(self, fit: Fit) -> None:
        assert fit.effects
        self.fit, self.matrix = fit, fit.design.regressors.absorbing
        self.effects: Eliminated = fit.effects
        self.bread = solve_symmetric(fit.information, np.eye(self.effects.slopes))

    @cached_property
    def within(self) -> Floats:
        """Z - D P, (slopes, n)."""
        if not self.effects.projection.any():
            return self.matrix.dense
        copy = AbsorbingMatrix(self.matrix.dense.copy(), dummies=self.matrix.dummies)
        copy.subtract(self.effects.projection)
        return copy.dense

    @cached_property
    def scores(self) -> Floats:
        return all_scores(self.fit)

    @cached_property
    def leverage(self) -> Callable[[slice], Floats]:
        of_effects = (
            self.effects.system.leverage()
            if self.fit.design.model.se.kind in ("hc2", "hc3")
            else np.zeros(0)
        )
        within = Matrix(self.within)
        return lambda rows: within[rows].quadratic(self.bread) + of_effects[rows]

    def on_columns(self, columns: Floats) -> Fit:
        """The fit with these columns in place of [Z, D], as far as a meat goes."""
        regressors, scores = self.fit.design.regressors, self.scores
        transform = regressors.transform[:, : self.effects.slopes]
        index = Index(replace(regressors, matrix=Matrix(columns), transform=transform))
        return replace(self.fit, indices=[index], scores=lambda rows: list(scores[:, rows]))

    def beyond_slopes(self, reduced: Floats, in_effects: Floats, slopes: Floats) -> Floats:
        """The covariance for Jacobians j_z - P' j_d, (slopes, q), and j_d, (levels, q)."""
        solved = self.effects.system.solve(in_effects)
        if self.fit.design.model.se.kind == "classical":
            return reduced.T @ slopes @ reduced + self.fit.dispersion * in_effects.T @ solved
        columns = (self.bread @ reduced).T @ self.within
        for column, values in zip(columns, np.ascontiguousarray(solved.T), strict=True):
            column += self.matrix.dummies.dot(values)
        covariance = meat(self.on_columns(columns), self.leverage)
        # Within a cluster its own effect's scores cancel, and may leave nothing but rounding.
        by_row = np.einsum(
            "qn,qn,n->q", columns, columns, self.fit.design.weighted(self.scores[0]) ** 2
        )
        lost = np.abs(covariance.diagonal()) < CANCELLED * by_row * bool(cluster_names(self.fit))
        covariance[lost] = covariance[:, lost] = 0
        return covariance


@dataclass(frozen=True, kw_only=True)
class _Variance(Variance):
    """`matrix` is that of the slopes alone."""

    through: _Influence
    clipping: Floats | float  # what was added to it to make it a covariance

    def covariance(self, jacobian: Floats) -> Floats:
        count = len(self.matrix)
        if not jacobian[:, count:].any():
            return super().covariance(jacobian[:, :count])
        usable = np.isfinite(jacobian).all(axis=1)
        right = np.ascontiguousarray(np.where(usable, jacobian.T, 0))
        reduced = self.through.effects.reduce(right)
        covariance = self.through.beyond_slopes(reduced, right[count:], self.matrix)
        covariance += np.dot(reduced.T, self.clipping) @ reduced
        return np.where(np.outer(usable, usable), covariance, np.nan)

    def variances(self, jacobian: Floats) -> Floats:
        starts = range(0, len(jacobian), COLUMNS_AT_ONCE)
        parts = (
            self.covariance(jacobian[start : start + COLUMNS_AT_ONCE]).diagonal()
            for start in starts
        )
        return np.concatenate([np.zeros(0), *parts])
