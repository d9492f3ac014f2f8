"""The data as seen from one set of rows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from regbook.arrays import Floats, Ints, Rows
from regbook.data.dataset import Dataset
from regbook.data.variable import Variable
from regbook.results.records import Loss

Value = TypeVar("Value")


@dataclass(frozen=True, eq=False)
class Sample:
    """Some rows of a dataset.

    It gathers each column once, and copies nothing when all the file's rows are in.
    """

    dataset: Dataset
    rows: Rows  # of the file
    size: int
    losses: tuple[Loss, ...] = ()
    # Terms that are variables of their own.
    made: Mapping[str, Variable] = field(default_factory=dict)
    # A wider sample whose levels hold, and these rows' places in it.
    coded_as: "tuple[Sample, Ints] | None" = None
    _memory: dict[object, Any] = field(default_factory=dict, init=False, repr=False)

    def remember(self, key: object, compute: Callable[[], Value]) -> Value:
        """What `compute` gives, computed only once for each key."""
        if key not in self._memory:
            self._memory[key] = compute()
        return self._memory[key]

    def variable(self, name: str) -> Variable:
        """A variable by name, with its values in all the file's rows."""
        return self.made[name] if name in self.made else self.dataset[name]

    def values(self, name: str) -> Floats:
        """A variable's values in these rows, (size,)."""
        return self.remember(("values", name), lambda: self.variable(name).values[self.rows])

    def levels(self, name: str) -> tuple[Floats, Ints]:
        """The variable's codes in display order, and each row's place among them."""
        return self.remember(("levels", name), lambda: self._levels(name))

    def _levels(self, name: str) -> tuple[Floats, Ints]:
        if self.coded_as is not None:
            wider, positions = self.coded_as
            codes, places = wider.levels(name)
            return codes, places[positions]

        variable = self.variable(name)
        codes, places = variable.levels(self.rows)
        if variable.missing:
            # Only an incomplete row of a two-equation model lacks a level, and nothing reads the
            # one it gets.
            places = np.minimum(places, len(codes) - 1)
        return codes, places

    def groups(self, *names: str) -> tuple[Ints, int]:
        """Each row's group, as 0 to G - 1, and G.

        The groups are the combinations of these variables that occur here.
        """
        return self.remember(("groups", names), lambda: self._groups(names))

    def _groups(self, names: tuple[str, ...]) -> tuple[Ints, int]:
        of_last, count = self.variable(names[-1]).groups(self.rows)
        if len(names) == 1:
            return of_last, count
        of_others, _ = self.groups(*names[:-1])
        distinct, groups = np.unique(of_others * count + of_last, return_inverse=True)
        return groups, len(distinct)

    def file_rows(self, positions: Ints) -> Ints:
        """The file's rows at these positions in the sample."""
        return positions if isinstance(self.rows, slice) else self.rows[positions]

    def by_file_row(self, groups: Ints) -> Ints:
        """These rows' groups at their places in the file. Other rows get 0, for nobody to read."""
        if isinstance(self.rows, slice):
            return groups
        in_file = np.zeros(self.dataset.rows, groups.dtype)
        in_file[self.rows] = groups
        return in_file

    def take(self, positions: Ints, reason: str = "", *, same_levels: bool = True) -> "Sample":
        """The rows at these positions. With a `reason`, the others are recorded as a loss.

        With `same_levels`, factors keep this sample's levels, even those left without rows.
        """
        losses = self.losses
        lost = self.size - len(positions)
        if reason and lost > 0:
            losses += (Loss(reason, lost),)
        return Sample(
            self.dataset,
            rows=self.file_rows(positions),
            size=len(positions),
            losses=losses,
            made=self.made,
            coded_as=(self, positions) if same_levels else None,
        )
