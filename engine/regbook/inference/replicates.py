"""Refitting on reweighted rows, and measuring every quantity again."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace

from regbook.design.design import Design
from regbook.errors import NoEstimateError
from regbook.inference.rules import Replication
from regbook.model.estimates import Estimates
from regbook.model.fit import Fit

Measure = Callable[[Fit], Estimates]
Measures = Mapping[str, Measure]  # by their keys


@dataclass(frozen=True)
class Draws:
    """What some replicates gave."""

    values: dict[str, list[list[float]]]  # by measure, a row for each replicate that was fitted
    failed: int = 0

    @classmethod
    def joined(cls, parts: list["Draws"], keys: Iterable[str]) -> "Draws":
        """The replicates of all the parts, in order, for these measures."""
        values = {key: [row for part in parts for row in part.values[key]] for key in keys}
        return cls(values, sum(part.failed for part in parts))


@dataclass(frozen=True)
class Resampling:
    """The replicates of one fit."""

    design: Design  # as given to the estimator
    refit: Callable[[Design], Fit]

    def draws(self, rule: Replication, measures: Measures, numbers: range | None = None) -> Draws:
        """The measures in the replicates with these numbers, or in all."""
        values: dict[str, list[list[float]]] = {key: [] for key in measures}
        failed = 0
        for number in range(rule.count) if numbers is None else numbers:
            replicate = self._fitted(rule, number)
            if replicate is None:
                failed += 1
                continue
            for key, measure in measures.items():
                values[key].append(measure(replicate).values.tolist())
        return Draws(values, failed)

    def _fitted(self, rule: Replication, number: int) -> Fit | None:
        """A replicate fails unless it estimates the same terms as the whole sample."""
        try:
            fit = self.refit(rule.replicate(self.design, number))
        except NoEstimateError:
            return None
        return replace(fit, values_only=True) if fit.estimates_same(rule.fit) else None
