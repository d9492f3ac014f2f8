"""The normal equations of fixed effects, D'WD a = r.

With the largest effect first, D'WD = [[H, C], [C', E]] and H is diagonal. Eliminating it leaves the Schur complement
E - C' H^-1 C in the other effects' levels, which are usually few.
"""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from regbook.arrays import Floats
from regbook.design.absorbed.dummies import MOST_DENSE_LEVELS, Dummies, Table

if TYPE_CHECKING:
    from regbook.design.absorbed.sparse import SparseSchur

# Redundant levels are known in advance only between two effects. With more, a ridge keeps rounding errors along
# the unknown ones small, and refinement takes its bias out again.
RIDGE_OF_TWO, RIDGE_OF_MORE = 1e-14, 1e-10
MOST_REFINEMENTS = 4
TOLERANCE = 1e-11  # of the residual, relative to the right side
MOST_LEVELS_FOR_LEVERAGE = 2_000


class LevelSystem:
    """`diagonal` is that of D'WD, if it is known already or was raised to shorten a step."""

    def __init__(
        self, dummies: Dummies, weights: Floats | None, diagonal: Floats | None = None
    ) -> None:
        self.dummies, self.weights = dummies, weights
        self.diagonal = dummies.cross(weights) if diagonal is None else diagonal
        self.inverse = np.divide(
            1, self.diagonal, out=np.zeros(dummies.width), where=self.diagonal > 1e-280
        )
        self.largest, others = dummies.spans[0], range(1, len(dummies.effects))
        free = self.inverse > 0
        free[self.largest] = False
        for b in others:
            free[dummies.spans[b]][dummies.components(0, b)] = False
        self.free = np.flatnonzero(free)  # the other effects' levels, less those that stay at zero
        self.scale = np.sqrt(self.inverse[self.free])[:, None]  # gives E a unit diagonal
        self.ridge = RIDGE_OF_TWO if len(others) == 1 else RIDGE_OF_MORE
        if len(self.free):
            self.between, self.among = self._tables()

    def _tables(self) -> tuple[Table, Table]:
        """C, and E without its diagonal, at the free levels and scaled."""
        dummies, count = self.dummies, len(self.dummies.effects)
        if dummies.dense:
            join, blank = np.block, np.zeros
        else:
            from scipy.sparse import block_array, csr_array

            join, blank = lambda blocks: csr_array(block_array(blocks)), csr_array  # type: ignore[assignment]

        def block(a: int, b: int) -> Table:
            size = dummies.effects[a].size, dummies.effects[b].size
            return dummies.table(a, b, self.weights) if a < b else blank(size)

        free = self.free - self.largest.stop
        between = join([[block(0, b) for b in range(1, count)]])[:, free] * self.scale.T
        upper = join([[block(a, b) for b in range(1, count)] for a in range(1, count)])[free][
            :, free
        ]
        return between, (upper + upper.T) * self.scale * self.scale.T

    def solve(self, right: Floats) -> Floats:
        """A solution a for r = D'v, (levels,) or (levels, q). D a is the same for all solutions."""
        columns = right.reshape(len(right), -1)
        solution = np.zeros(columns.shape)
        inverse = self.inverse[self.largest, None]
        solution[self.largest] = columns[self.largest] * inverse
        if len(self.free):
            allowed = TOLERANCE**2 * (self.inverse @ (columns * columns))
            rest = self._refined(
                columns[self.free] * self.scale - self.between.T @ solution[self.largest], allowed
            )
            solution[self.largest] -= inverse * (self.between @ rest)
            solution[self.free] = rest * self.scale
        return solution.reshape(right.shape)

    def _refined(self, right: Floats, allowed: Floats) -> Floats:
        """`allowed` bounds each column's squared residual. The residual that the ridge leaves is ridge x solution."""
        solution = np.zeros_like(right)
        for _ in range(MOST_REFINEMENTS):
            few = len(self.free) <= MOST_DENSE_LEVELS
            change = (
                self._root @ (self._root.T @ right) if few else self._sparse.solve(right, allowed)
            )
            solution += change
            right = self.ridge * change
            if ((right * right).sum(axis=0) <= allowed).all():
                break
        return solution

    @cached_property
    def _root(self) -> Floats:
        """L, with L L' the inverse of the Schur complement. The product itself would spread its rounding errors."""
        schur = self.among - self.between.T @ (self.between * self.inverse[self.largest, None])
        sizes, axes = np.linalg.eigh(
            np.eye(len(self.free)) + (schur if self.dummies.dense else schur.toarray())
        )
        return axes / np.sqrt(np.abs(sizes) + self.ridge)

    @cached_property
    def _sparse(self) -> "SparseSchur":
        from regbook.design.absorbed.sparse import SparseSchur

        return SparseSchur(self.between, self.inverse[self.largest], self.among, self.ridge)

    def quadratic(self, values: Floats) -> float:
        """a' D'WD a, for an a that is zero at the levels that stay so."""
        first = values[self.largest]
        square = float(self.diagonal @ (values * values))
        if not len(self.free):
            return square
        rest = values[self.free] / self.scale[:, 0]
        return square + float(2 * first @ (self.between @ rest) + rest @ (self.among @ rest))

    def leverage(self) -> Floats:
        """d_i' (D'WD)^- d_i for each row, (n,). It takes a pass over the rows for each free level."""
        leverage = self.inverse.take(self.dummies.effects[0].levels)
        for axis in self._root.T if len(self.free) else ():
            direction = np.zeros(self.dummies.width)
            direction[self.largest] = -self.inverse[self.largest] * (self.between @ axis)
            direction[self.free] = axis * self.scale[:, 0]
            leverage += self.dummies.dot(direction) ** 2
        return leverage
