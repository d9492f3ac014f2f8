"""Regressors beside fixed effects.

The matrix is [Z, D] with Z = X T - D A: each column is taken net of the effects. That moves only the effects' own
parameters, keeps b = T theta, and lets rank be judged on the variation that is left.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regbook.arrays import Floats, Rows
from regbook.design.absorbed.dummies import Dummies
from regbook.design.absorbed.system import LevelSystem
from regbook.design.blocks import total
from regbook.design.matrix import Matrix
from regbook.design.rank import COLLINEAR


@dataclass(frozen=True, eq=False, kw_only=True)
class AbsorbingMatrix(Matrix):
    """`dot` and `cross` span [Z, D]. Products of the matrix with itself are those of Z alone."""

    dummies: Dummies

    def __getitem__(self, rows: Rows) -> "AbsorbingMatrix":
        return AbsorbingMatrix(self.slopes[rows].dense, dummies=self.dummies[rows])

    @cached_property
    def slopes(self) -> Matrix:
        return Matrix(self.dense)

    @property
    def width(self) -> int:
        return len(self.dense) + self.dummies.width

    @property
    def block_rows(self) -> int:
        """A block must be long enough to outweigh adding up its sums by level."""
        return max(self.slopes.block_rows, 3 * self.dummies.width)

    def dot(self, parameters: Floats) -> Floats:
        split = len(self.dense)
        return self.slopes.dot(parameters[:split]) + self.dummies.dot(parameters[split:])

    def cross(self, vector: Floats) -> Floats:
        return np.concatenate([self.slopes.cross(vector), self.dummies.cross(vector)])

    def level_sums(self, weights: Floats | None) -> Floats:
        """Z'WD, (columns of Z, levels)."""
        sums = np.empty((len(self.dense), self.dummies.width))
        for row, column in zip(sums, self.dense, strict=True):
            row[:] = self.dummies.cross(column if weights is None else column * weights)
        return sums

    def subtract(self, projection: Floats) -> Floats:
        """Turn Z into Z - D P in place, for P of shape (levels, columns), and give its new cross-products."""
        by_column = np.ascontiguousarray(projection.T)

        def in_block(rows: slice) -> list[Floats]:
            block = self[rows]
            for column, values in zip(block.dense, by_column, strict=True):
                column -= block.dummies.dot(values)
            return [block.gram()]

        return total(in_block, self.blocks)[0]


def sweep(columns: Floats, system: LevelSystem) -> tuple[Floats, Floats]:
    """Replace columns, (k, n), by their residuals on the effects. Gives their P, (levels, k), and cross-products."""
    matrix, weights = AbsorbingMatrix(columns, dummies=system.dummies), system.weights
    (sums,) = total(
        lambda rows: [matrix[rows].level_sums(None if weights is None else weights[rows])],
        matrix.blocks,
    )
    projection = system.solve(np.ascontiguousarray(sums.T))
    return projection, matrix.subtract(projection)


def net_of_effects(matrix: Matrix, effects: LevelSystem, totals: Floats) -> tuple[Floats, Floats]:
    """Sweep the effects out of a matrix whose first column is the intercept.

    Gives P, (levels, columns), and the new cross-products. A column that keeps no more than
    rounding of its sum of squares, `totals`, becomes zero.
    """
    projection = np.zeros((effects.dummies.width, matrix.width))
    projection[effects.largest, 0] = 1
    gram = np.zeros((matrix.width, matrix.width))
    if matrix.width > 1:
        projection[:, 1:], gram[1:, 1:] = sweep(matrix.dense[1:], effects)
    gone = (totals == 0) | (gram.diagonal() <= COLLINEAR * totals)
    matrix.dense[gone] = gram[gone] = gram[:, gone] = 0
    return projection, gram
