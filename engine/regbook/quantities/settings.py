"""The variables that a quantity sets or moves, and the values that it names for them."""

import numpy as np

from regbook.data.dataset import Dataset
from regbook.design.links import written
from regbook.design.parts import bind_term
from regbook.errors import did_you_mean, listing, refusal
from regbook.expressions.tree import names
from regbook.model.fit import Fit
from regbook.quantities.vocabulary import models_of
from regbook.spec.schema import Effects, Margin
from regbook.spec.study import Spec

ABSORBED = "Not estimable: it moves a variable whose fixed effects are absorbed."


def check_margin(spec: Spec, name: str, quantity: Margin, dataset: Dataset) -> None:
    """Some models may lack a variable that is set or moved, but not all."""
    models = models_of(spec, quantity)
    if quantity.population is False and any(model.se.bootstrap for model in models):
        cause = "A bootstrap draws the rows anew, so it always counts their sampling."
        remedy = "Remove `population: false`, or use another kind of error."
        raise refusal(cause, remedy, spec.place("quantities", name, "population"))
    parts = {
        part for model in models for term in model.all_terms for part in bind_term(term, dataset)
    }
    moved = {variable for part in parts for variable in names(part.node)}
    within = {
        variable
        for part in parts
        if part.made_from
        for variable in names(dataset.bind(part.made_from))
    }
    named = [("at", list(quantity.at.values), moved | within)]
    if isinstance(quantity, Effects):
        named.append(
            (
                "of",
                list(quantity.of or ()),
                moved | {part.name for part in parts if quantity.per_term},
            )
        )
    for key, variables, present in named:
        for variable in (variable for variable in variables if variable not in present):
            cause = (
                f"'{variable}' is not a regressor of any model that quantity '{name}' applies to."
            )
            raise refusal(
                cause, did_you_mean(variable, sorted(present)), spec.place("quantities", name, key)
            )


def value_of(fit: Fit, name: str, level: str) -> float:
    """The value that a spec names for a variable that it sets."""
    require_unlinked(fit, name)
    sample = fit.whole.sample
    variable = sample.variable(name)
    code = variable.code(level)
    if variable.kind != "continuous" or any(
        name in index.regressors.specification.factors for index in fit.equations
    ):
        values = (
            fit.design.sample.levels(name)[0] if is_regressor(fit, name) else sample.values(name)
        )
        if code not in values and (variable.kind != "indicator" or code not in sample.values(name)):
            choices = listing(
                variable.spell(value) for value in np.unique(values[~np.isnan(values)])
            )
            cause = f"{name} is never {level} in the sample of model '{fit.design.model.entry}'."
            raise refusal(cause, f"Its values there are {choices}.")
    return code


def is_regressor(fit: Fit, name: str) -> bool:
    return any(name in index.regressors.specification.variables for index in fit.equations)


def is_absorbed(fit: Fit, name: str) -> bool:
    return any(name in effect for effect in fit.design.model.absorb)


def require_unlinked(fit: Fit, name: str) -> None:
    for index in fit.equations:
        if formula := index.regressors.specification.links.formulas.get(name):
            cause = f"'{name}' equals {written(formula, fit.design.sample)}, so it cannot move by itself."
            raise refusal(cause, f"Name {' or '.join(names(formula))} instead.")
