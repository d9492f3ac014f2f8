"""Heckman's selection model by maximum likelihood. Its indices are mu, the probit's, log sigma and atanh rho."""

from collections.abc import Sequence

import numpy as np

from regbook.arrays import Floats
from regbook.design.design import Design
from regbook.design.response import Response
from regbook.errors import NoEstimateError
from regbook.estimators import tobit
from regbook.estimators.heckman_twostep import (
    identification_notes,
    second_step,
    selected_mean,
    uncorrelated,
)
from regbook.estimators.selection import SelectedResponse, with_selection
from regbook.estimators.two_parts import (
    EQUATIONS,
    SELECTED_ROWS,
    FirstStep,
    fit_first,
    knowing_sure_rows,
    two_part_scales,
)
from regbook.model import normal
from regbook.model.estimates import POSITIVE, Transform
from regbook.model.estimator import Estimator
from regbook.model.fit import Equation, Fit, Statistics
from regbook.model.jet import Jet
from regbook.model.likelihood import IndexLikelihood, information_criteria, likelihood_ratio
from regbook.model.newton import Bounded, Optimum, Solver
from regbook.results.records import Label, Traits

CORRELATION = Transform(lambda value: (float(np.tanh(value)), float(np.cosh(value) ** -2)), 0.0)
WIDEST_START = 0.9
BOUND = 5.0  # on atanh rho: beyond it, rho is within 0.0001 of its bound


def loglik(response: Response, eta: Sequence[Floats]) -> Jet:
    """log Phi(-w) if not selected; else log Phi(q) + log phi(z) - log sigma.

    Here w is the probit's index, z = (y - mu) / sigma, and q = w cosh t + z sinh t with rho = tanh t.
    """
    assert isinstance(response, SelectedResponse)
    s, w, log_sigma, t = response.selected.astype(float), eta[1], eta[2][:1], eta[3][:1]
    y = np.where(response.selected, response.y, eta[0])
    precision, sinh, cosh = s * np.exp(-log_sigma), s * np.sinh(t), s * np.cosh(t)
    z = (y - eta[0]) * precision
    in_w, z_sinh, z_cosh = cosh + (s - 1), z * sinh, z * cosh
    q = w * in_w + z_sinh
    mu_sigma, mu_t = sinh * precision, -cosh * precision
    bends = (
        (0.0, 0.0, mu_sigma, mu_t),
        (0.0, 0.0, 0.0, sinh),
        (mu_sigma, 0.0, z_sinh, -z_cosh),
        (mu_t, sinh, -z_cosh, s * q),
    )
    selection = normal.log_cdf(q).of(Jet(q, (-mu_sigma, in_w, -z_sinh, w * sinh + z_cosh), bends))
    density = normal.log_density(y, (eta[0], log_sigma)).times(s)
    return selection + density.of(Jet.index(eta, 0), Jet.index(eta, 2))


def _conditional_mean(_: Response, eta: Sequence[Floats]) -> Jet:
    rho = np.tanh(eta[3])
    slope = 1 - rho * rho
    return selected_mean(
        eta,
        Jet.of_one(rho, slope, -2 * rho * slope).of(Jet.index(eta, 3)) * Jet.index(eta, 2).exp(),
    )


def _independent(first: FirstStep) -> tuple[Floats, float]:
    """The maximum at rho = 0: least squares and the probit, apart."""
    *coefficients, log_sigma = tobit.normal_start(first.selected)
    outcome = -first.selected.total_weight * (log_sigma + normal.LOG_ROOT_TWO_PI + 0.5)
    return np.r_[coefficients, first.probit.parameters, log_sigma, 0], first.statistic(
        "loglik"
    ) + outcome


def _two_step(first: FirstStep) -> Floats:
    second = second_step(first)
    t = np.arctanh(np.clip(second.rho, -WIDEST_START, WIDEST_START))
    return np.r_[
        second.coefficients[:-1], first.probit.parameters, 0.5 * np.log(second.variance), t
    ]


def _solve(likelihood: IndexLikelihood, first: FirstStep, solve: Solver) -> tuple[Optimum, float]:
    """The likelihood may have several maxima. The two-step estimates are consistent, so they start nearest the right
    one; if that leads nowhere, or below the fit with rho = 0, that fit is the next start."""
    independent, restricted = _independent(first)
    bounded = Bounded(likelihood, lambda parameters: abs(parameters[-1]) > BOUND)

    def is_maximum(optimum: Optimum) -> bool:
        return optimum.converged and optimum.loglik >= restricted - 1e-9 * abs(restricted)

    tried = [solve(bounded, _two_step(first))]
    if not is_maximum(tried[0]):
        tried.append(solve(bounded, independent))
    if is_maximum(tried[-1]):
        return tried[-1], restricted
    if any(bounded.outside(optimum.parameters) for optimum in tried):
        raise NoEstimateError(
            "The likelihood rises as ρ goes to 1 or −1, so it has no maximum. Try `heckman_twostep`, or `tobit` if "
            "the outcome itself decides selection."
        )
    raise NoEstimateError("The likelihood did not converge to a maximum. Try `heckman_twostep`.")


def _fit(whole: Design, solve: Solver) -> Fit:
    first = fit_first(whole, solve)
    design = first.design
    scalars = [
        Equation.parameter(design, each) for each in ({"(sigma)": POSITIVE}, {"(rho)": CORRELATION})
    ]
    equations = [*first.equations, *scalars]
    likelihood = IndexLikelihood.on(
        design, knowing_sure_rows(loglik), *(each.regressors for each in equations)
    )
    optimum, restricted = _solve(likelihood, first, solve)
    classical = design.model.se.kind == "classical"

    def statistics() -> Statistics:
        test = {"rho_chi2": likelihood_ratio(optimum.loglik, restricted, 1)} if classical else {}
        criteria = information_criteria(optimum.loglik, len(optimum.parameters), design.n)
        return {"n_selected": first.selected.n, **criteria, **test}

    fit: Fit = Fit(
        design,
        equations,
        optimum.parameters,
        optimum.information,
        scores=lambda rows: likelihood.jet(optimum.parameters, rows).first,
        scales=two_part_scales(design, _conditional_mean),
        statistics=statistics,
        restrictions=lambda: {} if classical else uncorrelated(fit),
        separation=first.separation,
        notes=(*first.notes, *identification_notes(first)),
    )
    return fit


HECKMAN = Estimator(
    "heckman",
    "Heckman",
    "Heckman's selection model: maximum likelihood for a normal outcome whose error is correlated with that of a "
    "probit for being selected. The test of ρ = 0 is a likelihood-ratio test with classical errors, and otherwise "
    "a Wald test.",
    "amount",
    _fit,
    traits=Traits(
        equations=EQUATIONS,
        parameters={"(sigma)": "σ", "(rho)": "ρ"},
        statistics={
            **SELECTED_ROWS,
            "rho_chi2": Label("Test of ρ = 0, χ²", by_default=True),
        },
    ),
    adapt=with_selection,
    reports_mean="without_limits",
)
