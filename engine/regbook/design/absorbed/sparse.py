"""Solving a large Schur complement of fixed effects.

Where many rows connect the levels, conjugate gradients converge fast and a factorization fills in.
Where few do, as when workers move only between nearby firms, it is the other way round. So the
iteration gets as much work as the factorization would take at most, and then gives way to it. That
choice depends on the data alone, never on a clock.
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

Product = Callable[[Floats], Floats]  # v -> S v


class SparseSchur:
    """The matrix S = (1 + ridge) I + among - between' diag(inverse) between, and its solver.

    `between` is the cross table of the largest effect with the others, (its levels, theirs).
    `inverse` is one over the weight of each of its levels, and `among` is the cross table of the
    others, without its diagonal.
    """

    def __init__(self, between: csr_array, inverse: Floats, among: csr_array, ridge: float) -> None:
        self.between = csr_array(between)
        self.inverse = inverse[:, None]
        identity = eye_array(among.shape[0])
        self.among = csr_array(among + (1 + ridge) * identity)
        self.ridge = ridge
        self.fill = _fill(self.between)
        self._first_method: int | None = None  # the one that solved the first right side

    def solve(self, right: Floats, allowed: Floats) -> Floats:
        """S^-1 r for r of shape (levels, q), with each column's squared residual within `allowed`.

        What failed on the first right side is not tried again. That one belongs to the fit, so a
        later solution does not depend on which others were asked for.
        """
        methods = (self._iterate_unformed, self._iterate_formed, self._solve_by_factors)
        method = self._first_method or 0
        solution = methods[method](right, allowed)
        while solution is None:
            method += 1
            solution = methods[method](right, allowed)
        if self._first_method is None:
            self._first_method = method
        return solution

    def _iterate_unformed(self, right: Floats, allowed: Floats) -> Floats | None:
        """Iterates on the parts of S, where forming S would be costly."""
        if self.fill <= LITTLE_FILL:
            return None
        steps = int(STEPS_PER_FILL * self.fill)
        return self._conjugate_gradients(self._times_unformed, steps, right, allowed)

    def _iterate_formed(self, right: Floats, allowed: Floats) -> Floats | None:
        """Iterates on S itself, where factoring it would be costly."""
        steps = self._steps_worth_a_factorization
        if steps < FEWEST_STEPS:
            return None
        return self._conjugate_gradients(self._matrix.dot, steps, right, allowed)

    def _solve_by_factors(self, right: Floats, _: Floats) -> Floats | None:
        """The last resort, which always gives a solution."""
        return self._factors.solve(right)

    @cached_property
    def _matrix(self) -> csr_array:
        return csr_array(self.among - self.between.T @ (self.between * self.inverse))

    @cached_property
    def _factors(self) -> "SuperLU[np.float64]":
        # S is symmetric and positive definite, so it needs no pivoting.
        return splu(
            self._matrix.tocsc(),
            "MMD_AT_PLUS_A",
            diag_pivot_thresh=0,
            options={"SymmetricMode": True},
        )

    @cached_property
    def _steps_worth_a_factorization(self) -> int:
        """The envelope of a banded ordering bounds the work of a factorization."""
        usual = _without_hubs(self._matrix)
        matrix = self._matrix[usual][:, usual]
        places = np.argsort(reverse_cuthill_mckee(matrix, symmetric_mode=True))
        first_neighbours = np.minimum.reduceat(places[matrix.indices], matrix.indptr[:-1])
        widths = (places - first_neighbours).astype(float)

        # Hubs go last, beside the band, where each widens every row by one.
        hubs = self._matrix.shape[0] - len(usual)
        widths += hubs

        cost_of_factoring = widths @ widths
        cost_of_a_step = COST_OF_A_CELL * self._matrix.nnz
        return int(cost_of_factoring / cost_of_a_step)

    @cached_property
    def _diagonal(self) -> Floats:
        """The diagonal of S, (levels, 1), without forming S."""
        eliminated = self.between.power(2).T @ self.inverse
        diagonal = self.among.diagonal()[:, None] - eliminated
        return np.maximum(diagonal, self.ridge)

    def _times_unformed(self, values: Floats) -> Floats:
        """S v, without forming S."""
        level_means = self.inverse * (self.between @ values)
        return self.among @ values - self.between.T @ level_means

    def _conjugate_gradients(
        self, times: Product, steps: int, right: Floats, allowed: Floats
    ) -> Floats | None:
        """Solves all columns at once, with a diagonal preconditioner. None if the steps run out."""
        solution = np.zeros(right.shape)
        residual = right.copy()
        direction = np.zeros(right.shape)
        previous_norm = np.ones(right.shape[1])
        for _ in range(steps):
            active = _inner(residual, residual) > allowed
            if not active.any():
                return solution

            # A column that has converged takes steps of length 0, and divides by 1 meanwhile.
            preconditioned = residual / self._diagonal
            norm = np.where(active, _inner(residual, preconditioned), 1.0)
            direction *= active * norm / previous_norm
            direction += preconditioned

            image = times(direction)
            curvature = np.where(active, _inner(direction, image), 1.0)
            length = active * norm / curvature
            solution += length * direction
            residual -= length * image
            previous_norm = norm
        return None


def _fill(between: csr_array) -> float:
    """The products that forming S takes, per cell of the cross table.

    A level of the largest effect with c cells takes c^2 of them.
    """
    usual = between[:, _without_hubs(between)]
    cells = np.diff(usual.indptr).astype(float)
    return cells @ cells / max(cells.sum(), 1)


def _without_hubs(matrix: csr_array) -> Ints:
    """The columns that have no more than `HUB` times the mean number of entries."""
    neighbours = np.bincount(matrix.indices, minlength=matrix.shape[1])
    return np.flatnonzero(neighbours <= HUB * neighbours.mean())


def _inner(left: Floats, right: Floats) -> Floats:
    """The inner product of each column with its counterpart, (q,)."""
    return np.einsum("lq,lq->q", left, right)
