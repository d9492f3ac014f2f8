"""The regressors in memory: dense columns, and sparse ones for factors with many levels."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from regbook.arrays import Floats, Ints, Rows
from regbook.design.blocks import in_order, row_blocks, total

if TYPE_CHECKING:
    from scipy.sparse import csr_array

BLOCK_CELLS = 400_000  # about 3 MB, which stays in cache through a pass
PIECE_CELLS = 150_000
MOST_NARROW = 30
NARROW_ROWS = 1_024


@dataclass(frozen=True, eq=False)
class Matrix:
    """Z = [dense', sparse], with n rows and p columns."""

    dense: Floats  # (columns, n): each column is contiguous
    sparse: "csr_array | None" = None  # (n, columns)

    def __getitem__(self, rows: Rows) -> "Matrix":
        dense = self.dense[:, rows] if isinstance(rows, slice) else self.dense.take(rows, axis=1)
        return Matrix(dense, None if self.sparse is None else self.sparse[rows])

    @property
    def rows(self) -> int:
        return self.dense.shape[1]

    @property
    def width(self) -> int:
        return len(self.dense) + (0 if self.sparse is None else self.sparse.shape[1])

    @property
    def block_rows(self) -> int:
        """With sparse columns a block must be long enough to outweigh adding up its cross-products."""
        rows = min(max(BLOCK_CELLS // max(len(self.dense), 1), 2_048), 32_768)
        return rows if self.sparse is None else max(rows, 64 * self.sparse.shape[1])

    @property
    def blocks(self) -> list[slice]:
        return row_blocks(self.rows, self.block_rows)

    def dot(self, parameters: Floats) -> Floats:
        """Z b, (n,); or for b of shape (p, q), (n, q)."""
        split = len(self.dense)
        product = self.dense.T @ parameters[:split]
        return product if self.sparse is None else product + self.sparse @ parameters[split:]

    def cross(self, vector: Floats) -> Floats:
        """Z' v, (p,); or for v of shape (n, q), (p, q)."""
        narrow = (
            vector.ndim == 2
            and vector.flags.f_contiguous
            and len(self.dense) * vector.shape[1] <= MOST_NARROW**2
        )
        product = _narrow_product(self.dense, vector.T) if narrow else self.dense @ vector
        return product if self.sparse is None else np.concatenate([product, self.sparse.T @ vector])

    def gram(self, weights: Floats | None = None, other: "Matrix | None" = None) -> Floats:
        """Z' W Y, where Y is `other` or else Z."""
        if other is not None and other.width < self.width:
            return other.gram(weights, self).T
        if other is None and self.sparse is None and 1 < len(self.dense) <= MOST_NARROW:
            return _narrow_gram(self.dense, np.ones(self.rows) if weights is None else weights)
        if other is None and self.sparse is None and (weights is None or weights.min() >= 0):
            # A matrix times its own transpose takes half the work.
            root = self.dense if weights is None else self.dense * np.sqrt(weights)
            return root @ root.T
        other = other or self
        dense = self.dense if weights is None else self.dense * weights
        top = dense @ other.dense.T
        if other.sparse is not None:
            top = np.hstack([top, dense @ other.sparse])
        if self.sparse is None:
            return top
        sparse = (
            self.sparse if weights is None else self.sparse.multiply(weights[:, None])
        ).T.tocsr()
        left = top[:, len(self.dense) :].T if other is self else sparse @ other.dense.T
        return np.vstack(
            [
                top,
                left
                if other.sparse is None
                else np.hstack([left, (sparse @ other.sparse).toarray()]),
            ]
        )

    def full_gram(self, weights: Floats | None = None) -> Floats:
        """Z' W Z, block by block."""
        return total(
            lambda rows: [self[rows].gram(None if weights is None else weights[rows])], self.blocks
        )[0]

    def full_cross(self, vector: Floats) -> Floats:
        return total(lambda rows: [self[rows].cross(vector[rows])], self.blocks)[0]

    def quadratic(self, form: Floats) -> Floats:
        """z_i' A z_i for each row, (n,)."""
        product, split = self.dot(form), len(self.dense)
        values = np.einsum("ij,ji->i", product[:, :split], self.dense)
        return (
            values
            if self.sparse is None
            else values + self.sparse.multiply(product[:, split:]).sum(axis=1)
        )

    def group_sums(self, vector: Floats, groups: Ints, count: int) -> Floats:
        """The sum of v_i z_i within each group, (p, count)."""
        blocks = row_blocks(self.rows, max(65_536, 4 * count))

        def column_sums(column: Floats) -> Floats:
            return total(
                lambda rows: [np.bincount(groups[rows], column[rows] * vector[rows], count)], blocks
            )[0]

        if self.rows > self.block_rows:
            sums = np.array(in_order(column_sums, list(self.dense)))
        else:
            sums = np.array([column_sums(column) for column in self.dense])
        if self.sparse is None:
            return sums
        from scipy.sparse import csr_array

        members = csr_array((vector, groups, np.arange(self.rows + 1)), shape=(self.rows, count))
        return np.vstack([sums, (self.sparse.T @ members).toarray()])


def _narrow_gram(dense: Floats, weights: Floats) -> Floats:
    """In pieces whose weighted copy stays in the processor's nearest large cache."""
    pieces = row_blocks(len(weights), PIECE_CELLS // len(dense))
    return np.sum(
        [_narrow_product(dense[:, rows] * weights[rows], dense[:, rows]) for rows in pieces], axis=0
    )


def _narrow_product(left: Floats, right: Floats) -> Floats:
    """left right'. In short runs BLAS multiplies in place, without the copying that dominates for few columns."""
    runs = left.shape[1] // NARROW_ROWS
    whole = runs * NARROW_ROWS
    first, second = (
        each[:, :whole].reshape(len(each), runs, NARROW_ROWS) for each in (left, right)
    )
    return (first.transpose(1, 0, 2) @ second.transpose(1, 2, 0)).sum(axis=0) + left[
        :, whole:
    ] @ right[:, whole:].T
