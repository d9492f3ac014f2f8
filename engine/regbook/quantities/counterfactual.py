"""What else must change when a quantity sets some variables, and when the fit cannot tell the result."""

from dataclasses import dataclass

import numpy as np

from regbook.design.eligibility import made_nodes
from regbook.design.regressors import Regressors
from regbook.design.sample import Sample
from regbook.expressions.evaluate import evaluate
from regbook.expressions.tree import Node, names
from regbook.inference.infer import NOT_ESTIMABLE
from regbook.model.fit import Fit
from regbook.quantities.observations import Settings


@dataclass(frozen=True)
class Counterfactuals:
    fit: Fit
    steps: dict[
        str, Node
    ]  # terms such as `age > 40`, which have no slope but follow their variables' values

    @classmethod
    def of(cls, fit: Fit) -> "Counterfactuals":
        dataset = fit.design.sample.dataset
        return cls(
            fit,
            {
                name: dataset.bind(node)
                for name, node in made_nodes(fit.design.model, dataset).items()
            },
        )

    def completed(self, settings: Settings) -> Settings:
        """With the steps that these values decide."""
        given = dict(settings)
        decided = (
            (name, node)
            for name, node in self._touched(settings)
            if given.keys() >= set(names(node))
        )
        values = ((name, float(evaluate(node, given))) for name, node in decided)
        return (
            *settings,
            *((name, value) for name, value in values if self._can_take(name, value)),
        )

    def obstacle(self, settings: Settings) -> str:
        """Why completed settings have no prediction, if so."""
        for name, _ in self._touched(settings):
            return f"Not computed: the term {name} would change too, and the values set do not decide how."
        broken = (
            _breaks_relation(index.regressors, self.fit.design.sample, settings)
            for index in self.fit.equations
        )
        return NOT_ESTIMABLE if any(broken) else ""

    def _touched(self, settings: Settings) -> list[tuple[str, Node]]:
        given = dict(settings).keys()
        return [
            (name, node)
            for name, node in self.steps.items()
            if name not in given and given & set(names(node))
        ]

    def _can_take(self, name: str, value: float) -> bool:
        factors = (index.regressors.specification.factors.get(name) for index in self.fit.equations)
        return all(value in factor.codes for factor in factors if factor)


def _breaks_relation(regressors: Regressors, sample: Sample, settings: Settings) -> bool:
    """A redundant column has no coefficient, so it can be set only to what the other columns make it anyway."""
    specification = regressors.specification
    if regressors.kept.all() or regressors.relations is None:
        return False
    redundant = np.zeros(specification.width, bool)
    for term in specification.terms_with(*dict(settings)):
        redundant[term.span] = not term.factors and len(term.variables) == 1
    redundant &= np.isin(regressors.status, ("collinear", "empty"))
    for relation in regressors.relations.T[redundant[~regressors.kept]]:
        values = specification.with_settings(
            specification.values(sample, slice(None)), dict(settings)
        )
        parts = [term.columns(values).dot(relation[term.span]) for term in specification.terms]
        if np.any(np.abs(sum(parts)) > 1e-5 * sum(map(np.abs, parts)) + 1e-7):
            return True
    return False
