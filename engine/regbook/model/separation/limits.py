"""Where any row's index goes as the separating coefficients grow without bound.

The fitted rows leave some directions N of the coefficients open, and a row x reaches into them by
v = N'x. A direction g separates if side_i v_i'g > 0 in every separated row. So a row follows the
fit if v = 0, and goes to plus infinity for every such g just if v is in the cone that the
side_i v_i span (Farkas). If neither v nor -v is, the data do not say where it goes.

A group whose fixed effect no fitted row determines adds a direction of its own. A row of that
group is judged against the group's separated rows, since the effect cancels between them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regbook.arrays import Bools, Floats, Ints
from regbook.design.design import Design
from regbook.design.extension import Extension
from regbook.design.regressors import Regressors

FAR = 300.0  # an index at which a probability is 0 or 1, while its log is still finite
NO_REACH = 1e-7  # relative to that of the farthest separated row
DETERMINED = -1  # the group of rows whose fixed effects the fit determines

# For some rows of a set, their v, (rows, directions). It is too large to hold for all of them.
Reach = Callable[[Ints], Floats]


@dataclass(frozen=True, eq=False)
class Separation:
    """Which rows an equation predicts perfectly."""

    whole: Design  # with those rows
    sides: Floats  # by row of `whole`: 1 or -1 where the index runs off that way, else 0
    fitted: Bools  # by row of `whole`; one that another equation needs may stay in the fit
    equation: int = 0
    far: float = FAR  # an index that stands for infinity in this fit's scales

    @cached_property
    def own_places(self) -> Ints:
        """Each row's place among the separated rows, or else among the fitted ones."""
        separated = self.sides != 0
        return np.where(separated, np.cumsum(separated), np.cumsum(self.fitted)) - 1


class SeparatedRows:
    """The separated rows in the columns of a fit, and the limits that they imply for any row."""

    def __init__(self, separation: Separation, regressors: Sequence[Regressors]) -> None:
        self.rows = np.flatnonzero(separation.sides)  # of `whole`
        self.sides = separation.sides[self.rows]
        self.equation = separation.equation
        self.far = separation.far
        self._whole = separation.whole
        self._regressors = regressors

    @cached_property
    def design(self) -> Design:
        """These rows alone."""
        return self._whole.take(self.rows)

    @cached_property
    def columns(self) -> list[Extension]:
        """By equation."""
        return [Extension(regressors, self.design) for regressors in self._regressors]

    @cached_property
    def directions(self) -> Floats:
        """N, (columns of X, d), scaled so that the separated rows reach about 1 into each."""
        directions = self._regressors[self.equation].separating_directions
        sizes = [np.abs(self.columns[self.equation].dot(each)).max() for each in directions.T]
        return directions / np.where(np.array(sizes) > 0, sizes, 1)

    @cached_property
    def mixture(self) -> Floats:
        """A random mixture of the directions. Rows that agree along it agree along each."""
        shares = np.random.default_rng(0).uniform(1, 2, self.directions.shape[1])
        return self.directions @ shares

    @cached_property
    def relation(self) -> Floats:
        """A random mixture of the directions that no row has a say in, separated or not.

        Values that move along it are not estimable, even in a row that is at its limit.
        """
        whole, own = self._whole.regressors, self._regressors[self.equation]
        if whole.specification is not own.specification:
            return np.zeros(own.specification.width)
        return whole.null @ np.random.default_rng(0).uniform(1, 2, whole.null.shape[1])

    @cached_property
    def signatures(self) -> Floats:
        """How far each separated row reaches along `mixture`."""
        return self.columns[self.equation].dot(self.mixture)

    def reach(self, rows: Ints) -> Floats:
        """v of some separated rows, (rows, d)."""
        return self.columns[self.equation].dot(self.directions, rows)

    @cached_property
    def groups(self) -> Ints:
        """For each separated row, its set of undetermined fixed effects, or DETERMINED."""
        system = self._regressors[self.equation].effects
        if system is None:
            return np.full(len(self.rows), DETERMINED)
        dummies = self.design.regressors.absorbing.dummies
        unknown = system.diagonal == 0
        keys = []
        for effect, span in zip(dummies.effects, dummies.spans, strict=True):
            keys.append(np.where(unknown[span].take(effect.levels), effect.levels, DETERMINED))
        # Known levels may still form a pair that no fitted rows connect. A random solution of
        # D a = 0 on the fitted rows shows those, and each such row is a group of its own.
        trial = np.random.default_rng(0).normal(size=dummies.width) * ~unknown
        on_fitted = system.dummies.dot(trial)
        if system.weights is not None:
            on_fitted = on_fitted * system.weights
        idle = trial - system.solve(system.dummies.cross(on_fitted))
        has_unknown = (np.array(keys) != DETERMINED).any(axis=0)
        unconnected = ~has_unknown & (np.abs(dummies.dot(idle)) > 1e-5)
        keys.append(np.where(unconnected, np.arange(len(self.rows)), DETERMINED))
        _, groups = np.unique(np.array(keys).T, axis=0, return_inverse=True)
        return np.where(has_unknown | unconnected, groups.ravel(), DETERMINED)

    def sides_of(self, signatures: Floats, reach: Reach, groups: Ints | None = None) -> Floats:
        """Where some rows go: 1, -1, 0 if they follow the fit, or NaN if that is not determined."""
        if groups is None:
            groups = np.full(len(signatures), DETERMINED)
        sides = np.full(len(signatures), np.nan)
        plain = np.flatnonzero(groups == DETERMINED)
        sides[plain] = self._in_cone(signatures[plain], lambda at: reach(plain[at]))
        grouped = np.flatnonzero(groups != DETERMINED)
        if len(grouped):
            places, anchors = self._pairs(groups[grouped])
            rows = grouped[places]
            gaps = signatures[rows] - self.signatures[anchors]
            beyond = self._in_cone(gaps, lambda at: reach(rows[at]) - self.reach(anchors[at]))
            # A row goes the way of a separated row of its group if it is at least as far out.
            follows = (beyond == 0) | (beyond == self.sides[anchors])
            sides[rows[follows]] = self.sides[anchors[follows]]
        return sides

    @cached_property
    def _anchors(self) -> Ints:
        """One of each kind of separated row in the undetermined groups, sorted by group."""
        grouped = np.flatnonzero(self.groups != DETERMINED)
        kinds = np.array([self.groups, self.sides, _rounded(self.signatures)]).T[grouped]
        return grouped[np.unique(kinds, axis=0, return_index=True)[1]]

    def _pairs(self, groups: Ints) -> tuple[Ints, Ints]:
        """Each place in `groups` beside each anchor of that group."""
        sorted_groups = self.groups[self._anchors]
        starts = np.searchsorted(sorted_groups, groups)
        counts = np.searchsorted(sorted_groups, groups, side="right") - starts
        places = np.repeat(np.arange(len(groups)), counts)
        within = np.arange(len(places)) - np.repeat(np.cumsum(counts) - counts, counts)
        return places, self._anchors[starts[places] + within]

    @cached_property
    def _edges(self) -> Floats:
        """The distinct unit vectors that span the cone, (m, d)."""
        plain = np.flatnonzero(self.groups == DETERMINED)
        distinct, _ = _distinct(self.sides[plain] * self.signatures[plain])
        plain = plain[distinct]
        # In a group with rows on both sides, each that goes up must outrun each that goes down.
        rising = self._anchors[self.sides[self._anchors] > 0]
        places, others = self._pairs(self.groups[rising])
        falls = self.sides[others] < 0
        up, down = rising[places[falls]], others[falls]
        first, _ = _distinct(self.signatures[up] - self.signatures[down])
        of_plain = self.sides[plain, None] * self.reach(plain)
        edges = np.vstack([of_plain, self.reach(up[first]) - self.reach(down[first])])
        edges = _unit_vectors(edges[np.abs(edges).max(axis=1, initial=0) > NO_REACH])
        rounded = np.round(edges, 7) + 0.0  # the sum turns -0 into 0
        _, distinct = np.unique(rounded, axis=0, return_index=True)
        return edges[distinct]

    def _in_cone(self, signatures: Floats, reach: Reach) -> Floats:
        """1 where v is in the cone, -1 where -v is, 0 where v is zero, and NaN elsewhere."""
        sides = np.zeros(len(signatures))
        moving = np.flatnonzero(np.abs(signatures) > NO_REACH)
        if len(moving):
            first, kinds = _distinct(signatures[moving])
            vectors = _unit_vectors(reach(moving[first]))
            sides[moving] = _cone_sides(self._edges, vectors)[kinds]
        return sides


def _rounded(signatures: Floats) -> Floats:
    return np.round(signatures / (NO_REACH / 100))


def _distinct(signatures: Floats) -> tuple[Ints, Ints]:
    """The first place of each distinct value, and each place's kind."""
    _, first, kinds = np.unique(_rounded(signatures), return_index=True, return_inverse=True)
    return first, kinds


def _unit_vectors(vectors: Floats) -> Floats:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _cone_sides(edges: Floats, vectors: Floats) -> Floats:
    """1 or -1 for each vector that is such a multiple of a sum of edges, and NaN for the rest."""
    sides = np.full(len(vectors), np.nan)
    if not len(edges):
        return sides
    weights, _, rank, _ = np.linalg.lstsq(edges.T, vectors.T, rcond=NO_REACH)
    spanned = np.abs(edges.T @ weights - vectors.T).max(axis=0) < 10 * NO_REACH
    for side in (1, -1):
        sides[spanned & (side * weights > -10 * NO_REACH).all(axis=0)] = side
    if rank == len(edges):  # the weights are then the only ones
        return sides
    from scipy.optimize import nnls

    for at in np.flatnonzero(spanned & np.isnan(sides)):
        for side in (1, -1):
            if nnls(edges.T, side * vectors[at])[1] < 10 * NO_REACH:
                sides[at] = side
                break
    return sides
