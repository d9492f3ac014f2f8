"""What an estimator declares about itself, and the refusal of what it does not support."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from regbook.design.design import Design
from regbook.errors import Fault, listing
from regbook.model.fit import Fit
from regbook.model.newton import Solver
from regbook.results.records import Traits
from regbook.spec.study import Model

Outcome = Literal["event", "share", "amount", "censored"]

LIKELIHOOD_ERRORS = ("robust", "classical", "cluster", "bootstrap")
LINEAR_ERRORS = (*LIKELIHOOD_ERRORS, "hc2", "hc3")
LINEAR_WEIGHTS = ("sampling", "frequency", "analytic")


@dataclass(frozen=True)
class Estimator:
    name: str
    title: str  # the column heading
    method: str  # a sentence for the report
    outcome: Outcome
    fit: Callable[[Design, Solver], Fit]
    traits: Traits = Traits()
    errors: tuple[str, ...] = LIKELIHOOD_ERRORS
    weights: tuple[str, ...] = ("sampling", "frequency")
    expected_information: bool = False
    absorbs: bool = False
    drops_singletons: bool = (
        False  # of absorbed effects; a likelihood treats them as separated instead
    )
    corrects_effects: bool = False  # for the bias that one or two absorbed effects cause
    needs_panel: bool = False
    needs_censored_rows: bool = (
        True  # else it fits only the rows inside the limits, and there may be no others
    )
    selects: bool = (
        False  # it has a first equation, and keeps the rows that this marks as not selected
    )
    logistic: bool = False  # exp(coefficient) is an odds ratio
    maximizes_likelihood: bool = (
        True  # false for penalized, corrected or quasi-likelihoods, which have no LR test
    )

    def faults(self, model: Model, panel: str | None) -> Iterator[Fault]:
        for key, problem, remedy in self._unsupported(model, panel):
            remedy = f"{remedy}, or leave {self.name} out of `estimators`."
            yield Fault(
                f"In model '{model.entry}', {self.name} {problem}.", remedy, model.place(key)
            )

    def _unsupported(self, model: Model, panel: str | None) -> Iterator[tuple[str, str, str]]:
        if model.se.kind not in self.errors:
            yield (
                "se",
                f"cannot give {model.se.kind} standard errors",
                f"Choose `se` from {listing(self.errors)}",
            )
        if model.weights and model.weights.kind not in self.weights:
            remedy = (
                f"Use {' or '.join(self.weights)} weights" if self.weights else "Remove `weights`"
            )
            yield "weights", f"takes no {model.weights.kind} weights", remedy
        if model.information == "expected" and not self.expected_information:
            yield "information", "has only the observed information", "Remove `information`"
        if model.absorb and not self.absorbs:
            yield (
                "absorb",
                "cannot absorb fixed effects",
                "Enter a few groups as `factor(...)` among the regressors",
            )
        if self.corrects_effects and len(model.absorb) not in (1, 2):
            key = "absorb" if model.absorb else "estimators"
            yield (
                key,
                "corrects for one or two fixed effects",
                "Name one or two, as in `absorb: [person, year]`",
            )
        if self.needs_panel and panel is None:
            yield (
                "estimators",
                "needs to know each row's unit",
                "Name the unit's identifier in `data.panel`",
            )
