"""Average predictions and slopes at counterfactual values, with their Jacobians.

Setting a variable changes few terms, so the index is shifted and X is never rebuilt:
eta* = Z theta + (X* - X) b. With f the scale and D_m = dX*_m / dx,

    level = f                     d level / d b_k = f_k X*_k
    slope = sum_m f_m (D_m b_m)   d slope / d b_k = sum_m f_mk (D_m b_m) X*_k + f_k D_k
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from regbook.arrays import Floats, Numbers
from regbook.design.terms import CodedTerm, Columns
from regbook.expressions.tree import Node
from regbook.model.fit import Fit
from regbook.model.jet import Jet, RowFunction, dot, is_zero, per_row
from regbook.quantities.observations import Observations, Settings, with_settings

VECTORS_PER_PRODUCT = 16


@dataclass(frozen=True)
class Motion:
    """One term's part of D."""

    index: int
    term: CodedTerm
    node: Node  # the derivative of the term's formula
    column: int | None = None  # only this column of the term moves

    def mask(self) -> Numbers:
        return 1.0 if self.column is None else np.eye(1, self.term.width, self.column)[0]


@dataclass(frozen=True)
class Target:
    """The level; or the slope in an index, given by its number; or the slope along some motions."""

    settings: Settings = ()
    slope: int | tuple[Motion, ...] | None = None


class Sums:
    """Weighted sums over one block. The Jacobian is kept in two parts, from Z and from X* - X."""

    def __init__(self, fit: Fit, observations: Observations, count: int) -> None:
        self.fit, self.observations = fit, observations
        self.values = np.zeros(count)
        count = 0 if fit.values_only else count
        self.in_parameters = np.zeros((count, len(fit.parameters)))
        self.in_coefficients = [
            np.zeros((count, index.regressors.specification.width)) for index in fit.indices
        ]
        self._eta = [
            block.dot(fit.parameters[span])
            for block, span in zip(observations.blocks, fit.spans, strict=True)
        ]
        self._remainder: tuple[object, list[Floats]] = (None, [])
        self._waiting: list[list[tuple[int, Floats]]] = [[] for _ in fit.indices]

    def add(
        self,
        scale: RowFunction,
        settings: Mapping[str, float],
        targets: Sequence[tuple[int, Target]],
    ) -> None:
        """All targets at one setting share an evaluation of the scale."""
        equations = [index.regressors.specification for index in self.fit.indices]
        values = [
            with_settings(old, settings, e)
            for old, e in zip(self.observations.values, equations, strict=True)
        ]
        moved = [(m, term, term.columns(values[m])) for m, term in self._touched(settings)]
        eta = list(self._without([(m, term) for m, term, _ in moved]))
        for m, term, columns in moved:
            eta[m] = eta[m] + columns.dot(self.fit.coefficients[m][term.span])
        jet, certain = scale(self.observations.response, eta), self.observations.response.certain
        if (
            certain is not None
            and not is_zero(jet.first[1])
            and self.fit.indices[1].regressors.separating.intersection(settings)
        ):
            # A change in what makes a row sure to be selected counts it at zero, like any separated row.
            jet = jet.times((~certain).astype(float))
        for row, target in targets:
            if isinstance(target.slope, tuple):
                motions = [
                    (each, each.term.columns(values[each.index], each.node))
                    for each in target.slope
                ]
                value, in_eta = self._slope(row, jet, motions)
            elif target.slope is None:
                value, in_eta = jet.value, jet.first
            else:
                value, in_eta = jet.first[target.slope], jet.second[target.slope]
            self.values[row] = self._weighted(value).sum()
            if not self.fit.values_only:
                self._add_jacobian(row, in_eta, moved)

    def finish(self) -> list[Floats]:
        for m in range(len(self._waiting)):
            self._multiply(m)
        return [self.values, self.in_parameters, *self.in_coefficients]

    def _touched(self, settings: Mapping[str, float]) -> Iterator[tuple[int, CodedTerm]]:
        for m, index in enumerate(self.fit.indices):
            specification = index.regressors.specification
            terms = (
                specification.terms[1:]
                if self.observations.rebuilt
                else specification.terms_with(*settings)
            )
            yield from ((m, term) for term in terms)

    def _without(self, terms: list[tuple[int, CodedTerm]]) -> list[Floats]:
        """The indices less these terms: the same for all the levels of a factor, or points of a grid."""
        if self._remainder[0] != terms:
            eta = list(self._eta)
            for m, term in terms:
                eta[m] = eta[m] - self.observations.observed(m, term).dot(
                    self.fit.coefficients[m][term.span]
                )
            self._remainder = terms, eta
        return self._remainder[1]

    def _slope(
        self, row: int, jet: Jet, motions: Sequence[tuple[Motion, Columns]]
    ) -> tuple[Numbers, Sequence[Numbers]]:
        speeds: list[Numbers] = [0.0] * len(self._eta)
        for motion, columns in motions:
            m, span = motion.index, motion.term.span
            if is_zero(jet.first[m]):
                continue
            speeds[m] = speeds[m] + columns.dot(self.fit.coefficients[m][span] * motion.mask())
            if not self.fit.values_only:
                self.in_coefficients[m][row, span] += (
                    columns.cross(self._weighted(jet.first[m])) * motion.mask()
                )
        return dot(jet.first, speeds), () if self.fit.values_only else [
            dot(bends, speeds) for bends in jet.second
        ]

    def _add_jacobian(
        self, row: int, in_eta: Sequence[Numbers], moved: Sequence[tuple[int, CodedTerm, Columns]]
    ) -> None:
        for m, slope in enumerate(in_eta):
            if is_zero(slope):
                continue
            vector = self._weighted(slope)
            for _, term, columns in (each for each in moved if each[0] == m):
                change = columns.cross(vector) - self.observations.observed(m, term).cross(vector)
                self.in_coefficients[m][row, term.span] += change
            self._waiting[m].append((row, vector))
            if len(self._waiting[m]) == VECTORS_PER_PRODUCT:
                self._multiply(m)

    def _multiply(self, m: int) -> None:
        """Z'v for several vectors at once, so that Z is read once for all."""
        if self._waiting[m]:
            rows, vectors = zip(*self._waiting[m], strict=True)
            self.in_parameters[rows, self.fit.spans[m]] = (
                self.observations.blocks[m].cross(np.array(vectors).T).T
            )
            self._waiting[m].clear()

    def _weighted(self, number: Numbers) -> Floats:
        weights = self.observations.weights
        return per_row(number, self.observations.rows) if weights is None else weights * number


def block_sums(
    fit: Fit, scale: RowFunction, targets: Sequence[Target], observations: Observations
) -> list[Floats]:
    by_settings: dict[Settings, list[tuple[int, Target]]] = {}
    for row, target in enumerate(targets):
        by_settings.setdefault(target.settings, []).append((row, target))
    sums = Sums(fit, observations, len(targets))
    for settings, group in by_settings.items():
        sums.add(scale, dict(settings), group)
    return sums.finish()


def as_jacobian(fit: Fit, sums: Sequence[Floats]) -> Floats:
    values, in_parameters, *in_coefficients = sums
    if fit.values_only:
        return np.zeros((len(values), 0))
    jacobian = fit.jacobian(in_coefficients)
    jacobian[:, : len(fit.parameters)] += in_parameters
    return jacobian
