"""A term's columns at any values of its variables, without writing the columns out."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, reduce

import numpy as np

from regbook.arrays import Floats, Ints, Numbers
from regbook.errors import Place
from regbook.expressions.evaluate import evaluate
from regbook.expressions.tree import Node, names


@dataclass(frozen=True)
class Values:
    """Variables on some rows. Each is an array, one value for all rows, or spread over its levels."""

    numbers: Mapping[str, Numbers]
    places: Mapping[str, Ints | int]  # of factors, among their levels
    shares: Mapping[str, tuple[Floats, Floats]] = field(
        default_factory=dict
    )  # codes, and the share of each

    def evaluate(self, node: Node) -> Numbers:
        spread = [name for name in names(node) if name in self.shares] if self.shares else []
        return self._expected(node, self.numbers, spread)

    def _expected(self, node: Node, numbers: Mapping[str, Numbers], spread: list[str]) -> Numbers:
        if not spread:
            return evaluate(node, numbers)
        name, *rest = spread
        levels = zip(*self.shares[name], strict=True)
        return sum(
            share * self._expected(node, {**numbers, name: code}, rest) for code, share in levels
        )


@dataclass(frozen=True)
class Columns:
    """Row i is multiplier_i times a pattern: a one in column `slots[i]`, or the `shares` that all rows have."""

    width: int
    multiplier: Numbers
    slots: Ints | None = None  # `width` stands for no column: a base level
    shares: Floats | None = None

    def dot(self, coefficients: Floats) -> Numbers:
        """X b: one number when all rows agree."""
        if self.slots is None:
            return self.multiplier * float(self.shares @ coefficients)  # type: ignore[operator]
        return self._times(np.append(coefficients, 0.0).take(self.slots))

    def cross(self, vector: Floats) -> Floats:
        """X' v."""
        if self.slots is not None:
            return np.bincount(self.slots, self._times(vector), self.width + 1)[:-1]  # type: ignore[return-value]
        weight = (
            vector @ self.multiplier if np.ndim(self.multiplier) else self.multiplier * vector.sum()
        )
        return weight * self.shares  # type: ignore[operator]

    def _times(self, vector: Floats) -> Floats:
        return (
            vector
            if np.ndim(self.multiplier) == 0 and self.multiplier == 1
            else vector * self.multiplier
        )


@dataclass(frozen=True, eq=False)
class CodedTerm:
    """A numeric product, times the indicators of some cells of its factors."""

    stored: Node  # in the data's own columns: what is fitted
    formula: Node  # with linked columns rebuilt from their sources: what effects move
    factors: Mapping[str, int]  # name: number of levels
    slots: Ints  # each cell's column, in row-major order of the factors
    span: slice  # its columns among the equation's
    place: Place | None = None

    @property
    def width(self) -> int:
        return self.span.stop - self.span.start

    @cached_property
    def variables(self) -> frozenset[str]:
        return frozenset((*names(self.formula), *self.factors))

    def columns(self, values: Values, node: Node | None = None) -> Columns:
        """`node` replaces the formula: with its derivative, these are the columns' derivatives."""
        multiplier = values.evaluate(node or self.formula)
        if not self.factors:
            return Columns(1, multiplier, shares=_ONE)
        if any(name in values.shares for name in self.factors):
            cells = reduce(
                lambda a, b: np.outer(a, b).ravel(),
                (self._shares(name, values) for name in self.factors),
            )
            return Columns(
                self.width, multiplier, shares=np.bincount(self.slots, cells, self.width + 1)[:-1]
            )  # type: ignore[arg-type]
        first, *rest = self.factors
        cell = reduce(
            lambda cell, name: cell * self.factors[name] + values.places[name],
            rest,
            values.places[first],
        )
        if np.ndim(cell):
            return Columns(self.width, multiplier, slots=self.slots.take(cell))
        return Columns(
            self.width, multiplier, shares=np.eye(1, self.width, int(self.slots[cell]))[0]
        )

    def _shares(self, name: str, values: Values) -> Floats:
        if name in values.shares:
            return values.shares[name][1]
        return np.eye(1, self.factors[name], int(values.places[name]))[0]


_ONE = np.ones(1)
