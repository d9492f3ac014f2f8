"""What stored values mean: which are missing, and which are at a limit."""

import numpy as np

from regbook.arrays import Bools, Floats, Numbers
from regbook.data.dataset import Dataset
from regbook.expressions.tree import Name, functions, names

MAY_MEAN_MISSING = {"ifelse", "missing", "lag", "mean"}


def is_missing(name: str, dataset: Dataset) -> Bools:
    """The log of a negative number is not a missing value: its row stays, to be refused by name."""
    variable = dataset[name]
    absent = np.isnan(variable.values)
    definition = variable.definition
    if (
        definition is None
        or isinstance(definition, Name)
        or functions(definition) & MAY_MEAN_MISSING
    ):
        return absent
    sources = names(definition)
    if (
        name in sources
        or variable.kind == "categorical"
        or not functions(definition) & {"log", "sqrt", "/", "^"}
    ):
        return absent
    if not all(source in dataset and dataset[source].kind != "categorical" for source in sources):
        return absent
    return absent & np.logical_or.reduce(
        [is_missing(source, dataset) for source in sources] or [absent]
    )


def gap_to(y: Floats, limit: Numbers, single_precision: bool) -> Floats:
    """y - limit, and zero where they differ by the rounding of storage alone.

    A text file does not say that it was exported from float32, so values that float32 holds exactly count as such.
    A whole limit is no sign of that.
    """
    gap = y - limit
    close = np.flatnonzero((gap != 0) & (np.abs(gap) <= 1.2e-7 * np.abs(limit)))
    near, bound = y[close], np.broadcast_to(limit, y.shape)[close]
    rounded = near.astype(np.float32)
    exported = (rounded == near) | (
        (bound.astype(np.float32) == bound) & (bound != np.round(bound))
    )
    same = (rounded == bound.astype(np.float32)) & (single_precision | exported)
    gap[close[same | (np.abs(gap[close]) <= 1e-14 * np.abs(bound))]] = 0
    return gap
