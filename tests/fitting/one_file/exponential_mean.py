"""A whole estimator: the Poisson quasi-likelihood for a mean of exp(index)."""

import numpy as np

from regbook.model.estimator import Estimator
from regbook.model.fit import Equation, Fit
from regbook.model.jet import Jet
from regbook.model.likelihood import IndexLikelihood


def mean(response, eta):
    return Jet.index(eta, 0).exp()


def loglik(response, eta):
    return Jet.index(eta, 0).times(response.y) - mean(response, eta)


def fit(design, solve):
    likelihood = IndexLikelihood.on(design, loglik, design.regressors)
    optimum = solve(likelihood, np.zeros(design.regressors.matrix.width)).required()
    return Fit(
        design,
        [Equation(design.regressors)],
        optimum.parameters,
        optimum.information,
        scores=lambda rows: likelihood.jet(optimum.parameters, rows).first,
        scales={"mean": mean},
    )


ESTIMATOR = Estimator("exponential_mean", "Exponential", "An exponential mean.", "amount", fit)
