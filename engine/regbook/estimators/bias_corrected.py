"""Logit and probit with fixed effects, less their incidental-parameter bias."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from regbook.estimators.logit import LOGISTIC, LOGIT
from regbook.estimators.probit import NORMAL, PROBIT
from regbook.model.absorbed.correction import fit_corrected
from regbook.model.binary import Link
from regbook.model.estimator import Estimator
from regbook.results.records import Traits
from regbook.spec.study import Model


def _needs_effects(model: Model) -> Iterator[tuple[str, str, str]]:
    if len(model.absorb) not in (1, 2):
        key = "absorb" if model.absorb else "estimators"
        remedy = "Name one or two, as in `absorb: [person, year]`"
        yield key, "corrects for one or two fixed effects", remedy


def _corrected(plain: Estimator, link: Link) -> Estimator:
    return replace(
        plain,
        name=f"{plain.name}_bc",
        title=f"Bias-corrected {plain.name}",
        method=f"Bias-corrected {plain.name}: maximum likelihood with fixed effects, less the incidental-parameter "
        "bias of coefficients and average effects by the analytical correction of Fernández-Val and Weidner (2016).",
        fit=partial(fit_corrected, link),
        traits=Traits(),
        check=_needs_effects,
        checks={},
        maximizes_likelihood=False,
    )


LOGIT_BC = _corrected(LOGIT, LOGISTIC)
PROBIT_BC = _corrected(PROBIT, NORMAL)
