"""Probabilities beside outcomes, in the fitted rows or in rows held out from a refit."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from regbook.arrays import Bools, Floats, Ints
from regbook.data import roles
from regbook.data.dataset import Dataset
from regbook.data.variable import Variable
from regbook.design.blocks import in_order
from regbook.design.design import Design
from regbook.design.eligibility import made_nodes, with_made_variables
from regbook.errors import NoEstimateError, refusal
from regbook.expressions.show import show
from regbook.expressions.tree import Name, Node, grouped_statistics, names
from regbook.quantities.new_rows import omissions, predict, require_predictable
from regbook.quantities.observations import Block, as_observed, blocks_of
from regbook.quantities.request import Request
from regbook.quantities.scales import Scale
from regbook.quantities.sums import Sums, Target
from regbook.results.records import Note
from regbook.spec.schema import Validation
from regbook.spec.study import Model, Spec

PROBABILITY = Scale("probability")

Split = tuple[Floats, Floats]  # each row's weight in training, and held out


@dataclass(frozen=True)
class Judged:
    """A row with a frequency weight may occur once for each fold."""

    design: Design
    rows: Ints
    weights: Floats
    events: Floats
    probabilities: Floats
    majority: Floats  # the commoner class among the rows that were fitted
    notes: tuple[Note, ...] = ()

    @property
    def counts(self) -> Floats:
        """The weights, scaled to sum to the number of observations."""
        return (
            self.weights if self.design.frequency_weighted else self.weights / self.weights.mean()
        )


def judged(request: Request, validation: Validation | None) -> Judged | None:
    """None unless the column gives the probability of something that happens or not."""
    design = request.design if validation else request.fit.whole
    events = design.response.observed("probability")
    if (
        "probability" not in request.fit.scales
        or events is None
        or not ((events == 0) | (events == 1)).all()
    ):
        return None
    return _held_out(request, validation, events) if validation else _in_sample(request, events)


def _in_sample(request: Request, events: Floats) -> Judged:
    fit, whole = request.fit, request.fit.whole
    probabilities, function = np.empty(whole.rows), PROBABILITY.function(fit)

    def fill(block: Block) -> None:
        plain = replace(as_observed(fit, block), noise=None)  # the correction is for averages
        sums = Sums(fit, plain, 1, by_row=True).of(function, [Target()])
        probabilities[block.places] = sums.row_values

    in_order(fill, blocks_of(fit, None))
    notes = []
    if fit.separation:
        text = "The rows that are predicted perfectly count as classed correctly, with certainty."
        notes.append(Note(text))
    weights = whole.weights_within(None)
    majority = np.full(whole.rows, _majority(events, weights))
    return Judged(
        whole, np.arange(whole.rows), weights, events, probabilities, majority, tuple(notes)
    )


def _majority(events: Floats, weights: Floats) -> float:
    return float(weights @ events > weights.sum() / 2)


def _held_out(request: Request, validation: Validation, events: Floats) -> Judged:
    design, group = request.design, group_of(validation, request.model, request.spec)
    parts, culprits = [], dict[int, list[str]]()
    for training, held in _splits(design, validation, group):
        rows, fitted = np.flatnonzero(held), np.flatnonzero(training)
        if not len(rows) or not len(fitted) or np.ptp(events[fitted]) == 0:
            raise NoEstimateError(
                "The validation holds out no rows, or leaves none with both outcomes to fit."
            )
        sample = replace(design.sample, made=_made(request.spec, design, fitted, rows))
        weighted = replace(
            design, sample=sample, weights=None if design.weights is None else training
        )
        try:
            fit = request.refit(weighted.subsample(fitted))
        except NoEstimateError as reason:
            raise NoEstimateError(
                f"The model has no estimates without the held-out rows. {reason}"
            ) from None
        found = predict(fit, PROBABILITY, sample.take(rows))
        parts.append(
            (
                rows,
                held[rows],
                found.values,
                np.full(len(rows), _majority(events, training)),
                found.reasons,
            )
        )
        for code, variables in found.culprits.items():
            culprits[code] = list(dict.fromkeys((*culprits.get(code, ()), *variables)))
    rows, weights, probabilities, majority, reasons = map(np.concatenate, zip(*parts, strict=True))
    notes = [*omissions(reasons, culprits, weights if design.frequency_weighted else None)]
    if (reasons > 0).all():
        raise NoEstimateError(" ".join(note.text.format(*note.terms) for note in notes))
    if request.fit.separation and not request.fit.separation.fitted.all():
        notes.append(
            Note(
                "N leaves out the rows that are predicted perfectly, but the validation uses them too."
            )
        )
    if group and not validation.group:
        notes.append(Note("The rows of each {0} are held out together.", (group,)))
    rows, weights, probabilities, majority = (
        each[reasons == 0] for each in (rows, weights, probabilities, majority)
    )
    return Judged(design, rows, weights, events[rows], probabilities, majority, tuple(notes))


def group_of(validation: Validation, model: Model, spec: Spec) -> str | None:
    """A split by `where`, as in time, is meant to cut through units."""
    if validation.group or validation.where:
        return validation.group
    return next(iter(model.se.cluster), spec.data.panel)


def _splits(design: Design, validation: Validation, group: str | None) -> Iterator[Split]:
    weights = design.weights_within(None)
    if group and np.isnan(design.sample.values(group)).any():
        raise refusal(
            f"The group '{group}' is missing in some rows.",
            "Leave them out with the model's `where`.",
        )
    units, count = design.sample.groups(group) if group else (np.arange(design.rows), design.rows)
    if validation.where:
        dataset, rows = design.sample.dataset, design.sample.rows
        held, rest = (
            dataset.holds(validation.where)[rows],
            dataset.holds(f"not ({validation.where})")[rows],
        )
        yield weights * (rest & (np.bincount(units, held)[units] == 0)), weights * held
        return
    generator = np.random.default_rng(validation.seed)
    if design.frequency_weighted and not group:
        yield from _splits_of_counts(weights, validation, generator)
        return
    if (validation.folds or 0) > count:
        cause = f"{validation.folds} folds need as many {f'groups of {group}' if group else 'rows'}, not {count}."
        raise refusal(cause, "Use fewer folds, or another `group`.")
    ranks = generator.permutation(count)[units]
    folds = (
        ranks % validation.folds
        if validation.folds
        else ranks >= round(count * (validation.holdout or 0))
    )
    for fold in range(validation.folds or 1):
        yield weights * (folds != fold), weights * (folds == fold)


def _splits_of_counts(
    counts: Floats, validation: Validation, generator: np.random.Generator
) -> Iterator[Split]:
    """A row that stands for many observations is shared out, as its repeated rows would be."""
    left = counts.astype(np.int64)
    for remaining in range(validation.folds or 1, 0, -1):
        held = generator.binomial(left, validation.holdout or 1 / remaining)
        left -= held
        yield counts - held, held.astype(float)


def _made(spec: Spec, design: Design, training: Ints, held: Ints) -> Mapping[str, Variable]:
    """Group means are over the training rows. A group that is held out whole has its own means of regressors,
    as it would in a new file, and none of anything that the outcome is made of."""
    model, sample = design.model, design.sample
    nodes = {
        name: node
        for name, node in made_nodes(model, sample.dataset).items()
        if any(grouped_statistics(node))
    }
    if not nodes:
        return sample.made
    made, own = (
        dict(with_made_variables(sample.take(rows), model).made) for rows in (training, held)
    )
    for name in (name for name, node in nodes.items() if not _uses_outcome(node, model, spec)):
        unknown: Bools = np.isnan(made[name].values)
        made[name] = replace(
            made[name], values=np.where(unknown, own[name].values, made[name].values)
        )
    return made


def _sources(variables: tuple[str, ...], spec: Spec) -> set[str]:
    return roles.sources_of(spec, variables, roles.definitions(spec))


def _uses_outcome(node: Node, model: Model, spec: Spec) -> bool:
    outcomes = (model.outcome, *filter(None, (each.outcome for each in model.equations)))
    averaged = tuple(name for mean in grouped_statistics(node) for name in names(mean.arguments[0]))
    return not _sources(averaged, spec).isdisjoint(_sources(outcomes, spec))


def check_validation(validation: Validation, model: Model, spec: Spec, dataset: Dataset) -> None:
    require_predictable(model)
    if validation.where:
        held = dataset.holds(validation.where)
        if held.all() or not held.any():
            cause = f"`{validation.where}` holds in {'every' if held.any() else 'no'} row."
            raise refusal(
                cause, "Write the condition that the held-out rows meet, such as year >= 2020."
            )
    definitions, group = roles.definitions(spec), Name(group_of(validation, model, spec) or "")
    used = _sources(
        tuple(name for term in model.all_terms for part in term.parts for name in names(part.node)),
        spec,
    )
    for name in sorted(used & definitions.keys()):
        for mean in grouped_statistics(definitions[name]):
            if mean.arguments[-1] != group or _uses_outcome(mean, model, spec):
                cause = f"'{name}' is made from {show(mean)} over the whole file, which includes the held-out rows."
                raise refusal(
                    cause,
                    "Write the mean among the regressors, where it is taken over the training rows.",
                )
