"""Tobit's one equation implies that beta / sigma equals the probit coefficients on being inside the limits."""

from dataclasses import replace

import numpy as np

from regbook.inference.estimates import Estimates
from regbook.model.fit import Fit
from regbook.quantities.coefficients import slopes
from regbook.quantities.request import Answer, Request
from regbook.spec.study import Model

PAIR = ("probit", "tobit")


def applies(model: Model, estimator: str) -> bool:
    """Between two limits, or with limits that vary, being inside is not a probit in the same regressors."""
    limits = (
        [limit for limit in (model.limits.lower, model.limits.upper) if limit is not None]
        if model.limits
        else []
    )
    one_fixed_limit = len(limits) == 1 and not isinstance(limits[0], str)
    return (
        one_fixed_limit
        and estimator in PAIR
        and set(PAIR) <= set(model.estimators)
        and not model.varied_from
    )


def answer(request: Request) -> Answer:
    if request.estimator.name == "probit":
        return request.rows(slopes)
    if request.fit.design.response.has_lower:
        return request.rows(lambda fit: _standardized(fit, 1))
    note = request.note(
        "Tobit's signs are reversed, since a higher index leaves the range below an upper limit."
    )
    return request.rows(lambda fit: _standardized(fit, -1), note)


def _standardized(fit: Fit, sign: int) -> Estimates:
    found, log_sigma = slopes(fit), fit.spans[1].start
    factor = sign * np.exp(-fit.parameters[log_sigma])
    values, jacobian = factor * found.values, factor * found.jacobian
    jacobian[:, log_sigma] = -values
    return replace(found, values=values, jacobian=jacobian)
