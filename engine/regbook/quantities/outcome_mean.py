"""The mean of the outcome in the rows that a column fitted, or in some of them."""

from dataclasses import replace

import numpy as np

from regbook.arrays import Ints
from regbook.data.dataset import Dataset
from regbook.design.design import Design
from regbook.errors import NoEstimateError, located, refusal
from regbook.inference.estimates import Estimates
from regbook.model.fit import AS_IS, Fit
from regbook.quantities.means import mean_design, mean_with_error
from regbook.quantities.request import THIS_COLUMN, Answer, Output, Request
from regbook.results.records import Subject
from regbook.spec.schema import OutcomeMean
from regbook.spec.study import Spec

UNTESTED = replace(AS_IS, null=None)


def check(spec: Spec, name: str, quantity: OutcomeMean, dataset: Dataset) -> None:
    with located(spec.place("quantities", name, "where")):
        if quantity.where and not dataset.holds(quantity.where).any():
            raise refusal(
                f"`{quantity.where}` holds in no row.", "Check the condition against the data."
            )


def answer(request: Request, quantity: OutcomeMean) -> Answer:
    design = request.fit.design
    holds = design.sample.dataset.holds(quantity.where) if quantity.where else None

    def chosen(design: Design) -> Ints:
        observed = ~np.isnan(design.response.y)
        return np.flatnonzero(observed if holds is None else observed & holds[design.sample.rows])

    def measure(fit: Fit) -> Estimates:
        weights = fit.design.weights_within(chosen(fit.design))
        mean = weights @ np.nan_to_num(fit.design.response.y) / weights.sum()
        # It is no function of the parameters. A Jacobian of zeros would say that it is fixed.
        return Estimates.of(
            [Subject()], np.array([mean]), np.full((1, fit.jacobian_width), np.nan), UNTESTED
        )

    if not len(rows := chosen(design)):
        raise NoEstimateError("No row of this column's sample meets the condition.")
    if request.model.se.kind == "bootstrap":
        return request.rows(measure)
    weights = None if design.weights is None else design.weights[rows]
    found = mean_with_error(
        mean_design(request.fit, design, rows, design.response.y[rows], weights)
    )
    return Output(
        tuple(replace(found, estimates=measure(request.fit)).rows(THIS_COLUMN, request.name))
    )
