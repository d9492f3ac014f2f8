"""How far a stored value may lie from the number that it was rounded from."""

from dataclasses import dataclass

import numpy as np

from regbook.arrays import Bools, Floats, Numbers

ARITHMETIC = 1e-6  # the relative error of a few operations in float32
COARSEST = 0.01  # in standard deviations; coarser rounding would let unrelated columns match

DECIMALS = np.arange(-6, 10)
DIGITS = np.arange(1, 8)


@dataclass(frozen=True)
class Precision:
    """How a column's values are printed: to so many decimals, or so many digits."""

    spread: float  # the column's standard deviation
    typical: float = 0.0  # the usual size of its values that are not zero
    decimals: float = np.inf  # the fewest that print all its values
    digits: float = np.inf  # likewise, significant digits
    half_decimal: float = 0.0  # half a unit of the last decimal, if that is fine enough to count
    half_digit: float = 0.0  # likewise of the last digit, in units of the first

    @classmethod
    def of(cls, values: Floats, spread: float) -> "Precision":
        """The precision that some values of a column show."""
        values = values[values != 0]
        if not len(values):
            return cls(spread)
        typical = float(np.sort(np.abs(values))[len(values) // 2])

        fits = _are_multiples(values, np.power(10.0, -DECIMALS[:, None]))
        decimals = float(DECIMALS[fits][0]) if fits.any() else np.inf
        half_decimal = 10.0**-decimals / 2
        if half_decimal >= COARSEST * spread:
            half_decimal = 0.0

        first_places = _first_place(values)
        fits = _are_multiples(values, first_places * 10.0 ** (1 - DIGITS[:, None]))
        digits = float(DIGITS[fits][0]) if fits.any() else np.inf
        half_digit = 10.0 ** (1 - digits) / 2
        if half_digit * first_places.mean() >= COARSEST * spread:
            half_digit = 0.0
        return cls(spread, typical, decimals, digits, half_decimal, half_digit)

    def of_values(self, values: Floats) -> Floats:
        """The most that storing can have moved each of these values."""
        printing: Numbers = self.half_decimal
        if self.half_digit:
            printing = np.maximum(printing, self.half_digit * _first_place(values))
        arithmetic = ARITHMETIC * (np.abs(values) + self.typical)
        return printing + np.minimum(arithmetic, COARSEST * self.spread)

    def is_shorter_than(self, other: "Precision") -> bool:
        """Whether this column's values are round beside the other's, as counts beside a rate."""
        return self.decimals + 1 < other.decimals and self.digits < other.digits


def _first_place(values: Floats) -> Floats:
    """The unit of each value's first digit: 100 for 345.6, and 0 for 0."""
    with np.errstate(divide="ignore"):
        return 10.0 ** np.floor(np.log10(np.abs(values)))


def _are_multiples(values: Floats, units: Floats) -> Bools:
    """For each row of `units`, whether all values are whole multiples, as read or as float32."""
    rounded = np.round(values / units) * units
    as_read = np.abs(rounded - values) <= 1e-14 * np.abs(values)
    with np.errstate(over="ignore"):
        as_single = rounded.astype(np.float32) == values
    return (as_read | as_single).all(axis=1)
