"""Cragg's hurdle: a probit for being inside the limits, and a truncated normal for the amount there.

Its indices are mu, the probit's, and log sigma. The two parts share no parameter, so they are fitted apart.
"""

from collections.abc import Sequence

import numpy as np

from regbook.arrays import Floats, Numbers
from regbook.design.blocks import total
from regbook.design.design import Design
from regbook.design.response import Response
from regbook.estimators import tobit, truncated
from regbook.estimators.selection import SelectionDesign, with_selection
from regbook.estimators.two_parts import (
    EQUATIONS,
    SELECTED_ROWS,
    FirstStep,
    fit_first,
    two_part_scales,
)
from regbook.model import normal
from regbook.model.estimates import POSITIVE
from regbook.model.estimator import Estimator
from regbook.model.fit import Equation, Fit, Statistics
from regbook.model.jet import Jet
from regbook.model.likelihood import likelihood_ratio, likelihood_statistics
from regbook.model.newton import Solver, maximize
from regbook.model.symmetric import solve_symmetric
from regbook.results.records import Label, Traits

SPANNED = 1e-9  # the share of a column's variation that others may leave unexplained


def _conditional_mean(response: Response, eta: Sequence[Floats]) -> Jet:
    return (
        normal.Window(response, eta[::2])
        .conditional_mean()
        .of(Jet.index(eta, 0), Jet.index(eta, 2))
    )


def _fit(whole: Design, solve: Solver) -> Fit:
    first = fit_first(whole, solve)
    design, probit, amount = (
        first.design,
        first.probit,
        truncated.solve_truncated(first.selected, solve),
    )
    columns, width = design.regressors.matrix.width, len(amount.parameters) + len(probit.parameters)
    of_amount, of_probit = np.r_[:columns, width - 1], np.r_[columns : width - 1]
    parameters, information = np.zeros(width), np.zeros((width, width))
    for places, part in (of_amount, amount), (of_probit, probit):
        parameters[places], information[np.ix_(places, places)] = part.parameters, part.information

    def scores(rows: slice) -> list[Numbers]:
        response = design.response[rows]
        in_mu, in_sigma = truncated.loglik(response, fit.eta(rows)[::2]).first
        inside = response.selected
        return [np.where(inside, in_mu, 0), first.scores(rows), np.where(inside, in_sigma, 0)]

    fit: Fit = Fit(
        design,
        [*first.equations, Equation.parameter(design, {"(sigma)": POSITIVE})],
        parameters,
        information,
        scores,
        two_part_scales(design, _conditional_mean),
        statistics=lambda: _statistics(fit, first, first.statistic("loglik") + amount.loglik),
        restrictions=lambda: {} if design.model.se.kind == "classical" else _as_tobit(fit),
        separation=first.separation,
        notes=first.notes,
    )
    return fit


def _statistics(fit: Fit, first: FirstStep, loglik: float) -> Statistics:
    design, width = fit.design, len(fit.parameters)
    null = first.statistic("loglik_null") + truncated.null_loglik(first.selected)
    statistics = {
        "n_selected": first.selected.n,
        **likelihood_statistics(design, loglik, null, width, width - 3),
    }
    if design.model.se.kind == "classical" and (nesting := _nesting(fit)) is not None:
        restricted = maximize(tobit.PROBLEM.likelihood(design), tobit.normal_start(design))
        if restricted.converged:
            statistics["tobit_chi2"] = likelihood_ratio(loglik, restricted.loglik, len(nesting))
    return statistics


def _nesting(fit: Fit) -> Floats | None:
    """Tobit is the hurdle whose probit index is (mu - L) / sigma, or minus that below an upper limit.

    So it is nested if there is one fixed limit, and an A with Z_main = Z_first A. This gives that A.
    """
    limits = fit.design.response.lower, fit.design.response.upper
    fixed = [limit for limit in limits if isinstance(limit, float)]
    assert isinstance(fit.design, SelectionDesign)
    partial = fit.design.complete is not None or fit.design.response.certain is not None
    if len(fixed) < 2 or np.isfinite(fixed).all() or partial:
        return None
    main, first = (index.regressors.matrix for index in fit.equations[:2])
    (cross,) = total(lambda rows: [first[rows].gram(None, main[rows])], main.blocks)
    mapping, squares = solve_symmetric(first.full_gram(), cross), main.full_gram().diagonal()
    return mapping if (squares - (cross * mapping).sum(axis=0) <= SPANNED * squares).all() else None


def _as_tobit(fit: Fit) -> dict[str, tuple[Floats, Floats]]:
    """The probit's coefficients less those that Tobit implies."""
    if (nesting := _nesting(fit)) is None:
        return {}
    (main, first, scalar), response, regressors = (
        fit.spans,
        fit.design.response,
        fit.equations[1].regressors,
    )
    sign, limit = (1, response.lower) if response.has_lower else (-1, response.upper)
    in_main = nesting * (sign * np.exp(-fit.parameters[scalar]))
    implied = in_main @ fit.parameters[main] - in_main[:, 0] * limit
    jacobian = np.hstack([-in_main, np.eye(len(nesting)), implied[:, None]])
    transform = regressors.transform[regressors.kept]
    return {"tobit_chi2": (transform @ (fit.parameters[first] - implied), transform @ jacobian)}


HURDLE = Estimator(
    "hurdle",
    "Hurdle",
    "Cragg's hurdle model: a probit for being inside the limits, and a truncated normal regression for the amount "
    "there. The test against Tobit is a likelihood-ratio test with classical errors, and otherwise a Wald test.",
    "censored",
    _fit,
    traits=Traits(
        equations=EQUATIONS,
        parameters={"(sigma)": "σ"},
        statistics={
            **SELECTED_ROWS,
            "tobit_chi2": Label("Test against Tobit, χ²", by_default=True),
        },
    ),
    adapt=with_selection,
)
