"""The subgroups that `by` names."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from regbook.arrays import Ints
from regbook.data.grouping import renumber
from regbook.design.sample import Sample
from regbook.errors import refusal
from regbook.results.records import Settings

MOST_GROUPS = 1_000


@dataclass(frozen=True)
class Group:
    """The rows with one combination of the `by` variables' values."""

    by: Settings = ()
    rows: Ints | None = None  # None for all


def groups_of(sample: Sample, names: Sequence[str]) -> list[Group]:
    """The combinations of these variables that occur, in display order.

    A row with one of the variables missing is in none. With no variables, one group has all rows.
    """
    if not names:
        return [Group()]
    is_known = np.ones(sample.size, bool)
    for name in names:
        is_known &= ~np.isnan(sample.values(name))
    known = np.flatnonzero(is_known)
    if not len(known):
        cause = f"`by` has no groups: {' or '.join(names)} is missing in every row."
        raise refusal(cause, "Name another variable.")

    # Number each row's combination, with the first variable outermost.
    levels = {}
    cells = np.zeros(len(known), np.intp)
    for name in names:
        codes, places = sample.variable(name).levels(sample.file_rows(known))
        levels[name] = codes, places
        cells = _compact(cells * len(codes) + places, names)

    order = np.argsort(cells.astype(np.int16), kind="stable")  # short integers sort by radix
    ends = np.cumsum(np.bincount(cells))
    groups = []
    for members in np.split(order, ends[:-1]):
        by = []
        for name in names:
            codes, places = levels[name]
            code = codes[places[members[0]]]
            by.append((name, sample.variable(name).spell(code)))
        groups.append(Group(tuple(by), known[members]))
    return groups


def _compact(cells: Ints, names: Sequence[str]) -> Ints:
    """The cells, numbered from 0 without gaps."""
    present, places = renumber(cells, int(cells.max()) + 1)
    if len(present) > MOST_GROUPS:
        raise refusal(
            f"`by: {', '.join(names)}` makes more than {MOST_GROUPS:,} groups.",
            "Derive a variable with a few bands, or use `at` for chosen values.",
        )
    return places
