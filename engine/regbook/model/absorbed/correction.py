"""The analytical incidental-parameter correction of Fernández-Val (2009) and Fernández-Val and Weidner (2016).

Let u be a row's score in its index, h = -E[u'], c = E[u u'] and z = F' F'' / (F (1 - F)). Noise in the effect of the
row's level g, whose variance is v_g = sum w s h / H_g^2 with H_g = sum w h, gives its weighted score the expectation

    m = w (s c / H_g - (c + z / 2) v_g),

summed over the effects; s is the part of the weight w that scales a row and does not repeat it. Without such weights
this is -z / (2 H_g). The bias of all the parameters is then I^-1 [Z, D]' m. Regressors must be strictly exogenous.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from regbook.arrays import Floats, Numbers
from regbook.design.absorbed.dummies import Dummies, Effect
from regbook.design.absorbed.system import LevelSystem
from regbook.design.absorbed.within import AbsorbingMatrix
from regbook.design.design import Design
from regbook.model.absorbed.eliminated import eliminate
from regbook.model.absorbed.groups import (
    group_statistics,
    short_panel_notes,
    very_short_panel_notes,
)
from regbook.model.absorbed.likelihood import AbsorbingLikelihood
from regbook.model.absorbed.noise import Noise
from regbook.model.binary import Link, fit_binary
from regbook.model.fit import Fit
from regbook.model.jet import per_row
from regbook.model.newton import Solver
from regbook.model.symmetric import solve_symmetric


@dataclass(frozen=True)
class Expansion:
    system: LevelSystem  # with the weights w h
    drift: Floats  # m
    variance: Floats  # v, summed over the effects


def fit_corrected(link: Link, whole: Design, solve: Solver) -> Fit:
    """Correct the slopes, fit the effects again given those, and take the errors at the new values."""
    plain = fit_binary(link, whole, solve)
    design, matrix = plain.design, plain.design.regressors.absorbing
    likelihood = AbsorbingLikelihood(link.row_loglik, design.response, [matrix], design.weights)
    parameters = _corrected(
        likelihood, plain.parameters, _expand(link, design, plain.parameters), solve
    )
    curved = (
        replace(likelihood, loglik=link.expected)
        if design.model.information == "expected"
        else likelihood
    )
    there, expansion = curved(parameters), _expand(link, design, parameters)
    bias = matrix.dummies.dot(expansion.system.solve(matrix.dummies.cross(expansion.drift)))
    return replace(
        plain,
        parameters=parameters,
        information=there.information,
        effects=there.effects,
        noise=Noise(bias, expansion.variance),
        scores=lambda rows: likelihood.jet(parameters, rows).first,
        statistics=lambda: group_statistics(design, whole),
        notes=(
            *(note for note in plain.notes if note not in short_panel_notes(design)),
            *very_short_panel_notes(design),
        ),
    )


def _corrected(
    likelihood: AbsorbingLikelihood, parameters: Floats, expansion: Expansion, solve: Solver
) -> Floats:
    matrix, weights = likelihood.matrix, expansion.system.weights
    information, effects = eliminate(
        matrix.full_gram(weights), matrix.level_sums(weights), expansion.system
    )
    bias = solve_symmetric(information, effects.reduce(matrix.full_cross(expansion.drift)))
    slopes, start = (
        parameters[: len(bias)] - bias,
        parameters[len(bias) :] + effects.projection @ bias,
    )
    alone = AbsorbingMatrix(matrix.dense[:0], dummies=matrix.dummies)
    given = replace(likelihood, matrices=[alone], offset=matrix.slopes.dot(slopes))
    return np.concatenate([slopes, solve(given, start).required().parameters])


def _expand(link: Link, design: Design, parameters: Floats) -> Expansion:
    dummies, eta = design.regressors.absorbing.dummies, design.regressors.matrix.dot(parameters)
    event, other = link.both(eta)
    chances = [(np.exp(jet.value) * jet.first[0], jet) for jet in (event, other)]
    h = design.weighted(per_row(sum(pull * jet.first[0] for pull, jet in chances), design.rows))
    c = sum(pull * jet.second[0][0] for pull, jet in chances)
    z = (event.first[0] - other.first[0]) * link.probability(eta).second[0][0]
    system = LevelSystem(dummies, h)
    drift, variance = np.zeros(design.rows), np.zeros(design.rows)
    for effect, span in _distinct_effects(dummies):
        scaling, inverse = _scaling(design, effect), system.inverse[span]
        spread = (effect.sums(h * scaling) * inverse * inverse).take(effect.levels)
        drift += scaling * c * inverse.take(effect.levels) - (c + z / 2) * spread
        variance += spread
    return Expansion(system, design.weighted(drift), variance)


def _distinct_effects(dummies: Dummies) -> Iterator[tuple[Effect, slice]]:
    """An effect that the largest spans, as states are by their residents, adds no noise."""
    largest = dummies.effects[0]
    pairs = zip(dummies.effects, dummies.spans, strict=True)
    return (
        (effect, span)
        for effect, span in pairs
        if effect is largest or not largest.nested_in(effect.levels)
    )


def _scaling(design: Design, effect: Effect) -> Numbers:
    """s. A cluster that the bootstrap draws twice makes two groups, not one that is twice as long."""
    copies = 1.0 if design.copies is None else design.copies
    sampling = (
        1.0 if design.weights is None or design.frequency_weighted else design.weights / copies
    )
    cluster = design.model.se.variables
    whole_groups = (
        design.copies is not None
        and cluster
        and effect.nested_in(design.sample.groups(*cluster)[0])
    )
    return sampling * copies if whole_groups else sampling
