"""Means as least squares fits, so that their errors follow the same rules as a model's."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from regbook.arrays import Floats, Ints
from regbook.design.design import Design
from regbook.design.regressors import build_regressors
from regbook.design.response import Response
from regbook.design.sample import Sample
from regbook.design.specification import specify
from regbook.errors import NoEstimateError
from regbook.inference.bootstrap import draw_counts
from regbook.inference.estimates import Estimates
from regbook.inference.sandwich import cluster_names, error_rule, variance
from regbook.inference.uncertainty import Uncertain, by_delta_method, by_replicates
from regbook.model.fit import Fit
from regbook.model.linear import fit_linear
from regbook.results.records import Subject
from regbook.spec.sampling import StandardErrors
from regbook.spec.study import Model


def linear_design(model: Model, sample: Sample, y: Floats, weights: Floats | None) -> Design:
    key = "regressors of a mean", model.terms
    regressors = sample.remember(
        key, lambda: build_regressors(specify(model.terms, sample), sample)
    )
    return Design(model, sample, Response(y), regressors, weights)


def mean_design(fit: Fit, design: Design, rows: Ints, y: Floats, weights: Floats | None) -> Design:
    """An intercept alone for these rows of the design, with the fit's clusters and a formula for its errors."""
    se, clusters = design.model.se, cluster_names(fit)
    if clusters or se.kind == "bootstrap":
        se = StandardErrors(kind="cluster" if clusters else "robust", cluster=clusters)
    model = Model("", design.model.outcome, (), (), se=se, weights=design.model.weights)
    mean = linear_design(model, design.sample.take(rows), y, weights)
    return replace(mean, panel=design.panel, whole_units=design.whole_units)


def contrasts(design: Design, weights: Floats) -> Uncertain:
    """These combinations, (q, columns of X), of the least squares coefficients."""

    def measure(fit: Fit) -> Estimates:
        jacobian = fit.jacobian([weights])
        return Estimates.of([Subject()] * len(weights), weights @ fit.coefficients[0], jacobian)

    fit = fit_linear(design, {})
    if design.model.se.kind != "bootstrap":
        return by_delta_method(measure(fit), fit, variance(fit), error_rule(fit).df)
    draws = np.full((design.model.se.bootstrap, len(weights)), np.nan)
    for replicate, draw in enumerate(draws):
        with suppress(NoEstimateError):
            draw[:] = (
                weights
                @ fit_linear(design.resampled(draw_counts(design, replicate)), {}).coefficients[0]
            )
    return by_replicates(measure(fit), fit, draws)


def mean_with_error(design: Design) -> Uncertain:
    """With too few rows or clusters, the mean has no variance."""
    try:
        return contrasts(design, np.ones((1, 1)))
    except NoEstimateError:
        alone = Estimates.of(
            [Subject()], np.array([design.mean(design.response.y)]), np.zeros((1, 0))
        )
        return Uncertain(alone, np.full(1, np.nan), lambda _: np.full((1, 1), np.nan), None)


def about(found: Uncertain, subjects: list[Subject]) -> Uncertain:
    return replace(found, estimates=replace(found.estimates, subjects=subjects))
