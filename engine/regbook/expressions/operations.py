"""What each operator and function does to numbers. Missing (NaN) in gives missing out."""

import math
from collections.abc import Callable
from functools import reduce

import numpy as np

from regbook.arrays import Numbers

Operation = Callable[..., Numbers]


def _missing(*operands: Numbers) -> Numbers:
    return reduce(np.logical_or, map(np.isnan, operands)).astype(np.float64)


def _unless_missing(result: object, *operands: Numbers) -> Numbers:
    numbers = np.asarray(result, dtype=np.float64)
    for operand in operands:
        if (absent := np.isnan(operand)).any():
            numbers = np.where(absent, np.nan, numbers)
    return numbers


def _truth(test: Callable[..., object]) -> Operation:
    """The test as 1 or 0, and missing where an operand is."""
    return lambda *operands: _unless_missing(test(*operands), *operands)


def _is_member(value: Numbers, *members: Numbers) -> object:
    if any(map(np.ndim, members)):
        return reduce(np.logical_or, (np.equal(value, member) for member in members))
    return np.isin(value, np.array(members))


def _power(base: Numbers, exponent: Numbers) -> Numbers:
    if np.ndim(exponent) == 0 and exponent in (2, 3, 4):  # multiplying is far faster than pow()
        square = np.square(base)
        return square if exponent == 2 else square * (base if exponent == 3 else square)
    # IEEE arithmetic makes NaN^0 and 1^NaN one.
    return _unless_missing(np.power(base, exponent), base, exponent)


def _ifelse(condition: Numbers, if_true: Numbers, if_false: Numbers) -> Numbers:
    return _unless_missing(np.where(condition != 0, if_true, if_false), condition)


def _special(name: str) -> Operation:
    """A function of SciPy's, which is slow to import and so waits until it is called."""

    def apply(u: Numbers) -> Numbers:
        import scipy.special

        return getattr(scipy.special, name)(u)

    return apply


def _mills(u: Numbers) -> Numbers:
    """phi(u) / Phi(u) = sqrt(2 / pi) / erfcx(-u / sqrt 2)."""
    return math.sqrt(2 / math.pi) / _special("erfcx")(u * -math.sqrt(0.5))


def _mills_excess(u: Numbers) -> Numbers:
    """mills(u) + u. They cancel in the lower tail, so Laplace's continued fraction takes over."""
    excess = _mills(u) + u
    far = np.less(u, -50)
    if not far.any():
        return excess
    fraction = np.zeros_like(u)
    for k in range(8, 0, -1):
        fraction = k / (fraction - u)
    return np.where(far, fraction, excess)


def _log_one_minus_exp(u: Numbers) -> Numbers:
    return np.where(u > -math.log(2), np.log(-np.expm1(u)), np.log1p(-np.exp(u)))


OPERATIONS: dict[str, Operation] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": _power,
    "neg": np.negative,
    "==": _truth(np.equal),
    "!=": _truth(np.not_equal),
    "<": _truth(np.less),
    "<=": _truth(np.less_equal),
    ">": _truth(np.greater),
    ">=": _truth(np.greater_equal),
    "and": _truth(np.logical_and),
    "or": _truth(np.logical_or),
    "not": _truth(np.logical_not),
    "in": _truth(_is_member),
    "log": np.log,
    "exp": np.exp,
    "sqrt": np.sqrt,
    "abs": np.abs,
    "min": lambda *operands: reduce(np.minimum, operands),
    "max": lambda *operands: reduce(np.maximum, operands),
    "ifelse": _ifelse,
    "missing": _missing,
    "normal_cdf": _special("ndtr"),
    "normal_pdf": lambda u: np.exp(-0.5 * np.square(u)) / math.sqrt(2 * math.pi),
    "logistic": lambda u: 1 / (1 + np.exp(-u)),
    # The rest come only from `stabilize` and `derivative`.
    "sign": np.sign,
    "times_log": lambda a, b: np.where(a == 0, 0.0, a * np.log(b)),
    "log_normal_cdf": _special("log_ndtr"),
    "log_logistic": lambda u: np.minimum(u, 0) - np.log1p(np.exp(-np.abs(u))),
    "log_one_minus_exp": _log_one_minus_exp,
    "exp_odds": lambda u: 1 / np.expm1(-u),  # e^u / (1 - e^u)
    "mills": _mills,
    "mills_excess": _mills_excess,
}
