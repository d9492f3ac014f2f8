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
    """Gathers each column once, and copies nothing when all the file's rows are in."""

    dataset: Dataset
    rows: Rows  # of the file
    size: int
    losses: tuple[Loss, ...] = ()
    made: Mapping[str, Variable] = field(
        default_factory=dict
    )  # terms that are variables of their own
    coded_as: "tuple[Sample, Ints] | None" = (
        None  # a wider sample whose levels hold, and these rows' places in it
    )
    _memory: dict[object, Any] = field(default_factory=dict, init=False, repr=False)

    def remember(self, key: object, compute: Callable[[], Value]) -> Value:
        if key not in self._memory:
            self._memory[key] = compute()
        return self._memory[key]

    def variable(self, name: str) -> Variable:
        return self.made[name] if name in self.made else self.dataset[name]

    def values(self, name: str) -> Floats:
        return self.remember(("values", name), lambda: self.variable(name).values[self.rows])

    def levels(self, name: str) -> tuple[Floats, Ints]:
        """The variable's codes in display order, and each row's place among them."""

        def compute() -> tuple[Floats, Ints]:
            if self.coded_as is None:
                codes, places = self.variable(name).levels(self.rows)
                # Only an incomplete row of a two-equation model lacks a level, and nothing reads the one it gets.
                return codes, np.minimum(places, len(codes) - 1) if self.variable(
                    name
                ).missing else places
            wider, positions = self.coded_as
            codes, places = wider.levels(name)
            return codes, places[positions]

        return self.remember(("levels", name), compute)

    def groups(self, *names: str) -> tuple[Ints, int]:
        """Each row's group, as 0..G-1, among the combinations of these variables that occur here; and G."""

        def compute() -> tuple[Ints, int]:
            last, count = self.variable(names[-1]).groups(self.rows)
            if len(names) == 1:
                return last, count
            distinct, groups = np.unique(
                self.groups(*names[:-1])[0] * count + last, return_inverse=True
            )
            return groups, len(distinct)

        return self.remember(("groups", names), compute)

    def file_rows(self, positions: Ints) -> Ints:
        return positions if isinstance(self.rows, slice) else self.rows[positions]

    def by_file_row(self, groups: Ints) -> Ints:
        """These rows' groups at their places in the file. Other rows get 0, for nobody to read."""
        if isinstance(self.rows, slice):
            return groups
        in_file = np.zeros(self.dataset.rows, groups.dtype)
        in_file[self.rows] = groups
        return in_file

    def take(self, positions: Ints, reason: str = "", *, same_levels: bool = True) -> "Sample":
        lost = (
            (Loss(reason, self.size - len(positions)),)
            if reason and len(positions) < self.size
            else ()
        )
        coded_as = (self, positions) if same_levels else None
        return Sample(
            self.dataset,
            self.file_rows(positions),
            len(positions),
            self.losses + lost,
            self.made,
            coded_as,
        )
