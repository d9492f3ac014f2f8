"""Distinct values in sorted order, by counting where they are small whole numbers."""

import numpy as np

from regbook.arrays import Floats, Ints

COUNTED_RANGE = 1 << 16  # or four times the rows, if that is more


def factorize(values: Floats) -> tuple[Floats, Ints]:
    """The sorted distinct values, none NaN, and each row's place among them (intp)."""
    if not values.size:
        return values, np.empty(0, np.intp)
    low, high = float(values.min()), float(values.max())
    if high - low < max(COUNTED_RANGE, 4 * values.size) and abs(low) < 2.0**52:
        whole = values.astype(np.intp)
        if (whole == values).all():
            whole -= int(low)
            present, places = renumber(whole, int(high - low) + 1)
            return present.astype(np.float64) + low, places
    distinct, places = np.unique(values, return_inverse=True)
    return distinct + 0.0, places  # -0.0 + 0.0 is 0.0


def renumber(places: Ints, size: int) -> tuple[Ints, Ints]:
    """Which of 0..size-1 occur, and the places with the gaps closed."""
    occurs = np.zeros(size, bool)
    occurs[places] = True
    present = np.flatnonzero(occurs)
    if present.size == size:
        return present, places
    return present, (np.cumsum(occurs) - 1).take(places)


def recode(values: Floats, new_codes: Floats) -> Floats:
    """Replace each code 0..K-1 by its entry in `new_codes`. Missing stays missing."""
    return np.append(new_codes, np.nan).take(np.nan_to_num(values, nan=-1).astype(np.intp))


def count_missing(values: Floats) -> int:
    """How many values are NaN."""
    return int(np.count_nonzero(np.isnan(values)))
