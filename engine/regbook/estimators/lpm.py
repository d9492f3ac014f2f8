"""The linear probability model."""

from dataclasses import replace

import numpy as np

from regbook.design.design import Design
from regbook.estimators.ols import OLS
from regbook.model.fit import Fit, Statistic
from regbook.model.jet import linear_index
from regbook.model.linear import fit_linear
from regbook.model.newton import Solver
from regbook.results.records import Traits


def _fit(design: Design, _: Solver) -> Fit:
    scales = ("probability", "index") if design.model.limits else ("probability", "index", "mean")
    fit = fit_linear(design, dict.fromkeys(scales, linear_index))

    def statistics() -> dict[str, float | Statistic]:
        outside = np.abs(fit.design.response.y - fit.scores(slice(None))[0] - 0.5) > 0.5 + 1e-10
        return {**fit.statistics(), "outside_unit": fit.design.count(outside)}

    return replace(fit, statistics=statistics)


LPM = replace(
    OLS,
    name="lpm",
    title="LPM",
    method="Linear probability model: least squares on the 0/1 event.",
    outcome="event",
    fit=_fit,
    traits=Traits("Linear probability", linear=True),
)
