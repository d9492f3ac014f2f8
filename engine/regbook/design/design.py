"""Everything that an estimator is given."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from regbook.arrays import Bools, Floats, Ints
from regbook.design.absorbed.system import LevelSystem
from regbook.design.regressors import Regressors, build_regressors
from regbook.design.response import Response
from regbook.design.sample import Sample
from regbook.design.selection import complete_rows, first_regressors, outcome_regressors
from regbook.design.specification import specify
from regbook.results.records import Note
from regbook.spec.study import Model


@dataclass(frozen=True, eq=False)
class Design:
    model: Model
    sample: Sample
    response: Response
    regressors: Regressors
    weights: Floats | None = None
    panel: str | None = None  # the variable that identifies units
    notes: tuple[Note, ...] = ()
    first: Regressors | None = None  # of a first equation, for an estimator that has one
    complete: Bools | None = None  # the rows for which `regressors` can predict, if not all
    copies: Floats | None = (
        None  # in a bootstrap sample, the factor that the draws put into each row's weight
    )
    whole_units: bool = (
        False  # weights are the panel units', so a frequency weight stands for that many units
    )

    @property
    def rows(self) -> int:
        return self.sample.size

    @property
    def frequency_weighted(self) -> bool:
        return self.model.weights is not None and self.model.weights.kind == "frequency"

    @cached_property
    def total_weight(self) -> float:
        return float(self.rows if self.weights is None else self.weights.sum())

    @property
    def n(self) -> float:
        """The number of observations: a frequency weight stands for that many."""
        return self.total_weight if self.frequency_weighted else float(self.rows)

    def weighted(self, values: Floats) -> Floats:
        return values if self.weights is None else values * self.weights

    def weights_within(self, rows: Ints | None) -> Floats:
        """Each row's weight, and zero outside these rows. None is all rows."""
        members = (
            np.ones(self.rows)
            if rows is None
            else np.bincount(rows, minlength=self.rows).astype(float)
        )
        return self.weighted(members)

    def mean(self, values: Floats) -> float:
        return float(self.weighted(values).sum() / self.total_weight)

    def count(self, flags: Bools) -> float:
        """How many observations have the flag."""
        return float(
            self.weighted(flags.astype(float)).sum()
            if self.frequency_weighted
            else np.count_nonzero(flags)
        )

    def group_frequencies(self, *names: str) -> Ints | None:
        """How many groups each of `sample.groups` stands for. None if each is one."""
        if not (
            self.whole_units
            and self.panel in names
            and self.frequency_weighted
            and self.weights is not None
        ):
            return None
        groups, count = self.sample.groups(*names)
        frequencies = np.zeros(count, np.int64)
        frequencies[groups] = self.weights
        return frequencies

    def count_groups(self, name: str) -> int:
        frequencies = self.group_frequencies(name)
        return self.sample.groups(name)[1] if frequencies is None else int(frequencies.sum())

    @cached_property
    def constant(self) -> Regressors:
        """An intercept alone: the index of a scalar parameter such as log sigma."""
        return build_regressors(specify((), self.sample), self.sample)

    def _on(self, rows: Ints, sample: Sample, regressors: Regressors) -> "Design":
        weights = None if self.weights is None else self.weights[rows]
        copies = None if self.copies is None else self.copies[rows]
        response = self.response[rows]
        taken = replace(
            self,
            sample=sample,
            response=response,
            regressors=regressors,
            weights=weights,
            copies=copies,
        )
        complete = (
            None if self.complete is None or self.complete[rows].all() else self.complete[rows]
        )
        return replace(taken, first=self.first and self.first.take(rows), complete=complete)

    def _effects_on(self, rows: Ints) -> LevelSystem | None:
        if not self.regressors.absorbs:
            return None
        return LevelSystem(
            self.regressors.absorbing.dummies[rows],
            None if self.weights is None else self.weights[rows],
        )

    def subsample(self, rows: Ints, reason: str = "") -> "Design":
        """The model as if it had only these rows: bases and rank are judged again."""
        sample = self.sample.take(rows, reason, same_levels=False)
        if self.first:
            complete = complete_rows(self.model, sample, self.response[rows])
            narrowed = self._on(rows, sample, outcome_regressors(self.model, sample, complete))
            return replace(
                narrowed, first=first_regressors(self.model, sample, complete), complete=complete
            )
        also = self.model.selection.terms if self.model.selection else ()
        specification = specify(self.model.terms, sample, also)
        return self._on(
            rows, sample, build_regressors(specification, sample, effects=self._effects_on(rows))
        )

    def without_separated(self, rows: Ints, reason: str) -> "Design":
        """Keep these rows and the columns' coding. Columns that lose their information count as separated."""
        sample = self.sample.take(rows, reason)
        regressors = build_regressors(
            self.regressors.specification, sample, self.regressors, self._effects_on(rows)
        )
        return self._on(rows, sample, regressors)

    def swept(self) -> "Design":
        """With any fixed effects swept out on these very rows and weights, and rank judged after that."""
        stale = self.regressors.absorbs and self.regressors.effects is None
        return self.without_separated(np.arange(self.rows), "") if stale else self

    def take(self, rows: Ints) -> "Design":
        """These rows with the same columns and parameters."""
        return self._on(rows, self.sample.take(rows), self.regressors.take(rows))

    def resampled(self, counts: Ints) -> "Design":
        """Each row as many times as `counts` says. With frequency weights the counts are of observations."""
        rows = np.flatnonzero(counts)
        drawn = self.take(rows)
        repeats = counts[rows].astype(float)
        if self.frequency_weighted and drawn.weights is not None:
            return replace(drawn, weights=repeats, copies=repeats / drawn.weights)
        return replace(drawn, weights=drawn.weighted(repeats), copies=repeats)
