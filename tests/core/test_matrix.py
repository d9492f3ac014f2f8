"""The matrix of regressors."""

import numpy as np

from regbook.design.matrix import Matrix


def test_group_sums_keep_their_shape_without_columns():
    """A model may have fixed effects alone."""
    sums = Matrix(np.empty((0, 4))).group_sums(np.ones(4), np.array([0, 1, 2, 1]), 3)
    assert sums.shape == (0, 3)
