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
    by: Settings = ()
    rows: Ints | None = None  # None for all


def groups_of(sample: Sample, names: Sequence[str]) -> list[Group]:
    """The combinations that occur, in display order. A row with one of the variables missing is in none."""
    if not names:
        return [Group()]
    known = np.flatnonzero(
        np.logical_and.reduce([~np.isnan(sample.values(name)) for name in names])
    )
    if not len(known):
        raise refusal(
            f"`by` has no groups: {' or '.join(names)} is missing in every row.",
            "Name another variable.",
        )
    variables = [sample.variable(name) for name in names]
    levels = [variable.levels(sample.file_rows(known)) for variable in variables]
    cells = np.zeros(len(known), np.intp)
    for codes, places in levels:
        cells = _compact(cells * len(codes) + places, names)
    order = np.argsort(cells.astype(np.int16), kind="stable")
    groups = []
    for members in np.split(order, np.cumsum(np.bincount(cells))[:-1]):
        by = (
            each.spell(codes[places[members[0]]])
            for each, (codes, places) in zip(variables, levels, strict=True)
        )
        groups.append(Group(tuple(zip(names, by, strict=True)), known[members]))
    return groups


def _compact(cells: Ints, names: Sequence[str]) -> Ints:
    present, places = renumber(cells, int(cells.max()) + 1)
    if len(present) > MOST_GROUPS:
        raise refusal(
            f"`by: {', '.join(names)}` makes more than {MOST_GROUPS:,} groups.",
            "Derive a variable with a few bands, or use `at` for chosen values.",
        )
    return places
