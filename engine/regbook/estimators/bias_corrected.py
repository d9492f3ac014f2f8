"""Logit and probit with fixed effects, less their incidental-parameter bias."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from regbook.design.design import Design
from regbook.errors import NoEstimateError, refusal
from regbook.estimators.fixed_effects import rows_per_group
from regbook.estimators.logit import LOGISTIC, LOGIT
from regbook.estimators.probit import NORMAL, PROBIT
from regbook.model.absorbed.correction import corrected
from regbook.model.absorbed.lagged import lagged_outcome
from regbook.model.absorbed.short_panels import MOST_BIAS, ShortPanel, measure_panel
from regbook.model.binary import Link, fit_binary
from regbook.model.estimator import Estimator
from regbook.model.fit import Doubt, Fit
from regbook.model.newton import Solver
from regbook.results.records import Subject, Traits
from regbook.spec.study import Model

BIASED_AVERAGE = (
    "With so few observations per group, the correction leaves this average too biased for its "
    "interval to hold. `lpm` does not have this bias."
)


def _fit(link: Link, name: str, design: Design, solve: Solver) -> Fit:
    """The corrected fit, if its intervals can be trusted. A replicate follows its sample."""
    if design.copies is not None:
        return corrected(link, fit_binary(link, design, solve), solve)

    _refuse_lagged_outcome(name, design)
    plain = fit_binary(link, design, solve)
    panel = measure_panel(link, plain)
    if not panel.can_be_corrected(is_logit=link is LOGISTIC):
        raise NoEstimateError(_too_short(plain))
    return replace(corrected(link, plain, solve), doubt=partial(_doubt, panel))


def _refuse_lagged_outcome(name: str, design: Design) -> None:
    if lag := lagged_outcome(design):
        model = design.model
        raise refusal(
            f"In model '{model.entry}', '{lag}' holds the outcome '{model.outcome}' of another "
            f"period, and the correction of {name} does not hold with such a regressor.",
            f"Leave it out of the regressors, or {name} out of `estimators`.",
            model.place("estimators"),
        )


def _too_short(plain: Fit) -> str:
    remedy = "`conditional_logit`, which has no such bias"
    if len(plain.design.model.absorb) > 1:
        remedy += ", with the smaller effect as `factor(...)`"
    return (
        f"With {rows_per_group(plain):.1f} observations per group, the correction leaves too much "
        f"bias for its intervals to hold in a sample of this size. Use `lpm`, or {remedy}."
    )


def _doubt(panel: ShortPanel, subject: Subject) -> Doubt | None:
    if panel.bias_of_average(subject, is_corrected=True) * panel.z > MOST_BIAS:
        return Doubt(BIASED_AVERAGE, keeps_estimate=False)
    return None


def _needs_effects(model: Model) -> Iterator[tuple[str, str, str]]:
    if len(model.absorb) not in (1, 2):
        key = "absorb" if model.absorb else "estimators"
        remedy = "Name one or two, as in `absorb: [person, year]`"
        yield key, "corrects for one or two fixed effects", remedy


def _with_correction(plain: Estimator, link: Link) -> Estimator:
    name, title = f"{plain.name}_bc", f"Bias-corrected {plain.name}"
    method = (
        f"{title}: maximum likelihood with fixed effects, less the incidental-parameter bias of "
        "coefficients and average effects by the analytical correction of Fernández-Val and "
        "Weidner (2016)."
    )
    return replace(
        plain,
        name=name,
        title=title,
        method=method,
        fit=partial(_fit, link, name),
        traits=Traits(),
        check=_needs_effects,
        checks={},
        refused_errors=("wild",),
        maximizes_likelihood=False,
    )


LOGIT_BC = _with_correction(LOGIT, LOGISTIC)
PROBIT_BC = _with_correction(PROBIT, NORMAL)
