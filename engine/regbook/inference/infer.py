"""From a fit's estimates to their errors: by the influence function, or else by replicates."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from regbook.arrays import Bools, Floats
from regbook.errors import NoEstimateError
from regbook.inference.influence import EstimateInfluence, ParameterInfluence
from regbook.inference.replicates import Draws, Measures
from regbook.inference.rules import Covariance, Replication, rules
from regbook.inference.support import Support
from regbook.inference.uncertainty import Uncertain
from regbook.model.estimates import Estimates
from regbook.model.fit import Fit
from regbook.model.rounding import is_rounding
from regbook.model.symmetric import whitening
from regbook.results.records import ErrorRule, Note

NOT_ESTIMABLE = "Not estimable: it depends on a term that was dropped."
INFINITE = (
    "Not estimable: it is infinite, since the outcome is predicted perfectly for some "
    "observations. Exclude them with a where condition."
)
NO_ERROR = "The data do not determine its standard error."
FIXED = "It has no standard error: the model's form fixes it, whatever the coefficients."
NEGATIVE = "It has no standard error: the formula for its variance is negative in these data."
CLIPPED = Note("The covariance had negative eigenvalues, which were set to zero.")

MOST_AT_ONCE = 64  # estimates whose influence is worked out together,
MOST_CELLS = 20_000_000  # and no more than this over the number of rows

Replicate = Callable[[Replication, Measures], Draws]


@dataclass(frozen=True)
class Inferred:
    """Some measures of one fit, with their errors."""

    found: dict[str, Uncertain]  # by the measure's key
    rule: ErrorRule
    notes: tuple[Note, ...]


class Inference:
    """The standard errors of anything that is computed from one fit."""

    def __init__(self, fit: Fit) -> None:
        self.fit = fit
        self.rule = rules()[fit.design.model.se.kind](fit)
        self.support = Support(self.rule)

    def of(self, measures: Measures, replicate: Replicate) -> Inferred:
        """Measure the fit, and give every estimate its error or the reason why it has none."""
        fit, record = self.fit, self.rule.record()
        measured = {key: estimable(measure(fit), fit) for key, measure in measures.items()}
        notes = tuple(self.support.notes())
        if self.support.too_few_clusters:
            found = {key: self._without_errors(each) for key, each in measured.items()}
        elif isinstance(self.rule, Replication):
            draws = replicate(self.rule, measures)
            record = replace(record, failed=draws.failed)
            found = {key: self._by_draws(each, draws.values[key]) for key, each in measured.items()}
        else:
            found = {key: self._by_influence(each) for key, each in measured.items()}
            notes += (CLIPPED,) if self._clipping.any() else ()
        return Inferred(found, record, notes)

    @cached_property
    def influence(self) -> ParameterInfluence:
        return ParameterInfluence(self.fit)

    @property
    def _formula(self) -> Covariance:
        assert isinstance(self.rule, Covariance)
        return self.rule

    @cached_property
    def _sandwich(self) -> Floats:
        """The parameters' covariance by the rule's own formula."""
        return self._formula.of(self.influence)

    @cached_property
    def _prior(self) -> Floats | float:
        """What pseudo-observations add to it."""
        if self.fit.prior_meat is None or self.rule.trusts_model:
            return 0.0
        return self.influence.bread @ self.fit.prior_meat() @ self.influence.bread

    @cached_property
    def _clipping(self) -> Floats:
        """What must be added to set its negative eigenvalues to zero.

        They are taken relative to the classical covariance, so units and bases do not matter.
        """
        covariance = self._sandwich + self._prior
        if not self._formula.may_be_indefinite or not len(covariance):
            return np.zeros(covariance.shape)
        classical = self.influence.bread if self.fit.classical is None else self.fit.classical
        whiten = whitening(classical)
        sizes, axes = np.linalg.eigh(whiten.T @ covariance @ whiten)
        negative = sizes < -1e-10 * np.abs(sizes).max()
        directions = classical @ whiten @ axes[:, negative]
        return -(directions * sizes[negative]) @ directions.T

    def _without_errors(self, estimates: Estimates) -> Uncertain:
        unknown = np.full(len(estimates), np.nan)
        estimates = self.support.withhold(estimates, estimates.jacobian, unknown, unknown > 0)
        return Uncertain(estimates, unknown, lambda at: np.full((len(at),) * 2, np.nan), None)

    def _by_influence(self, estimates: Estimates) -> Uncertain:
        jacobian = self._in_parameters(estimates)
        classical = self._classical_variances(jacobian)
        estimates, loadings = self._sampled_rows(estimates, jacobian, classical)
        population = _nonzero(loadings)
        correction = self._prior + self._clipping
        of_parameters = self._sandwich + correction
        # Most estimates move with the slopes alone, and need no pass over the rows.
        by_row = population | _nonzero(jacobian[:, len(of_parameters) :])

        def covariance(places: Sequence[int]) -> Floats:
            places = list(places)
            if not by_row[places].any():
                slopes = jacobian[places, : len(of_parameters)]
                return slopes @ of_parameters @ slopes.T
            influence = EstimateInfluence(
                self.influence, jacobian[places], estimates.averages, loadings[places]
            )
            return (
                self._formula.of(influence) + influence.reduced @ correction @ influence.reduced.T
            )

        variances = _quadratic_forms(jacobian[:, : len(of_parameters)], of_parameters)
        for places in self._in_batches(by_row):
            variances[places] = covariance(places).diagonal()
        estimates = self.support.withhold(estimates, jacobian, classical, population)
        fixed = ~(_nonzero(jacobian) | population) & ~_nonzero(~np.isfinite(estimates.jacobian))
        found = self._checked(
            estimates.without_error(fixed, FIXED), variances, classical, covariance
        )
        return replace(found, counts_rows=bool((population & np.isfinite(found.variances)).any()))

    def _sampled_rows(
        self, estimates: Estimates, jacobian: Floats, classical: Floats
    ) -> tuple[Estimates, Floats]:
        """The estimates' derivatives in the averages whose rows count as sampled.

        A cluster's scores say nothing about its own fixed effect, so by default an average that
        depends on such effects counts its rows' deviations.
        """
        usable = np.isfinite(estimates.values)[:, None]
        loadings = np.where(
            usable, np.nan_to_num(estimates.jacobian[:, self.fit.jacobian_width :]), 0
        )
        if estimates.averages is None or not loadings.any():
            return estimates, loadings
        asked_for = estimates.averages.population
        nested = np.zeros(len(estimates), bool)
        if self.support.has_nested_effects:
            nested = self.support.on_nested_effects(jacobian, classical)
            estimates = self.support.withhold_narrow(estimates, loadings, nested)
        return estimates, loadings if asked_for else loadings * nested[:, None]

    def _by_draws(self, estimates: Estimates, rows: list[list[float]]) -> Uncertain:
        """A replicate may lack some of the numbers, and then counts for the others only."""
        rule = self.rule
        assert isinstance(rule, Replication)
        if len(rows) < 2:
            raise NoEstimateError("Too few replicates could be fitted to give standard errors.")
        draws = np.array(rows, float).reshape(len(rows), -1)

        def spread(draws: Floats, values: Floats) -> Floats:
            complete = draws[np.isfinite(draws).all(axis=1)]
            if len(complete) < 2:
                return np.full((len(values),) * 2, np.nan)
            return rule.of(complete, values)

        def covariance(places: Sequence[int]) -> Floats:
            return spread(draws[:, list(places)], estimates.values[list(places)])

        variances, scaled = np.full((2, len(estimates)), np.nan)
        for at, transform in enumerate(estimates.transforms):
            variances[at] = covariance([at]).item()
            if transform.interval and transform.interval.tests:
                forward = transform.interval.forward
                scaled[at] = spread(forward(draws[:, [at]]), forward(estimates.values[[at]])).item()
        jacobian = self._in_parameters(estimates)
        classical = self._classical_variances(jacobian)
        estimates, _ = self._sampled_rows(estimates, jacobian, classical)
        resampled = np.full(len(estimates), estimates.averages is not None)
        estimates = self.support.withhold(estimates, jacobian, classical, resampled)
        estimates = estimates.without_error(~_nonzero(estimates.jacobian), FIXED)
        found = self._checked(estimates, variances, classical, covariance)
        return replace(found, scaled_variances=scaled)

    def _checked(
        self,
        estimates: Estimates,
        variances: Floats,
        classical: Floats,
        covariance: Callable[[Sequence[int]], Floats],
    ) -> Uncertain:
        """Without the errors that are only rounding, as when each cluster's scores sum to zero."""
        design = self.fit.design
        usual = classical * min(1, design.total_weight / design.n)
        rounding = is_rounding(variances, usual) | is_rounding(np.sqrt(variances), estimates.values)
        flat = estimates.shown()[1] == 0  # at a bound of the scale shown
        estimates = estimates.without_error(rounding | flat | ~np.isfinite(variances), NO_ERROR)
        estimates = estimates.without_error(variances < 0, NEGATIVE)
        known = np.isfinite(estimates.values) & np.array(
            [not each for each in estimates.reasons], bool
        )

        def known_covariance(places: Sequence[int]) -> Floats:
            has_error = known[list(places)]
            return np.where(np.outer(has_error, has_error), covariance(places), np.nan)

        return Uncertain(
            estimates, np.where(known, variances, np.nan), known_covariance, self.rule.record().df
        )

    def _in_parameters(self, estimates: Estimates) -> Floats:
        """The Jacobian in theta, with zeros for the estimates that have none."""
        jacobian = estimates.jacobian[:, : len(self.fit.parameters)]
        usable = np.isfinite(estimates.values) & np.isfinite(jacobian).all(axis=1)
        return jacobian if usable.all() else np.where(usable[:, None], jacobian, 0)

    def _classical_variances(self, jacobian: Floats) -> Floats:
        classical = self.influence.classical()
        variances = _quadratic_forms(jacobian[:, : len(classical)], classical)
        for places in self._in_batches(_nonzero(jacobian[:, len(classical) :])):
            influence = EstimateInfluence(self.influence, jacobian[places])
            variances[places] = influence.given_regressors().diagonal()
        return variances

    def _in_batches(self, flags: Bools) -> list[list[int]]:
        places = np.flatnonzero(flags).tolist()
        size = int(np.clip(MOST_CELLS // self.fit.whole.rows, 8, MOST_AT_ONCE))
        return [places[start : start + size] for start in range(0, len(places), size)]


def estimable(estimates: Estimates, fit: Fit) -> Estimates:
    """No number for what moves along a direction that the data leave open."""
    sizes = np.abs(estimates.jacobian)
    infinite = np.zeros(len(estimates), bool)
    undetermined = np.zeros(len(estimates), bool)
    for place, regressors in enumerate(fit.regressors):
        size = (sizes[:, fit.spans[place]] / regressors.spreads).max(axis=1)
        undetermined |= sizes[:, fit.open_spans[place]].max(axis=1, initial=0) > 1e-7 * size + 1e-14
        if fit.separation and fit.separation.equation == place:
            infinite = sizes[:, fit.jacobian_width - 1] > 1e-10 * size + 1e-14
    if fit.unbounded is not None:
        jacobian = estimates.jacobian[:, : len(fit.parameters)]
        spreads = np.concatenate([regressors.spreads for regressors in fit.regressors])
        size = np.abs(jacobian / spreads).max(axis=1)
        infinite |= np.abs(jacobian @ fit.unbounded).max(axis=1) > 1e-7 * size + 1e-14
    return estimates.without_value(infinite, INFINITE).without_value(undetermined, NOT_ESTIMABLE)


def _quadratic_forms(rows: Floats, matrix: Floats) -> Floats:
    return np.einsum("qp,qp->q", rows @ matrix, rows)


def _nonzero(matrix: Floats | Bools) -> Bools:
    """Which rows have an entry that is not zero."""
    return np.asarray(matrix.any(axis=1))
