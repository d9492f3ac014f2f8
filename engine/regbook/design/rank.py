"""Dropping collinear columns, and conditioning those that are nearly so."""

from dataclasses import dataclass

import numpy as np

from regbook.arrays import Bools, Floats, Ints
from regbook.design.blocks import total
from regbook.design.matrix import Matrix

# Shares of a column's centred variation that earlier columns leave unexplained.
COLLINEAR = 1e-12  # above the noise of an exact relation stored as float32
COLLINEAR_SPARSE = 1e-10  # judged from cross-products alone, which hold half the digits
ILL_CONDITIONED = 1e-4


@dataclass(frozen=True, eq=False)
class Basis:
    """Z = X T has full rank, and X N = 0."""

    matrix: Matrix
    gram: Floats  # Z'Z
    transform: Floats  # T, (columns of X, p)
    null: Floats  # N, (columns of X, dropped); each has a one at its dropped column
    kept: Bools  # by column of X


def full_rank(
    matrix: Matrix, gram: Floats, transform: Floats, position: Ints, totals: Floats
) -> Basis:
    """Judge X's columns in order, so that of collinear ones the last is dropped. Column j of X is at position[j] of Z.

    `totals` are the sums of squares of Z before any fixed effects were swept out.
    Overwrites its arguments, so that a large matrix is never held twice.
    """
    if _well_conditioned(gram):
        return Basis(matrix, gram, transform, transform[:, :0], np.ones(len(position), bool))
    kept = np.ones(len(position), bool)
    orthonormal = np.zeros_like(gram)  # row r combines Z's columns into the r-th orthonormal one
    rank = 0
    null = []
    for column, at in enumerate(position):
        variation = gram[at, at]
        residual, left = _residual(at, gram, orthonormal[:rank])
        is_dense = at < len(matrix.dense)
        if is_dense and variation > 0 and left < ILL_CONDITIONED * variation:
            _replace_column(matrix, gram, at, residual)
            transform[:, at] = transform @ residual
            residual, left = _residual(at, gram, orthonormal[:rank])
        if left <= (COLLINEAR if is_dense else COLLINEAR_SPARSE) * totals[at]:
            kept[column] = False
            null.append(transform @ residual)
        else:
            orthonormal[rank] = residual / np.sqrt(left)
            rank += 1
    keep = np.sort(position[kept])
    directions = np.array(null).reshape(len(null), len(position)).T
    return Basis(
        _keep_columns(matrix, keep), gram[np.ix_(keep, keep)], transform[:, keep], directions, kept
    )


def free_directions(gram: Floats, of_others: Floats) -> Floats:
    """Directions, orthonormal on all rows, that are zero on the other rows."""
    scale = np.sqrt(
        np.where(gram.diagonal() > 0, gram.diagonal(), 1)
    )  # a replicate may have an empty column
    sizes, axes = np.linalg.eigh(gram / np.outer(scale, scale))
    solid = sizes > 1e-13
    whiten = axes[:, solid] / np.sqrt(sizes[solid]) / scale[:, None]
    shares, directions = np.linalg.eigh(whiten.T @ of_others @ whiten)
    return whiten @ directions[:, shares < 1e-11]


def _well_conditioned(gram: Floats) -> bool:
    try:
        return bool(
            (np.linalg.cholesky(gram).diagonal() ** 2 >= ILL_CONDITIONED * gram.diagonal()).all()
        )
    except np.linalg.LinAlgError:
        return False


def _residual(at: int, gram: Floats, orthonormal: Floats) -> tuple[Floats, float]:
    """The combination of Z's columns that is column `at` less its projection, and its sum of squares."""
    projection = orthonormal @ gram[at]
    residual = -projection @ orthonormal
    residual[at] += 1
    return residual, float(gram[at, at] - projection @ projection)


def _replace_column(matrix: Matrix, gram: Floats, at: int, combination: Floats) -> None:
    """Going back to the rows recovers the digits that cross-products lose."""

    def replace(rows: slice) -> list[Floats]:
        block = matrix[rows]
        block.dense[at] = block.dot(combination)
        return [block.cross(block.dense[at])]

    gram[at] = gram[:, at] = total(replace, matrix.blocks)[0]


def _keep_columns(matrix: Matrix, keep: Ints) -> Matrix:
    split = len(matrix.dense)
    dense = keep[keep < split]
    for new, old in enumerate(dense):
        if new != old:
            matrix.dense[new] = matrix.dense[old]
    sparse = keep[keep >= split] - split
    return Matrix(
        matrix.dense[: len(dense)],
        matrix.sparse[:, sparse] if matrix.sparse is not None and len(sparse) else None,
    )
