"""A function of a few linear indices, with its first and second derivatives in them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from regbook.arrays import Floats, Numbers
from regbook.design.response import Response


@dataclass(frozen=True)
class Jet:
    """Per row: f, df/d eta_m and d2f/d eta_m d eta_k. The float 0.0 marks a derivative that is always zero."""

    value: Numbers
    first: Sequence[Numbers]
    second: Sequence[Sequence[Numbers]]

    @classmethod
    def of_one(cls, value: Numbers, slope: Numbers, curvature: Numbers) -> "Jet":
        return cls(value, (slope,), ((curvature,),))

    @classmethod
    def index(cls, eta: Sequence[Floats], which: int) -> "Jet":
        """eta[which] itself, as a function of all the indices."""
        count = len(eta)
        return cls(eta[which], [float(m == which) for m in range(count)], [[0.0] * count] * count)

    def of(self, *inner: "Jet") -> "Jet":
        """The chain rule, where this jet's arguments are the inner ones' values.

        f_m = sum_a f_a g^a_m, and f_mk = sum_ab f_ab g^a_m g^b_k + sum_a f_a g^a_mk.
        """
        indices = range(len(inner[0].first))
        slopes = [[g.first[m] for g in inner] for m in indices]
        bends = [[dot(row, slopes[m]) for row in self.second] for m in indices]
        lower = [
            [
                dot([*bends[m], *self.first], [*slopes[k], *(g.second[m][k] for g in inner)])
                for k in range(m + 1)
            ]
            for m in indices
        ]
        second = [[lower[max(m, k)][min(m, k)] for k in indices] for m in indices]
        return Jet(self.value, [dot(self.first, slopes[m]) for m in indices], second)

    def __add__(self, other: "Jet") -> "Jet":
        return Jet(self.value + other.value, (1.0, 1.0), _FLAT).of(self, other)

    def __sub__(self, other: "Jet") -> "Jet":
        return Jet(self.value - other.value, (1.0, -1.0), _FLAT).of(self, other)

    def __mul__(self, other: "Jet") -> "Jet":
        return Jet(
            self.value * other.value, (other.value, self.value), ((0.0, 1.0), (1.0, 0.0))
        ).of(self, other)

    def times(self, factor: Numbers) -> "Jet":
        return Jet.of_one(factor * self.value, factor, 0.0).of(self)

    def log(self) -> "Jet":
        inverse = 1 / self.value
        return Jet.of_one(np.log(self.value), inverse, -inverse * inverse).of(self)

    def exp(self) -> "Jet":
        value = np.exp(self.value)
        return Jet.of_one(value, value, value).of(self)


_FLAT = ((0.0, 0.0), (0.0, 0.0))

# A log likelihood or a prediction, on a block of rows.
RowFunction = Callable[[Response, Sequence[Floats]], Jet]


def is_zero(number: Numbers) -> bool:
    return isinstance(number, float) and number == 0


def dot(left: Iterable[Numbers], right: Iterable[Numbers]) -> Numbers:
    """The sum of products, with no work spent on zeros and ones."""
    products = [
        _product(a, b) for a, b in zip(left, right, strict=True) if not (is_zero(a) or is_zero(b))
    ]
    return sum(products[1:], products[0]) if products else 0.0


def _product(a: Numbers, b: Numbers) -> Numbers:
    if isinstance(a, float) and a == 1:
        return b
    return a if isinstance(b, float) and b == 1 else a * b


def per_row(number: Numbers, rows: int) -> Floats:
    return number if isinstance(number, np.ndarray) and number.ndim else np.full(rows, number)


def linear_index(_: Response, eta: Sequence[Floats]) -> Jet:
    return Jet.index(eta, 0)
