"""Which rows some direction predicts perfectly, and where such directions send other rows."""

import numpy as np
from scipy.optimize import linprog, nnls

from differential.brute.algebra import null_space

NEGLIGIBLE = 1e-7


def separated_rows(matrix, sides):
    """Maximize the count of rows that a direction moves to their side, while it moves none away."""
    is_separated = np.zeros(len(matrix), bool)
    free = null_space(matrix[sides == 0])
    moves = (sides[:, None] * matrix @ free)[sides != 0]
    if not moves.size:
        return is_separated

    moves = np.where(np.abs(moves) < 1e-12, 0, moves)
    moves, copy_of = np.unique(moves, axis=0, return_inverse=True)
    rows, directions = moves.shape
    found = linprog(
        c=[0] * directions + [-1] * rows,
        A_ub=np.hstack([-moves, np.eye(rows)]),
        b_ub=np.zeros(rows),
        bounds=[(None, None)] * directions + [(0, 1)] * rows,
    )
    assert found.success, found.message
    is_separated[sides != 0] = (found.x[directions:] > 0.5)[copy_of]
    return is_separated


class Directions:
    """The cone of directions that leave the fitted rows alone, and move no other row wrongly."""

    def __init__(self, matrix, sides, is_separated):
        self.free = null_space(matrix[~is_separated])
        pulls = (sides[:, None] * matrix @ self.free)[is_separated]
        self.pulls = np.unique(pulls.round(11), axis=0)

    def sides(self, rows):
        """For each row: 0 if no direction moves it, +1 or -1 if all agree, and otherwise NaN."""
        if not self.free.size:
            return np.zeros(len(rows))
        moves, copy_of = np.unique((rows @ self.free).round(11), axis=0, return_inverse=True)
        return np.array([self._side(move) for move in moves])[copy_of]

    def _side(self, move):
        """By Farkas's lemma, all agree on a row that is a positive sum of the separated ones."""
        if np.linalg.norm(move) < NEGLIGIBLE:
            return 0
        for side in 1, -1:
            if len(self.pulls) and nnls(self.pulls.T, side * move)[1] < NEGLIGIBLE:
                return side
        return np.nan
