"""The analytical bias correction of Fernández-Val (2009) and Fernández-Val and Weidner (2016).

Let u be a row's score in its index, h = -E[u'], c = E[u u'] and z = F' F'' / (F (1 - F)). The row's
group g has the information H_g = sum w h, and its effect has the variance v_g. Noise in that effect
gives the row's weighted score the expectation

    m = w (s c / H_g - (c + z / 2) v_g),

summed over the effects. s is the part of the weight w that scales a row and does not repeat it;
without such weights, m = -z / (2 H_g). The bias of all the parameters is then I^-1 [Z, D]' m.
Regressors must be strictly exogenous.
"""

from dataclasses import dataclass, replace

import numpy as np

from regbook.arrays import Floats
from regbook.design.absorbed.system import LevelSystem
from regbook.design.absorbed.within import AbsorbingMatrix
from regbook.design.design import Design
from regbook.model.absorbed.eliminated import eliminate
from regbook.model.absorbed.groups import group_statistics
from regbook.model.absorbed.likelihood import AbsorbingLikelihood
from regbook.model.absorbed.noise import Noise, distinct_effects, effect_variance, scaling
from regbook.model.binary import Link
from regbook.model.fit import Fit
from regbook.model.newton import Solver
from regbook.model.symmetric import solve_symmetric


@dataclass(frozen=True)
class Expansion:
    """The terms of the bias at some parameters, by row."""

    system: LevelSystem  # with the weights w h
    drift: Floats  # m
    variance: Floats  # v, summed over the effects

    def noise(self) -> Noise:
        """What the effects add to each row's index, given the slopes."""
        dummies = self.system.dummies
        bias_of_effects = self.system.solve(dummies.cross(self.drift))
        return Noise(dummies.dot(bias_of_effects), self.variance)


def corrected(link: Link, plain: Fit, solve: Solver) -> Fit:
    """Correct the slopes, fit the effects again given those, and take the errors there."""
    design = plain.design
    matrix = design.regressors.absorbing
    likelihood = AbsorbingLikelihood(link.row_loglik, design.response, [matrix], design.weights)
    slopes, start = _without_bias(matrix, plain.parameters, _expand(link, design, plain.parameters))

    effects_alone = AbsorbingMatrix(matrix.dense[:0], dummies=matrix.dummies)
    given_slopes = replace(likelihood, matrices=[effects_alone], offset=matrix.slopes.dot(slopes))
    effects = solve(given_slopes, start).required().parameters
    parameters = np.concatenate([slopes, effects])

    if design.model.information == "expected":
        curvature = replace(likelihood, loglik=link.expected)(parameters)
    else:
        curvature = likelihood(parameters)
    return replace(
        plain,
        parameters=parameters,
        information=curvature.information,
        effects=curvature.effects,
        noise=_expand(link, design, parameters).noise(),
        scores=lambda rows: likelihood.jet(parameters, rows).first,
        statistics=lambda: dict(group_statistics(design, plain.whole)),
    )


def _without_bias(
    matrix: AbsorbingMatrix, parameters: Floats, expansion: Expansion
) -> tuple[Floats, Floats]:
    """The corrected slopes, and the effects that go with them to first order."""
    weights = expansion.system.weights
    information, eliminated = eliminate(
        matrix.full_gram(weights), matrix.level_sums(weights), expansion.system
    )
    bias = solve_symmetric(information, eliminated.reduce(matrix.full_cross(expansion.drift)))
    slopes, effects = np.split(parameters, [len(bias)])
    return slopes - bias, effects + eliminated.projection @ bias


def _expand(link: Link, design: Design, parameters: Floats) -> Expansion:
    """The letters are those of the formula above."""
    matrix = design.regressors.absorbing
    index = matrix.dot(parameters)
    event, other = link.both(index)
    h, c = np.zeros((2, design.rows))
    for outcome in event, other:
        chance, score = np.exp(outcome.value), outcome.first[0]
        h += chance * score * score
        c += chance * score * outcome.second[0][0]
    z = (event.first[0] - other.first[0]) * link.probability(index).second[0][0]

    system = LevelSystem(matrix.dummies, design.weighted(h))
    drift, variance = np.zeros((2, design.rows))
    for effect, span in distinct_effects(matrix.dummies):
        v = effect_variance(design, system, effect, span)
        one_over_information = system.inverse[span].take(effect.levels)
        drift += scaling(design, effect) * c * one_over_information - (c + z / 2) * v
        variance += v
    return Expansion(system, design.weighted(drift), variance)
