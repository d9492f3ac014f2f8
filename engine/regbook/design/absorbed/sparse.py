"""Solving a large Schur complement of fixed effects.

Where many rows connect the levels, conjugate gradients converge fast and a factorization fills in. Where few do, as
when workers move only between nearby firms, it is the other way round. So the iteration gets as much work as the
factorization would take at most, and then gives way to it. That choice depends on the data alone, never on a clock.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, eye_array
from scipy.sparse.csgraph import reverse_cuthill_mckee
from scipy.sparse.linalg import SuperLU, splu

from regbook.arrays import Floats, Ints

LITTLE_FILL = 3  # products that forming the complement takes, per cell of the cross table
STEPS_PER_FILL = 6  # tried before forming it, where that takes more
FEWEST_STEPS = 100  # fewer are not worth a try
HUB = 20  # a level with this many times the usual number of neighbours, such as a year among firms
COST_OF_A_CELL = 10  # in one step, in multiplications of a factorization

Product = Callable[[Floats], Floats]


class SparseSchur:
    """S = (1 + ridge) I + among - between' diag(inverse) between."""

    def __init__(self, between: csr_array, inverse: Floats, among: csr_array, ridge: float) -> None:
        self.between, self.inverse = csr_array(between), inverse[:, None]
        self.among = csr_array(among + (1 + ridge) * eye_array(among.shape[0]))
        self.ridge = ridge
        self._failed: int | None = None
        cells = np.diff(self.between[:, _without_hubs(self.between)].indptr).astype(float)
        self.fill = cells @ cells / max(cells.sum(), 1)

    def solve(self, right: Floats, allowed: Floats) -> Floats:
        """S^-1 r, (levels, q), with each column's squared residual within `allowed`.

        What failed on the first right side is not tried again. That one belongs to the fit, so a later solution does
        not depend on which others were asked for.
        """
        attempts, failed = (self._unformed, self._formed, self._factored), self._failed or 0
        while (solution := attempts[failed](right, allowed)) is None:
            failed += 1
        self._failed = failed if self._failed is None else self._failed
        return solution

    def _unformed(self, right: Floats, allowed: Floats) -> Floats | None:
        steps = int(STEPS_PER_FILL * self.fill)
        return (
            self._iterate(self._times_unformed, steps, right, allowed)
            if self.fill > LITTLE_FILL
            else None
        )

    def _formed(self, right: Floats, allowed: Floats) -> Floats | None:
        return (
            self._iterate(self._matrix.dot, self._steps, right, allowed)
            if self._steps >= FEWEST_STEPS
            else None
        )

    def _factored(self, right: Floats, _: Floats) -> Floats | None:
        return self._factors.solve(right)

    @cached_property
    def _matrix(self) -> csr_array:
        return csr_array(self.among - self.between.T @ (self.between * self.inverse))

    @cached_property
    def _factors(self) -> "SuperLU[np.float64]":
        return splu(
            self._matrix.tocsc(),
            "MMD_AT_PLUS_A",
            diag_pivot_thresh=0,
            options={"SymmetricMode": True},
        )

    @cached_property
    def _steps(self) -> int:
        """The envelope of a banded ordering bounds the work of a factorization. Hubs go last, beside the band."""
        usual = _without_hubs(self._matrix)
        matrix = self._matrix[usual][:, usual]
        places = np.argsort(reverse_cuthill_mckee(matrix, symmetric_mode=True))
        widths = (places - np.minimum.reduceat(places[matrix.indices], matrix.indptr[:-1])).astype(
            float
        )
        widths += self._matrix.shape[0] - len(usual)
        return int(widths @ widths / (COST_OF_A_CELL * self._matrix.nnz))

    @cached_property
    def _diagonal(self) -> Floats:
        diagonal = self.among.diagonal()[:, None] - self.between.power(2).T @ self.inverse
        return np.maximum(diagonal, self.ridge)

    def _times_unformed(self, values: Floats) -> Floats:
        return self.among @ values - self.between.T @ (self.inverse * (self.between @ values))

    def _iterate(self, times: Product, steps: int, right: Floats, allowed: Floats) -> Floats | None:
        """Conjugate gradients with a diagonal preconditioner, on all columns at once."""
        solution, residual = np.zeros(right.shape), right.copy()
        direction, previous = np.zeros(right.shape), np.ones(right.shape[1])
        for _ in range(steps):
            active = _inner(residual, residual) > allowed
            if not active.any():
                return solution
            scaled = residual / self._diagonal
            current = np.where(active, _inner(residual, scaled), 1.0)
            direction *= active * current / previous
            direction += scaled
            image = times(direction)
            length = active * current / np.where(active, _inner(direction, image), 1.0)
            solution += length * direction
            residual -= length * image
            previous = current
        return None


def _without_hubs(matrix: csr_array) -> Ints:
    neighbours = np.bincount(matrix.indices, minlength=matrix.shape[1])
    return np.flatnonzero(neighbours <= HUB * neighbours.mean())


def _inner(left: Floats, right: Floats) -> Floats:
    return np.einsum("lq,lq->q", left, right)
