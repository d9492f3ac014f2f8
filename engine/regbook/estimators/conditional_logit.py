"""Conditional logit: fixed effects for the units, removed by conditioning on each one's number of events."""

from dataclasses import replace
from functools import cache

import numpy as np
from scipy.special import gammaln

from regbook.arrays import Bools
from regbook.design.absorbed.absorb import with_effects
from regbook.design.design import Design
from regbook.design.regressors import listed
from regbook.errors import NoEstimateError, counted
from regbook.estimators.logit import LOGISTIC
from regbook.model.binary import fit_binary
from regbook.model.estimator import Estimator
from regbook.model.fit import Equation, Fit, Statistics
from regbook.model.likelihood import likelihood_statistics
from regbook.model.newton import Optimum, Solver
from regbook.model.panel.conditional import ConditionalLikelihood, fewer_events
from regbook.model.panel.units import Units, unit_effect
from regbook.results.records import Note

MOST_STATES = 50_000_000  # a unit's rows times its events: 400 MB
NO_PROBABILITIES = Note(
    "The units' own effects are not estimated, so there are odds ratios but no probabilities or marginal effects."
)


def _fit(whole: Design, solve: Solver) -> Fit:
    design = switching = _switchers(whole)
    likelihood, optimum = _solved(design, solve, patient=False)
    if not optimum.converged:
        # The two models are separated by the same directions, and what is left of each is the same rows.
        design = fit_binary(LOGISTIC, switching, solve).design
        likelihood, optimum = _solved(design, solve, patient=True)
    optimum.required()
    scores = cache(lambda: likelihood.scores(optimum.parameters))
    regressors = design.regressors.without_effects()
    return Fit(
        replace(design, regressors=regressors),
        [Equation(regressors)],
        optimum.parameters,
        optimum.information,
        scores=lambda rows: [scores()[rows]],
        scales={},
        statistics=lambda: _statistics(
            design, _count_units(whole), _count_units(switching), likelihood.units, optimum
        ),
        notes=(*_dropped(whole, switching), *_separated(switching, design), NO_PROBABILITIES),
    )


def _switchers(whole: Design) -> Design:
    """The units whose outcome varies, with the regressors taken within them."""
    effect = unit_effect(whole)
    events = effect.sums(whole.response.y)
    varies: Bools = ((events > 0) & (events < effect.sums()))[effect.levels]
    if not varies.any():
        raise NoEstimateError(
            f"The outcome never varies within a {whole.panel}, and only such changes are used."
        )
    fixed = replace(whole, model=replace(whole.model, absorb=(effect.variables,)))
    reason = f"the outcome never varies within their {whole.panel}"
    return with_effects(fixed if varies.all() else fixed.subsample(np.flatnonzero(varies), reason))


def _solved(
    design: Design, solve: Solver, *, patient: bool
) -> tuple[ConditionalLikelihood, Optimum]:
    matrix, units = design.regressors.absorbing.slopes, Units.of(design)
    if not matrix.width:
        cause = (
            "predicts the outcome perfectly"
            if "separated" in design.regressors.status
            else "is constant"
        )
        raise NoEstimateError(f"Every regressor {cause} within the units whose outcome varies.")
    if (units.lengths * fewer_events(units)).max() > MOST_STATES:
        raise NoEstimateError(
            f"A {design.panel} has {units.lengths.max():,} rows, too many for the exact likelihood. In units that "
            f"long, logit with `absorb: [{design.panel}]` has no bias to speak of."
        )
    likelihood = ConditionalLikelihood(matrix, design.response.y, units)
    return likelihood, solve(likelihood, np.zeros(matrix.width), patient=patient)


def _count_units(design: Design) -> float:
    assert design.panel
    return design.count_groups(design.panel)


def _dropped(whole: Design, switching: Design) -> list[Note]:
    units, rows = _count_units(whole) - _count_units(switching), whole.n - switching.n
    text = f"Conditional logit leaves out {counted(units, 'unit')} ({counted(rows, 'row')}) whose outcome never varies."
    return [Note(text)] if units else []


def _separated(switching: Design, design: Design) -> list[Note]:
    terms = [record.name for record in design.regressors.records if record.status == "separated"]
    rows = counted(switching.n - design.n, "row")
    after = f": within units the outcome is predicted perfectly in {rows}, left out of the fit."
    return [listed("No estimate exists for ", terms, after)] if terms else []


def _statistics(
    design: Design, everyone: float, switchers: float, units: Units, optimum: Optimum
) -> Statistics:
    """With no regressors, all ways to place a unit's events are equally likely."""
    ways = (
        gammaln(units.lengths + 1)
        - gammaln(units.events + 1)
        - gammaln(units.lengths - units.events + 1)
    )
    groups, slopes = _count_units(design), len(optimum.parameters)
    counts = {"groups": groups, "switchers": switchers, "dropped_groups": everyone - groups}
    return {
        **counts,
        **likelihood_statistics(
            design, optimum.loglik, -float(units.weights @ ways), slopes, slopes
        ),
    }


CONDITIONAL_LOGIT = Estimator(
    "conditional_logit",
    "Conditional logit",
    "Conditional logit: the exact likelihood of each unit's outcomes given their sum, which removes its fixed effect.",
    "event",
    _fit,
    needs_panel=True,
    logistic=True,
)
