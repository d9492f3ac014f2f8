"""Refitting on reweighted rows, and measuring every quantity again."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from regbook.arrays import Floats
from regbook.design.design import Design
from regbook.errors import NoEstimateError
from regbook.inference.rules import FixedReplicates, Replication
from regbook.model.estimates import Estimates
from regbook.model.fit import Fit
from regbook.results.records import Subject

Measure = Callable[[Fit], Estimates]
Measures = Mapping[str, Measure]  # by their keys

PARAMETERS = "(parameters)"  # the key of `estimated_coefficients`, which no quantity can have


@dataclass(frozen=True)
class Draws:
    """What some replicates gave."""

    # By measure, a row for each replicate that was fitted. Of fixed replicates each has a row,
    # which is empty if it failed.
    values: dict[str, list[list[float]]]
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
            if replicate is not None:
                for key, measure in measures.items():
                    values[key].append(measure(replicate).values.tolist())
            elif isinstance(rule, FixedReplicates):
                for key in measures:
                    values[key].append(self._salvaged(rule, number) if key == PARAMETERS else [])
            else:
                failed += 1
        return Draws(values, failed)

    def _salvaged(self, rule: Replication, number: int) -> list[float]:
        """The coefficients that a replicate still determines when it loses others."""
        try:
            design = rule.replicate(self.design, number)
            fit = self.refit(design.without_separated(np.arange(design.rows), ""))
        except NoEstimateError:
            return []
        if len(fit.equations) != len(rule.fit.equations) or fit.unbounded is not None:
            return []
        found: list[float] = []
        for new, old, values in zip(
            fit.regressors, rule.fit.regressors, fit.coefficients, strict=True
        ):
            if new.specification.columns != old.specification.columns or new.relations is None:
                return []
            lost = new.relations[:, old.kept[~new.kept]]
            units = np.linalg.norm(old.transform / old.spreads, axis=1)[old.kept]
            sizes = np.abs(lost[old.kept]) / units[:, None]
            is_lost = (sizes > 1e-7 * sizes.max(axis=0, initial=0)).any(axis=1)
            found += np.where(is_lost, np.nan, values[old.kept]).tolist()
        return found

    def _fitted(self, rule: Replication, number: int) -> Fit | None:
        """A replicate fails unless it estimates the same terms as the whole sample."""
        try:
            fit = self.refit(rule.replicate(self.design, number))
        except NoEstimateError:
            return None
        return replace(fit, values_only=True) if fit.estimates_same(rule.fit) else None


def estimated_coefficients(fit: Fit) -> Estimates:
    """Every equation's coefficients, which unlike theta mean the same in each replicate."""
    pairs = zip(fit.coefficients, fit.regressors, strict=True)
    values = np.concatenate([each[regressors.kept] for each, regressors in pairs])
    return Estimates.of([Subject()] * len(values), values, np.zeros((len(values), 0)))


def to_parameters(fit: Fit) -> Floats:
    """d theta / d b, for b as in `estimated_coefficients` and theta without any fixed effects."""
    derivative = np.zeros(fit.information.shape)
    for regressors, span in zip(fit.regressors, fit.spans, strict=True):
        count = np.count_nonzero(regressors.kept)
        own = slice(span.start, span.start + count)
        derivative[own, own] = np.linalg.inv(regressors.transform[regressors.kept, :count])
    return derivative


def as_array(rows: list[list[float]], width: int) -> Floats:
    """A measure's draws, (replicates, width), with NaN where a replicate gave nothing."""
    return np.array([row or [np.nan] * width for row in rows], float).reshape(len(rows), width)
