"""What a spec should give, by the slowest and plainest means, following the docs alone.

Nothing here imports regbook. Fixed effects are dense dummies, frequency weights are repeated rows,
derivatives are numerical, separation is a linear program, and ranks are singular values.
"""

import numpy as np

from differential.brute.design import Design
from differential.brute.errors import Errors
from differential.brute.fit import NoFit, fit_model
from differential.brute.margins import margins
from differential.brute.numbers import Key, coefficients, fit_statistics, joint_test
from differential.brute.sample import select_rows

QUANTITIES = {"effects": margins, "predictions": margins, "test": joint_test}


def expected_numbers(case):
    """Each number by its key. One that is withheld is NaN, or has no key."""
    numbers = {}
    model = case.spec["models"]["m"]
    for sample, condition in model.get("split", {"": True}).items():
        design = Design(case, select_rows(case, condition))
        for estimator in model["estimators"]:
            with np.errstate(all="ignore"):
                rows = list(_column(design, estimator, case.spec["quantities"]))
            for quantity, subject, number in rows:
                numbers[Key(sample, estimator, quantity, *subject)] = number
    return numbers


def _column(design, estimator, quantities):
    try:
        fit = fit_model(design, estimator)
    except NoFit:
        return
    errors = Errors(fit)
    for subject, number in coefficients(fit, errors):
        yield "coefficients", subject, number
    for subject, number in fit_statistics(fit):
        yield "fit", subject, number
    for name, quantity in quantities.items():
        if estimator in quantity.get("estimators", [estimator]):
            for subject, number in QUANTITIES[quantity["type"]](fit, errors, quantity):
                yield name, subject, number
