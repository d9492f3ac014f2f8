"""Ranks and spans, by singular values."""

import numpy as np

ZERO = 1e-8  # relative to the largest entry or singular value


def null_space(matrix):
    """An orthonormal basis, in columns, of the directions that move no row."""
    rows, columns = matrix.shape
    if rows == 0:
        return np.eye(columns)
    _, sizes, directions = np.linalg.svd(matrix, full_matrices=rows < columns)
    return directions[np.sum(sizes > ZERO * max(sizes.max(initial=0), 1)) :].T


def span(columns):
    """An orthonormal basis of these columns."""
    directions, sizes, _ = np.linalg.svd(columns, full_matrices=False)
    return directions[:, sizes > ZERO * max(sizes.max(initial=0), 1)]


def independent_columns(matrix):
    """The places of the columns that earlier ones do not explain."""
    kept = []
    basis = matrix[:, :0]
    for place, column in enumerate(matrix.T):
        rest = column - basis @ (basis.T @ column)
        rest -= basis @ (basis.T @ rest)
        if np.linalg.norm(rest) > ZERO * np.linalg.norm(column):
            kept.append(place)
            basis = np.column_stack([basis, rest / np.linalg.norm(rest)])
    return kept


def dummies(codes):
    return (codes[:, None] == np.unique(codes)).astype(float)
