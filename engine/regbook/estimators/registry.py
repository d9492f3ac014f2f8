"""Finds the estimators: every `Estimator` that a module of this package defines."""

from collections.abc import Mapping
from functools import cache
from importlib import import_module
from pkgutil import iter_modules

import regbook.estimators
from regbook.errors import Faults
from regbook.estimators.own import own_estimator
from regbook.model.estimator import Estimator
from regbook.spec.study import Spec


@cache
def built_in() -> Mapping[str, Estimator]:
    modules = (
        import_module(found.name)
        for found in iter_modules(regbook.estimators.__path__, "regbook.estimators.")
    )
    return {
        each.name: each
        for module in modules
        for each in vars(module).values()
        if isinstance(each, Estimator)
    }


def names() -> tuple[str, ...]:
    return tuple(built_in())


def available(spec: Spec) -> Mapping[str, Estimator]:
    """The built-in estimators and the spec's own."""
    faults = Faults()
    for name in sorted(spec.likelihoods.keys() & built_in().keys()):
        faults.add(
            f"'{name}' is already a built-in estimator.",
            f"Name it 'my_{name}'.",
            spec.place("likelihoods", name),
        )
    faults.raise_any()
    return {**built_in(), **{name: own_estimator(spec, name) for name in spec.likelihoods}}
