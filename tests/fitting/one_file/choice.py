"""A whole estimator with an equation for each category but the first: the multinomial logit."""

from functools import partial, reduce
from operator import add

import numpy as np

from regbook.model.estimator import Estimator
from regbook.model.fit import Equation, Fit
from regbook.model.jet import Jet
from regbook.model.likelihood import IndexLikelihood


def log_probability(level, response, eta):
    indices = [Jet.index(eta, place) for place in range(len(eta))]
    indices.insert(0, indices[0].times(0.0))
    return indices[level] - reduce(add, (index.exp() for index in indices)).log()


def probability(level, response, eta):
    return log_probability(level, response, eta).exp()


def loglik(response, eta):
    levels = range(len(eta) + 1)
    return reduce(add, (log_probability(k, response, eta).times(response.y == k) for k in levels))


def fit(design, solve):
    levels = design.response.levels
    equations = [Equation(design.regressors, role="category", category=each) for each in levels[1:]]
    likelihood = IndexLikelihood.on(design, loglik, *(each.regressors for each in equations))
    optimum = solve(likelihood, np.zeros(likelihood.spans[-1].stop)).required()
    chances = {level: partial(probability, place) for place, level in enumerate(levels)}
    return Fit(
        design,
        equations,
        optimum.parameters,
        optimum.information,
        scores=lambda rows: likelihood.jet(optimum.parameters, rows).first,
        scales={"probability": chances},
    )


ESTIMATOR = Estimator("choice", "Choice", "A multinomial logit.", "categories", fit)
