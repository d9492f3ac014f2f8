"""What a kind of standard error must provide, and the registry that finds the kinds."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from functools import cache
from typing import ClassVar

import regbook.inference.kinds
from regbook.arrays import Floats
from regbook.design.design import Design
from regbook.errors import Fault, did_you_mean, listing
from regbook.inference.influence import Influence
from regbook.model.estimator import Estimator
from regbook.model.fit import Fit
from regbook.resources import defined_in
from regbook.results.records import ErrorRule
from regbook.spec.study import Model


class Rule:
    """One kind of standard error, applied to one fit."""

    kinds: ClassVar[tuple[str, ...]] = ()  # its names under `se`
    options: ClassVar[tuple[str, ...]] = ()  # its own keys there; a text names a variable
    linear_only: ClassVar[bool] = False
    trusts_model: ClassVar[bool] = False  # else it learns the variance from rows or clusters

    def __init__(self, fit: Fit) -> None:
        self.fit = fit
        self.se = fit.design.model.se
        self.clusters = {
            name: fit.design.count_groups(*variables)
            for name, variables in zip(self.se.cluster, self.se.groupings, strict=True)
        }

    @classmethod
    def check(cls, design: Design) -> None:
        """Refuse a design on which these errors cannot be had."""

    @property
    def df(self) -> float | None:
        """Of t tests; None for z."""
        return self.fit.small_sample.df

    def record(self) -> ErrorRule:
        """The rule as results state it."""
        df = None if self.df is None else float(self.df)
        return ErrorRule(self.se.kind, self.clusters, self.fit.design.model.information, df)


class Covariance(Rule, ABC):
    """Errors by a formula in the influence function."""

    @abstractmethod
    def of(self, influence: Influence) -> Floats:
        """The covariance of the estimates that have this influence."""

    @property
    def may_be_indefinite(self) -> bool:
        """Whether the formula can give negative eigenvalues, which are then set to zero."""
        return False


class Replication(Rule, ABC):
    """Errors from refitting on reweighted rows."""

    @property
    @abstractmethod
    def count(self) -> int:
        """How many replicates there are."""

    @abstractmethod
    def replicate(self, design: Design, number: int) -> Design:
        """The design of one replicate. Any job must be able to make any of them."""

    @abstractmethod
    def of(self, draws: Floats, estimates: Floats) -> Floats:
        """The covariance, from the replicates' values, (replicates, q), and the sample's, (q,)."""


@cache
def rules() -> Mapping[str, type[Rule]]:
    """Every `Rule` in the package `kinds`, by each of its names."""
    found: dict[str, type[Rule]] = {}
    for member in defined_in(regbook.inference.kinds):
        if isinstance(member, type) and issubclass(member, Rule):
            found |= dict.fromkeys(member.kinds, member)
    return found


def rule_faults(model: Model, estimators: list[Estimator]) -> Iterator[Fault]:
    """Why a model's kind of error does not exist, or does not suit some of its estimators."""
    kind, place = model.se.kind, model.place("se")
    if kind not in rules():
        yield Fault(f"'{kind}' is no kind of standard error.", did_you_mean(kind, rules()), place)
        return
    for key, _ in model.se.options:
        if key not in rules()[kind].options:
            yield Fault(f"{kind} errors take no '{key}'.", "Remove it.", place)
    for estimator in estimators:
        valid = [name for name, rule in rules().items() if _suits(name, rule, estimator)]
        if kind not in valid:
            problem = f"cannot give {kind} standard errors"
            yield estimator.fault(model, "se", problem, f"Choose `se` from {listing(valid)}")


def _suits(kind: str, rule: type[Rule], estimator: Estimator) -> bool:
    if rule.linear_only and not estimator.traits.linear:
        return False
    return kind not in estimator.refused_errors
