"""The coefficients that a model can come to have, known before any fit.

Tests, combinations and tables all check their names against these. A fit may lack some: an
estimator has only its own parameters, and a sample only its own levels.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Generic, TypeVar

from regbook.spec.study import Model, Spec, Term

INTERCEPT = "(intercept)"
MOST_SPELLINGS = 50_000  # of one term. A term with more has too many columns to be fitted.

Side = TypeVar("Side")


@dataclass(frozen=True)
class Coefficient(Generic[Side]):
    """A column of a term, with one side for each part; or else a parameter that has a name."""

    equation: str = ""
    sides: tuple[Side, ...] = ()
    control_set: str = ""
    parameter: str = ""  # `(intercept)`, `(sigma)`

    def named(self, sides: Iterable[str]) -> str:
        """Its name, given those of its sides."""
        name = self.parameter or ":".join(sides)
        return f"{self.equation}:{name}" if self.equation else name


def parameters_of(spec: Spec, declared: Iterable[str]) -> list[str]:
    """The parameters that estimators declare, and those of the spec's own likelihoods."""
    own = (f"({name})" for each in spec.likelihoods.values() for name in each.parameters)
    return list(dict.fromkeys((*declared, *own)))


def terms_by_equation(model: Model, equations: Iterable[str]) -> dict[str, tuple[Term, ...]]:
    """The terms of each further equation, by default the outcome's, and then the outcome's."""
    return {name: model.terms_of(name) for name in (*equations, "")}


def coefficients_of(
    terms: dict[str, tuple[Term, ...]],
    parameters: Iterable[str],
    sides_of: Callable[[Term], Sequence[Sequence[Side]]],
) -> Iterator[Coefficient[Side]]:
    """Every coefficient of these equations. `sides_of` gives what each part of a term can be."""
    for parameter in parameters:
        yield Coefficient(parameter=parameter)
    for equation, own in terms.items():
        yield Coefficient(equation, parameter=INTERCEPT)
        for term in own:
            choices = sides_of(term)
            if prod(map(len, choices)) <= MOST_SPELLINGS:
                for sides in product(*choices):
                    yield Coefficient(equation, sides, term.control_set)
