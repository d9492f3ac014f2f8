"""Descriptive statistics, and differences in means between groups. It needs no model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from regbook.arrays import Floats
from regbook.data.dataset import Dataset
from regbook.design.design import Design
from regbook.design.eligibility import select_sample
from regbook.design.finite import require_finite
from regbook.design.response import read_weights
from regbook.design.sample import Sample
from regbook.errors import NoEstimateError, located, refusal
from regbook.expressions.tree import Call, Name, Node
from regbook.quantities.groups import Group, groups_of
from regbook.quantities.means import about, contrasts, linear_design
from regbook.quantities.request import THIS_COLUMN, Output
from regbook.results.records import Estimate, Note, Settings, Subject
from regbook.spec.sampling import StandardErrors
from regbook.spec.schema import Summary
from regbook.spec.study import Model, Part, Spec, Term

MOST_LEVELS = 200
NO_ROWS = "No observations."


def check(spec: Spec, name: str, quantity: Summary, dataset: Dataset) -> None:
    if quantity.estimators or (quantity.models and quantity.of):
        cause = "A summary describes the data, not a column; `models` only chooses its variables when it has no `of`."
        raise refusal(cause, "Remove `estimators`, and one of `models` and `of`.")
    if not quantity.by and quantity.se != StandardErrors().in_panel(spec.data.panel):
        cause = "`se` is for differences between groups, and this summary has none."
        raise refusal(cause, "Add `by`, or remove `se`.", spec.place("quantities", name, "se"))
    if not _variables(spec, quantity, dataset):
        raise refusal("The summary has no variable to describe.", "List some under `of`.")
    for variable in (each for each in quantity.of or () if _has_too_many_levels(each, dataset)):
        cause = f"'{variable}' has more than {MOST_LEVELS} levels, and each would get a row."
        raise refusal(
            cause,
            "Leave it out, or give it `type: continuous`.",
            spec.place("quantities", name, "of"),
        )


def describe(spec: Spec, name: str, quantity: Summary, dataset: Dataset) -> Output:
    """Each variable is described on all the rows that have it, as in Stata's summarize."""
    se = quantity.se if quantity.by else StandardErrors()
    terms = (Term((Part(Name(quantity.by), factor=True),)),) if quantity.by else ()
    model = Model(name, "", terms, (), se=se, weights=quantity.weights)
    sample = select_sample(model, dataset, None)
    with located(spec.place("quantities", name, "by")):
        groups = [group.by for group in groups_of(sample, [quantity.by] if quantity.by else [])]
    describer = Describer(model, sample, read_weights(model, sample), groups)
    rows = (
        row
        for each in _variables(spec, quantity, dataset).items()
        for row in describer.variable(*each)
    )
    left_out = (loss for loss in sample.losses if "`where`" not in loss.reason)
    notes = (
        Note(f"Rows left out because {loss.reason}: {loss.rows:,}.", (), (name,))
        for loss in left_out
    )
    return Output(tuple(rows), notes=tuple(notes))


def _has_too_many_levels(name: str, dataset: Dataset) -> bool:
    return dataset[name].kind == "categorical" and len(dataset[name].observed) > MOST_LEVELS


def _variables(spec: Spec, quantity: Summary, dataset: Dataset) -> dict[str, bool]:
    """Each with whether it is described level by level."""
    if quantity.of is not None:
        return {name: dataset[name].kind == "categorical" for name in quantity.of}
    models = [
        each
        for each in spec.models
        if not quantity.models or {each.name, each.entry} & set(quantity.models)
    ]
    parts = [part for model in models for term in model.all_terms for part in term.parts]
    factors = {part.node.name for part in parts if part.factor and isinstance(part.node, Name)}
    used = (
        *(model.outcome for model in models),
        *(name for part in parts for name in _measured(part.node)),
    )
    by_level = {
        name: name in factors or dataset[name].kind == "categorical"
        for name in used
        if name != quantity.by
    }
    return {
        name: flag
        for name, flag in by_level.items()
        if not flag or len(dataset[name].observed) <= MOST_LEVELS
    }


def _measured(node: Node) -> Iterator[str]:
    """Its variables, without the group of a `mean`."""
    if isinstance(node, Name):
        yield node.name
    elif isinstance(node, Call):
        for argument in node.arguments[:1] if node.function == "mean" else node.arguments:
            yield from _measured(argument)


@dataclass(frozen=True)
class Describer:
    model: Model  # its terms are the factor of the groups
    sample: Sample
    weights: Floats | None
    groups: Sequence[Settings]

    def variable(self, name: str, by_level: bool) -> Iterator[Estimate]:
        known = np.flatnonzero(~np.isnan(self.sample.values(name)))
        if not len(known):
            yield from (
                row
                for by in self.groups
                for row in self._statistics(Subject(name, by=by), None, None)
            )
            return
        sample = (
            self.sample
            if len(known) == self.sample.size
            else self.sample.take(known, same_levels=False)
        )
        require_finite(Name(name), sample, None)
        values = sample.values(name)
        design = linear_design(
            self.model, sample, values, None if self.weights is None else self.weights[known]
        )
        if not by_level:
            yield from self._term(name, design)
        for code in sample.levels(name)[0] if by_level else ():
            shares = replace(
                design, response=replace(design.response, y=(values == code).astype(float))
            )
            yield from self._term(f"{name}={sample.variable(name).spell(code)}", shares)

    def _term(self, term: str, design: Design) -> Iterator[Estimate]:
        names = [name for name, _ in self.groups[0]]
        present = design.sample.remember(
            "summary groups", lambda: {g.by: g for g in groups_of(design.sample, names)}
        )
        for by in self.groups:
            yield from self._statistics(Subject(term, by=by), design, present.get(by))
        first, *others = self.groups
        subjects = {by: Subject(term, contrast="difference", by=by, versus=first) for by in others}
        compared = [subjects[by] for by in others if by in present and first in present]
        found = {row.subject.by: row for row in self._differences(design, compared)}
        yield from (found.get(by) or self._row(subjects[by], None, NO_ROWS) for by in others)

    def _statistics(
        self, subject: Subject, design: Design | None, group: Group | None
    ) -> Iterator[Estimate]:
        """The variance is the weighted mean square times n / (n - 1), as in Stata for every kind of weight."""
        found: dict[str, float] = {"n": 0}
        if design and group:
            rows = slice(None) if group.rows is None else group.rows
            y, weights = (
                design.response.y[rows],
                None if design.weights is None else design.weights[rows],
            )
            n = (
                float(weights.sum())
                if weights is not None and design.frequency_weighted
                else len(y)
            )
            low, high = float(y.min()), float(y.max())
            mean = low if low == high else float(np.average(y, weights=weights))
            found = {"n": n, "mean": mean, "min": low, "max": high}
            if n > 1:
                found["sd"] = float(
                    np.sqrt(np.average((y - mean) ** 2, weights=weights) * n / (n - 1))
                )
        for contrast in ("n", "mean", "sd", "min", "max"):
            reason = "One observation has no spread." if found["n"] else NO_ROWS
            yield self._row(replace(subject, contrast=contrast), found.get(contrast), reason)

    def _differences(self, design: Design, subjects: list[Subject]) -> list[Estimate]:
        """From one regression on all the groups' indicators."""
        if not subjects:
            return []
        columns = np.array([record.name for record in design.regressors.equation.columns])
        weights = np.array(
            [
                1.0 * (columns == "=".join(s.by[0])) - (columns == "=".join(s.versus[0]))
                for s in subjects
            ]
        )
        if np.ptp(design.response.y) == 0:
            return [
                Estimate(THIS_COLUMN, self.model.name, each, 0.0, reason="It does not vary.")
                for each in subjects
            ]
        try:
            return about(contrasts(design, weights), subjects).rows(THIS_COLUMN, self.model.name)
        except NoEstimateError as reason:
            return [self._row(subject, None, str(reason)) for subject in subjects]

    def _row(self, subject: Subject, value: float | None, reason: str) -> Estimate:
        if value is None:
            return Estimate(THIS_COLUMN, self.model.name, subject, reason=reason)
        return Estimate(THIS_COLUMN, self.model.name, subject, float(value))
