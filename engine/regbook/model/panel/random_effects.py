"""Fitting a binary model with a normal effect for each unit, whatever its link."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.special import chdtrc

from regbook.arrays import Floats
from regbook.design.design import Design
from regbook.errors import NoEstimateError
from regbook.model.binary import fit_binary
from regbook.model.estimates import POSITIVE, Transform
from regbook.model.fit import Equation, Fit, Statistic, Statistics
from regbook.model.jet import Jet
from regbook.model.likelihood import information_criteria
from regbook.model.newton import Optimum, Solver
from regbook.model.panel.integrated import integrated_scales
from regbook.model.panel.marginal import FEWEST_NODES, STABLE, RandomEffectLikelihood
from regbook.model.panel.quadrature import Latent
from regbook.model.panel.units import Units, unit_effect
from regbook.results.records import Note

MOST_ROUNDS = 12
TRIAL_RHOS = (0.1, 0.3, 0.6)
NOT_NEGATIVE = Transform(lambda value: (max(value, 0.0), float(value > 0)), None)
AT_ZERO = Note(
    "The variance of the unit effects is estimated at its bound of zero, so the coefficients are the pooled model's, "
    "and σᵤ and ρ have no standard errors."
)
UNBOUNDED = (
    "Within each unit the regressors predict the outcome perfectly, as time does for an event that is never undone, "
    "so σᵤ and the coefficients have no finite estimates."
)
UNSTABLE = "The likelihood has no maximum at which its quadrature is stable, as happens when ρ is all but one."


@dataclass(frozen=True)
class Pooled:
    """The model without unit effects. It is the start, the null of the test, and separated exactly when this one is."""

    fit: Fit
    loglik: float

    def scaled(self, rho: float, latent: Latent) -> Floats:
        """Parameters with this rho and much the same integrated probabilities."""
        return np.append(self.fit.parameters, np.sqrt(rho * latent.variance)) / np.sqrt(1 - rho)

    def beaten_by(self, loglik: float) -> bool:
        return loglik > self.loglik + 1e-12 * self.fit.design.total_weight


def fit_random_effects(latent: Latent, whole: Design, solve: Solver) -> Fit:
    plain = fit_binary(latent.link, whole, solve)
    pooled, design = Pooled(plain, float(plain.all_statistics()["loglik"])), plain.design  # type: ignore[arg-type]
    units = Units.of(design)
    _require_variation(units, design)
    nodes = np.full(len(units), FEWEST_NODES)
    likelihood = RandomEffectLikelihood(
        design.regressors.matrix, design.response.y, units, latent, nodes
    )
    if (start := _start(likelihood, pooled)) is not None:
        likelihood, optimum = _solve_until_stable(likelihood, start, solve)
        if pooled.beaten_by(optimum.loglik):
            return _interior(likelihood, optimum, pooled)
    return _at_zero(likelihood, pooled)


def _require_variation(units: Units, design: Design) -> None:
    if units.lengths.max() == 1:
        raise NoEstimateError(
            f"Each {design.panel} has one row, so its effect cannot be told from the row's own error."
        )
    if not ((units.events > 0) & (units.events < units.lengths)).any():
        raise NoEstimateError(
            f"The outcome never varies within a {design.panel}, so σᵤ has no finite estimate."
        )


def _start(likelihood: RandomEffectLikelihood, pooled: Pooled) -> Floats | None:
    """None if the maximum is at sigma = 0: the likelihood falls from there, and is lower farther out too.

    Its slope in sigma^2 there is half the sum over units of (sum_t l')^2 + sum_t l''.
    """
    design, latent, weights = pooled.fit.design, likelihood.latent, likelihood.units.weights
    effect, (eta,) = unit_effect(design), pooled.fit.eta(slice(None))
    jet = latent.link.loglik(design.response.y, eta)
    slopes = np.asarray(jet.first[0])
    if weights @ (effect.sums(slopes) ** 2 + effect.sums(np.asarray(jet.second[0][0]))) > 0:
        return pooled.scaled(
            _rough_rho(
                design.response.y - latent.link.probability(eta).value, design, likelihood.units
            ),
            latent,
        )
    trials = [pooled.scaled(rho, latent) for rho in TRIAL_RHOS]
    return next(
        (trial for trial in trials if pooled.beaten_by(float(weights @ likelihood.logliks(trial)))),
        None,
    )


def _rough_rho(residuals: Floats, design: Design, units: Units) -> float:
    """The residuals' correlation within units, turned into the latent one as for events with even chances."""
    effect = unit_effect(design)
    squares = effect.sums(residuals * residuals)
    correlation = (
        units.weights
        @ (effect.sums(residuals) ** 2 - squares)
        / (units.weights @ (squares * (units.lengths - 1)))
    )
    return float(np.clip(np.sin(np.pi / 2 * correlation), 0.02, 0.95))


def _solve_until_stable(
    likelihood: RandomEffectLikelihood, start: Floats, solve: Solver
) -> tuple[RandomEffectLikelihood, Optimum]:
    """The nodes are chosen at the start, and judged again at each maximum."""
    likelihood = likelihood.refined(start, *likelihood.changes(start))
    for attempt in range(MOST_ROUNDS):
        optimum = solve(likelihood, start, patient=bool(attempt))
        start, weights = optimum.parameters, likelihood.units.weights
        logliks, changes = likelihood.changes(start)
        if likelihood.in_the_limit(start) > weights @ (logliks - changes):
            raise NoEstimateError(UNBOUNDED)
        if optimum.converged and np.average(changes, weights=weights) <= STABLE:
            return likelihood, optimum
        finer = likelihood.refined(start, logliks, changes)
        if attempt and np.array_equal(finer.nodes, likelihood.nodes):
            break
        likelihood = replace(finer, near_optimum=True)
    raise NoEstimateError(UNSTABLE)


def _interior(likelihood: RandomEffectLikelihood, optimum: Optimum, pooled: Pooled) -> Fit:
    """Intervals come from log sigma, as in Stata. A bootstrap keeps sigma itself, since a replicate's may be zero."""
    sigma, logged = optimum.parameters[-1], pooled.fit.design.model.se.kind != "bootstrap"
    rate = sigma if logged else np.sign(sigma)  # d sigma / d the new parameter
    rates = np.append(np.ones(len(optimum.parameters) - 1), rate)
    scores = cache(lambda: likelihood.scores(optimum.parameters) * np.array([[1], [rate]]))
    separation = pooled.fit.separation
    return replace(
        _with_sigma(likelihood, pooled, optimum.loglik, logged=logged),
        separation=separation and replace(separation, far=separation.far * (1 + abs(sigma))),
        parameters=np.append(optimum.parameters[:-1], np.log(abs(sigma)) if logged else abs(sigma)),
        information=optimum.information * np.outer(rates, rates),
        scores=lambda rows: list(scores()[:, rows]),
    )


def _at_zero(likelihood: RandomEffectLikelihood, pooled: Pooled) -> Fit:
    """Nothing that is reported has a slope in sigma here, so its information only has to be invertible."""
    information = np.pad(pooled.fit.information, (0, 1))
    information[-1, -1] = 1
    return replace(
        _with_sigma(likelihood, pooled, pooled.loglik, logged=False),
        parameters=np.append(pooled.fit.parameters, 0),
        information=information,
        scores=lambda rows: [*pooled.fit.scores(rows), 0.0],
        notes=(*pooled.fit.notes, AT_ZERO),
    )


def _with_sigma(
    likelihood: RandomEffectLikelihood, pooled: Pooled, loglik: float, *, logged: bool
) -> Fit:
    """The pooled fit with a second index, but not yet its parameter."""
    design = pooled.fit.design

    def sigma_of(eta: Sequence[Floats]) -> Jet:
        return Jet.index(eta, 1).exp() if logged else Jet.index(eta, 1)

    scalars = _scalars(POSITIVE if logged else NOT_NEGATIVE, likelihood.latent.variance)
    return replace(
        pooled.fit,
        equations=[*pooled.fit.equations, Equation.parameter(design, scalars)],
        scales=integrated_scales(likelihood.latent, design, sigma_of),
        statistics=lambda: _statistics(design, loglik, pooled.loglik, int(likelihood.nodes.max())),
    )


def _scalars(to_sigma: Transform, variance: float) -> dict[str, Transform]:
    def to_rho(value: float) -> tuple[float, float]:
        sigma, slope = to_sigma.apply(value)
        share = variance / (sigma * sigma + variance)
        return 1 - share, 2 * sigma * slope * share * share / variance

    return {"(sigma_u)": to_sigma, "(rho)": Transform(to_rho, None)}


def _statistics(design: Design, loglik: float, pooled: float, nodes: int) -> Statistics:
    assert design.panel
    criteria = information_criteria(loglik, design.regressors.matrix.width + 1, design.n)
    test = (
        {"rho_chi2": _boundary_test(loglik, pooled)} if design.model.se.kind == "classical" else {}
    )
    return {"groups": design.count_groups(design.panel), "nodes": nodes, **criteria, **test}


def _boundary_test(loglik: float, pooled: float) -> Statistic:
    """Under rho = 0 the statistic is zero half the time, and otherwise chi-squared(1) (Self and Liang 1987)."""
    chi2 = 2 * (loglik - pooled)
    return Statistic(chi2, None, float(chdtrc(1, chi2)) / 2 if chi2 > 0 else 1.0)
