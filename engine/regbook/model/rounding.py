"""The one rule by which a result counts as nothing but rounding error."""

from typing import Any

import numpy as np

from regbook.arrays import Numbers

# Sums of millions of terms keep about this much noise, relative to the terms' own size.
NOISE = 1e-13


def is_rounding(result: Numbers, size: Numbers) -> Any:
    """Whether a result is what cancellation leaves of numbers of this size; by element for arrays.

    Such a result is zero in exact arithmetic, and a test that divided by it would mean nothing.
    """
    return np.abs(result) <= NOISE * np.abs(size)
