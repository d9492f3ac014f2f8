"""A design's rows by panel unit, in whatever order the file has them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from regbook.arrays import Floats, Ints
from regbook.design.absorbed.dummies import Effect
from regbook.design.design import Design
from regbook.design.matrix import Matrix
from regbook.errors import refusal
from regbook.model.likelihood import FEWEST_THINNED_ROWS, THINNING

FEWEST_THINNED_UNITS = 100


@dataclass(frozen=True, eq=False)
class Units:
    """All but `order` have one entry for each unit."""

    order: Ints  # the rows, unit after unit
    starts: Ints  # in `order`
    lengths: Ints
    events: Ints
    weights: Floats

    @classmethod
    def of(cls, design: Design) -> "Units":
        effect = unit_effect(design)
        order, lengths = np.argsort(effect.levels, kind="stable"), np.bincount(effect.levels)
        starts = np.cumsum(lengths) - lengths
        weights = np.ones(effect.size) if design.weights is None else design.weights[order[starts]]
        return cls(order, starts, lengths, effect.sums(design.response.y).astype(np.intp), weights)

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, chosen: Ints) -> "Units":
        return Units(
            self.order,
            self.starts[chosen],
            self.lengths[chosen],
            self.events[chosen],
            self.weights[chosen],
        )

    @cached_property
    def rows(self) -> Ints:
        """(units, longest). A shorter unit repeats its last row."""
        periods = np.minimum(np.arange(self.lengths.max()), self.lengths[:, None] - 1)
        return self.order[self.starts[:, None] + periods]


@dataclass(frozen=True, eq=False)
class UnitLikelihood:
    """What the solver asks of any sum over units. The units may cover only some of the rows of `matrix` and `y`."""

    matrix: Matrix
    y: Floats
    units: Units

    @property
    def rows(self) -> int:
        return int(self.units.lengths.sum())

    @property
    def total_weight(self) -> float:
        return float(self.units.weights @ self.units.lengths)

    def unevenness(self, step: Floats) -> float:
        """The largest move of a row's index under this step, over the root mean square move."""
        moves = self.matrix.dot(step[: self.matrix.width])
        return float(np.nan_to_num(np.abs(moves).max() / np.sqrt(moves @ moves / len(moves))))

    def few_units(self) -> Ints | None:
        """A random share of the units, if that is still enough to start from."""
        size, rows = len(self.units) // THINNING, self.rows // THINNING
        if size < FEWEST_THINNED_UNITS or rows < max(FEWEST_THINNED_ROWS, 40 * self.matrix.width):
            return None
        return np.sort(np.random.default_rng(0).choice(len(self.units), size, replace=False))


def batches(kinds: Ints, room: Ints) -> Iterator[Ints]:
    """Places of units of one kind, in their order, and no more of them than the least `room` in that kind."""
    order = np.argsort(kinds, kind="stable")
    for alike in np.split(order, np.flatnonzero(np.diff(kinds[order])) + 1):
        yield from np.array_split(alike, -(-len(alike) // max(1, room[alike].min())))


def columns_at(matrix: Matrix, rows: Ints) -> Floats:
    """Z' at an array of rows, (p, *rows.shape)."""
    block = matrix[rows.ravel()]
    dense = (
        block.dense if block.sparse is None else np.vstack([block.dense, block.sparse.toarray().T])
    )
    return dense.reshape(-1, *rows.shape)


def unit_effect(design: Design) -> Effect:
    assert design.panel
    return Effect((design.panel,), *design.sample.groups(design.panel), 0)


def as_whole_units(design: Design, estimator: str) -> Design:
    """A unit has one likelihood and one score, so neither weights nor clusters may cut through it."""
    model, effect = design.model, unit_effect(design)
    start = f"In model '{model.entry}', {estimator} takes each {design.panel} as a whole, but"
    otherwise = f"or leave {estimator} out of `estimators`."
    if model.weights and design.weights is not None and not effect.nested_in(design.weights):
        cause = f"{start} the weight '{model.weights.variable}' varies within some."
        raise refusal(
            cause,
            f"Use a weight that is the same in all of a unit's rows, {otherwise}",
            model.place("weights"),
        )
    for name, variables in zip(model.se.cluster, model.se.groupings, strict=True):
        if not effect.nested_in(design.sample.groups(*variables)[0]):
            cause = f"{start} some lie in more than one cluster of '{name}'."
            raise refusal(
                cause,
                f"Cluster on the unit or on groups of whole units, {otherwise}",
                model.place("se"),
            )
    return replace(design, whole_units=True)
