"""How far a stored value may lie from the number that it was rounded from."""

from dataclasses import dataclass

import numpy as np

from regbook.arrays import Floats

ARITHMETIC = 1e-6  # the relative error of a few operations in float32
COARSEST = 0.01  # in standard deviations; coarser rounding would let unrelated columns match

DECIMALS = np.arange(-6, 10)
DIGITS = np.arange(1, 8)


@dataclass(frozen=True)
class Precision:
    """Half a unit in the last place that a column's values are printed to."""

    spread: float  # the column's standard deviation
    typical: float  # the usual size of its values that are not zero
    half_decimal: float = 0.0  # for a fixed number of decimals
    digits: int | None = None  # for a fixed number of significant digits

    @classmethod
    def of(cls, values: Floats, spread: float) -> "Precision":
        """The coarsest printing that gives these values, unless it is too coarse to count."""
        values = values[values != 0]
        if not len(values):
            return cls(spread, 0.0)
        typical = float(np.sort(np.abs(values))[len(values) // 2])

        half_decimal = 0.0
        units = 10.0**-DECIMALS
        fits = _are_multiples(values, units[:, None])
        if fits.any() and units[fits][0] / 2 < COARSEST * spread:
            half_decimal = float(units[fits][0] / 2)

        digits = None
        units = _first_place(values) * 10.0 ** (1 - DIGITS[:, None])
        fits = _are_multiples(values, units)
        if fits.any() and units[fits][0].mean() / 2 < COARSEST * spread:
            digits = int(DIGITS[fits][0])
        return cls(spread, typical, half_decimal, digits)

    def of_values(self, values: Floats) -> Floats:
        """The most that storing can have moved each of these values."""
        printing = np.full(values.shape, self.half_decimal)
        if self.digits is not None:
            last_place = _first_place(values) * 10.0 ** (1 - self.digits)
            printing = np.maximum(printing, last_place / 2)
        arithmetic = ARITHMETIC * (np.abs(values) + self.typical)
        return printing + np.minimum(arithmetic, COARSEST * self.spread)


def _first_place(values: Floats) -> Floats:
    """The unit of each value's first digit: 100 for 345.6, and 0 for 0."""
    with np.errstate(divide="ignore"):
        return 10.0 ** np.floor(np.log10(np.abs(values)))


def _are_multiples(values: Floats, units: Floats) -> Floats:
    """For each row of `units`, whether all values are whole multiples, as read or as float32."""
    rounded = np.round(values / units) * units
    as_read = np.abs(rounded - values) <= 1e-14 * np.abs(values)
    with np.errstate(over="ignore"):
        as_single = rounded.astype(np.float32) == values
    return (as_read | as_single).all(axis=1)
