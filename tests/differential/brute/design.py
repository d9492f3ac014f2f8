"""A model's matrix, rebuilt in full for any values of its variables."""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy.stats import hypergeom

from differential.brute.algebra import dummies
from differential.brute.expressions import evaluate, is_step, names_in
from differential.brute.sample import group_codes

CHANCE_OF_EXCLUSION = 0.01


@dataclass(frozen=True)
class Column:
    """A product of parts, each a variable, an expression or a level such as `g=b`."""

    term: str
    parts: tuple[str, ...]

    @property
    def name(self):
        return ":".join(self.parts) or "(intercept)"


class Design:
    """The matrix has the absorbed effects' dummies, or else the intercept, and then the terms.

    A state is a dict that holds, for every row, each variable, expression and level of the model.
    """

    def __init__(self, case, data):
        self.model = case.spec["models"]["m"]
        self.data = data
        self.variables = case.spec["variables"]
        self.levels = {}  # of each category, with the base first
        self.observed = {}
        self.absorbed = [group_codes(data, effect) for effect in self.model.get("absorb", [])]
        self.columns = [] if self.absorbed else [Column("", ())]
        for written in [*self.model["regressors"], *self.model.get("controls", [])]:
            self._add_term(written)
        self.made_from = self._find_relations(case.links)

        self.dummies = np.hstack([np.empty((len(data), 0)), *map(dummies, self.absorbed)])
        self.observed["(absorbed)"] = self.dummies
        self.names = [""] * self.dummies.shape[1] + [column.name for column in self.columns]
        # Columns of one size let a single tolerance serve for every rank.
        self.units = 1.0
        sizes = np.abs(self.matrix(self.observed)).max(axis=0)
        self.units = np.where(sizes > 0, sizes, 1)

        weights = self.model.get("weights", {})
        name = weights.get("sampling") or weights.get("analytic")
        self.weights = data[name].to_numpy(float) if name else np.ones(len(data))

    def matrix(self, state):
        ones = np.ones(len(state["(absorbed)"]))
        products = [
            np.prod([ones, *(state[part] for part in column.parts)], axis=0)
            for column in self.columns
        ]
        return np.column_stack([state["(absorbed)"], *products]) / self.units

    def with_values(self, state, values, hold_steps=False):
        """The state with some variables set, and all that is made from them rebuilt."""
        state = dict(state)
        ones = np.ones(len(state["(absorbed)"]))
        for name, value in values.items():
            if name in self.levels:
                for level in self.levels[name]:
                    state[f"{name}={level}"] = ones * (level == value)
            else:
                state[name] = ones * value

        moved = set(values)
        for name, expression in self.made_from.items():
            is_held = name in values or (hold_steps and is_step(expression))
            if not is_held and moved.intersection(names_in(expression)):
                state[name] = evaluate(expression, state)
                moved.add(name)
        return state

    def at_means(self, means):
        """One row from the means of a state. Steps and levels keep their shares."""
        sources = {name: means[name] for name in means if name not in self.made_from}
        steps = {name: means[name] for name, rule in self.made_from.items() if is_step(rule)}
        state = sources | steps
        for name, expression in self.made_from.items():
            if name not in steps:
                state[name] = evaluate(expression, state)
        return state

    def is_indicator(self, name):
        if name in self.data:
            return name not in self.levels and self.data[name].isin([0, 1]).all()
        return is_step(name)

    def is_product_of_indicators(self, name):
        sources = self.made_from.get(name, "").split(" * ")
        return len(sources) == 2 and all(map(self.is_indicator, sources))

    def with_own_effect(self):
        """The variables that get a row when `of` is left out."""
        names = [name for name in self.observed if "=" not in name or " " in name]
        names = [name for name in names if name != "(absorbed)"]
        own = [
            name
            for name in names
            if name not in self.made_from
            or is_step(self.made_from[name])
            or self.is_product_of_indicators(name)
        ]
        return own + list(self.levels)

    def excluded_by(self, name):
        """The indicators that are never 1 with this one, unless that may be chance."""
        indicators = [
            each
            for each in self.with_own_effect()
            if self.is_indicator(each) and self.variables.get(each, {}).get("linked", True)
        ]
        if name not in indicators:
            return []
        ones = self.observed[name]
        missed = [other for other in indicators if ones @ self.observed[other] == 0]
        their_rows = np.any([self.observed[other] for other in missed], axis=0)
        chance = hypergeom.pmf(0, len(ones), ones.sum(), their_rows.sum())
        return missed if chance <= CHANCE_OF_EXCLUSION else []

    def moves(self, name, column):
        """Whether a column of this name changes with a variable."""
        parts = column.split(":")
        made = [self.made_from.get(part, part.partition("=")[0]) for part in parts]
        return name in [column, *parts, *(source for each in made for source in names_in(each))]

    def _add_term(self, written):
        """`a*b` is a, b and their product. Only in `a:b` alone does a base level get a column."""
        factors = written.replace("*", ":").split(":")
        sizes = range(1, len(factors) + 1) if "*" in written else [len(factors)]
        for size in sizes:
            for crossed in itertools.combinations(factors, size):
                choices = [self._parts_of(factor, ":" in written) for factor in crossed]
                for parts in itertools.product(*choices):
                    self.columns.append(Column(written, parts))

    def _parts_of(self, factor, with_base):
        name = factor.removeprefix("factor(").removesuffix(")") if "factor(" in factor else factor
        variable = self.variables.get(name, {})
        is_text = name in self.data and self.data[name].dtype.kind not in "if"
        if name != factor or is_text or variable.get("type") == "categorical":
            base, *others = self._add_category(name, variable.get("base"))
            return [*others, base] if with_base else others  # last, so the first to be dropped

        if factor.startswith("mean("):
            amount, group = names_in(factor)
            self.observed[factor] = self.data.groupby(group)[amount].transform("mean").to_numpy()
            return [factor]
        for source in names_in(factor):
            self.observed[source] = self.data[source].to_numpy(float)
        self.observed[factor] = evaluate(factor, self.observed)
        return [factor]

    def _add_category(self, name, base):
        values = self.data[name]
        values = values.astype(int) if values.dtype.kind == "f" else values
        self.levels[name] = sorted(values.unique().tolist(), key=lambda v: (v != base, v))
        for level in self.levels[name]:
            self.observed[f"{name}={level}"] = (values == level).to_numpy(float)
        return [f"{name}={level}" for level in self.levels[name]]

    def _find_relations(self, links):
        """The expression of each part whose sources are all in the model, sources first."""
        derived = {name: rule["from"] for name, rule in self.variables.items() if "from" in rule}
        relations = {
            name: expression
            for name, expression in (derived | links).items()
            if name in self.observed and set(names_in(expression)) <= set(self.observed)
        }
        for part in self.observed:
            is_level = "=" in part and " " not in part
            if not (part in self.data or is_level or part.startswith("mean(")):
                relations[part] = part
        return relations
