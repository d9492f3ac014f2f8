"""Finds the estimators: every `Estimator` that a module of this package defines."""

from collections.abc import Mapping
from functools import cache

import regbook.estimators
from regbook.design.designer import EquationRule
from regbook.errors import Faults
from regbook.estimators.own import own_estimator
from regbook.model.estimator import Estimator
from regbook.resources import defined_in
from regbook.spec.study import Spec


@cache
def built_in() -> Mapping[str, Estimator]:
    """The estimators of this package, by name."""
    members = defined_in(regbook.estimators)
    return {each.name: each for each in members if isinstance(each, Estimator)}


@cache
def equation_rules() -> Mapping[str, EquationRule]:
    """By the name of the equation that each is for."""
    members = defined_in(regbook.estimators)
    return {each.name: each for each in members if isinstance(each, EquationRule)}


def names() -> tuple[str, ...]:
    """Of the built-in estimators."""
    return tuple(built_in())


def available(spec: Spec) -> Mapping[str, Estimator]:
    """The built-in estimators and the spec's own."""
    faults = Faults()
    for name in sorted(spec.likelihoods.keys() & built_in().keys()):
        cause = f"'{name}' is already a built-in estimator."
        faults.add(cause, f"Name it 'my_{name}'.", spec.place("likelihoods", name))
    faults.raise_any()
    own = {name: own_estimator(spec, name) for name in spec.likelihoods}
    return {**built_in(), **own}
