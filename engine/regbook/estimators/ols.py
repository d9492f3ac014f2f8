"""Least squares on an amount."""

from regbook.design.design import Design
from regbook.design.response import is_binary
from regbook.model.estimator import LINEAR_ERRORS, LINEAR_WEIGHTS, Estimator
from regbook.model.fit import Fit
from regbook.model.jet import linear_index
from regbook.model.linear import fit_linear
from regbook.model.newton import Solver
from regbook.results.records import Traits


def _fit(design: Design, _: Solver) -> Fit:
    scales = (
        ("mean", "index", "probability")
        if is_binary(design.model, design.sample)
        else ("mean", "index")
    )
    return fit_linear(design, dict.fromkeys(scales, linear_index))


OLS = Estimator(
    "ols",
    "OLS",
    "Ordinary least squares.",
    "amount",
    _fit,
    traits=Traits("Least squares", linear=True),
    errors=LINEAR_ERRORS,
    weights=LINEAR_WEIGHTS,
    expected_information=True,
    absorbs=True,
    drops_singletons=True,
)
