"""What stored values mean: which are missing, and which are at a limit."""

import numpy as np

from regbook.arrays import Bools, Floats, Numbers
from regbook.data.dataset import Dataset
from regbook.expressions.tree import Name, functions, names

# Functions whose NaN can stand for a missing value, and those whose NaN can be a failure.
MAY_MEAN_MISSING = {"ifelse", "missing", "lag", "mean"}
MAY_BE_UNDEFINED = {"log", "sqrt", "/", "^"}

# Relative differences that rounding alone can make.
SINGLE_ROUNDING = 1.2e-7
DOUBLE_ROUNDING = 1e-14


def is_missing(name: str, dataset: Dataset) -> Bools:
    """In which rows a variable is missing, (n,).

    The log of a negative number is not a missing value: its row stays, to be refused by name.
    """
    is_nan = np.isnan(dataset[name].values)
    sources = _sources_if_undefinable(name, dataset)
    if not sources:
        return is_nan

    lacks_a_source = np.zeros(len(is_nan), bool)
    for source in sources:
        lacks_a_source |= is_missing(source, dataset)
    return is_nan & lacks_a_source


def _sources_if_undefinable(name: str, dataset: Dataset) -> list[str]:
    """The variables that tell a derived variable's missing values from its undefined ones.

    There are none where every NaN counts as missing.
    """
    variable = dataset[name]
    definition = variable.definition
    if definition is None or isinstance(definition, Name) or variable.kind == "categorical":
        return []

    used = functions(definition)
    if used & MAY_MEAN_MISSING or not used & MAY_BE_UNDEFINED:
        return []

    sources = list(names(definition))
    for source in sources:
        # A variable that is defined from itself has replaced its source.
        is_gone = source == name or source not in dataset
        if is_gone or dataset[source].kind == "categorical":
            return []
    return sources


def gap_to(y: Floats, limit: Numbers, single_precision: bool) -> Floats:
    """y - limit, (n,), and zero where they differ by the rounding of storage alone.

    `single_precision` says that the data file stores float32.
    """
    gap = y - limit
    close = np.flatnonzero((gap != 0) & (np.abs(gap) <= SINGLE_ROUNDING * np.abs(limit)))
    values = y[close]
    limits = np.broadcast_to(limit, y.shape)[close]
    single_values = values.astype(np.float32)
    single_limits = limits.astype(np.float32)

    # A text file does not say that it was exported from float32, so values that float32 holds
    # exactly count as such. A whole limit is no sign of that.
    value_was_single = single_values == values
    limit_was_single = (single_limits == limits) & (limits != np.round(limits))
    was_single = single_precision | value_was_single | limit_was_single

    same_in_single = was_single & (single_values == single_limits)
    same_in_double = np.abs(gap[close]) <= DOUBLE_ROUNDING * np.abs(limits)
    gap[close[same_in_single | same_in_double]] = 0
    return gap
