"""Which rows a model can use, and why the others left."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from regbook.arrays import Bools
from regbook.data.dataset import Dataset
from regbook.design.parts import bind_term
from regbook.design.recorded import gap_to, is_missing
from regbook.design.sample import Sample
from regbook.errors import listing, located, refusal
from regbook.expressions.show import show
from regbook.expressions.tree import (
    Node,
    functions,
    grouped_statistics,
    has_group,
    names,
    statistics,
)
from regbook.results.records import Loss
from regbook.spec.study import Model, Term


def select_sample(model: Model, dataset: Dataset, panel: str | None) -> Sample:
    """Each row that leaves is counted once, under the first reason that applies."""
    dataset = dataset.weighted(model.weights)
    kept = None
    losses = []
    size = dataset.rows
    for reason, allowed in _conditions(model, dataset, panel):
        kept = allowed if kept is None else kept & allowed
        if lost := size - int(np.count_nonzero(kept)):
            losses.append(Loss(reason, lost))
            size -= lost
    for name, node in made_nodes(model, dataset).items():
        if kept is not None and "sd" in functions(node):  # a group may have one row left
            kept = kept & ~np.isnan(dataset.evaluate(node, kept).values)
            if lost := size - int(np.count_nonzero(kept)):
                losses.append(Loss(f"{name} is missing", lost))
                size -= lost
    if size == 0:
        causes = listing(f"{loss.reason} ({loss.rows:,})" for loss in losses) or "the file has none"
        raise refusal(
            f"Model '{model.entry}' has no rows left: {causes}.",
            "Loosen `where`, or leave out the variables that are missing.",
            model.place(),
        )
    rows = slice(None) if kept is None or size == dataset.rows else np.flatnonzero(kept)
    return Sample(dataset, rows, size, tuple(losses))


def made_nodes(model: Model, dataset: Dataset) -> dict[str, Node]:
    """The terms that are variables of their own, by name."""
    terms = model.all_terms
    nodes: list[Node] = [
        node for term in terms for part in term.parts for node in grouped_statistics(part.node)
    ]
    nodes += [
        part.made_from for term in terms for part in bind_term(term, dataset) if part.made_from
    ]
    return {show(node): node for node in nodes}


def with_made_variables(sample: Sample, model: Model) -> Sample:
    """A term's statistics are over the sample, as Mundlak's device needs of group means."""
    dataset, nodes = sample.dataset, made_nodes(model, sample.dataset)
    parts = [part for term in model.all_terms for part in term.parts]
    has_constants = not all(has_group(each) for part in parts for each in statistics(part.node))
    if not (nodes or has_constants):
        return sample
    inside = np.zeros(dataset.rows, bool)
    inside[sample.rows] = True
    if has_constants:
        dataset = dataset.for_sample(inside)
    made = {name: dataset.evaluate(node, inside) for name, node in nodes.items()}
    return replace(sample, dataset=dataset, made=made)


def _conditions(model: Model, dataset: Dataset, panel: str | None) -> Iterator[tuple[str, Bools]]:
    dataset = dataset.weighted(model.weights)  # those of `same_sample_as` may have others
    if dataset.kept is not None:
        yield "the data's `where` excludes them", dataset.kept
    for condition in model.filters:
        with located(model.place("where")):
            holds = dataset.holds(condition)
        yield f"`{condition}` does not hold", holds
    excused = _not_selected(model, dataset)
    yield from (
        _unless(excused, _known(model.outcome, dataset)) if model.outcome else ()
    )  # a summary has none
    for name in dict.fromkeys(_needed(model, panel)):
        yield from _known(name, dataset)
    first = model.selection.terms if model.selection else ()
    for term in model.all_terms + model.varied_terms:
        # Every subset of `vary` must have the same rows, whichever equation its controls join.
        optional = term not in first and term not in model.varied_terms
        yield from _unless(excused if optional else None, _term_known(term, dataset))
    if model.weights:
        yield f"{model.weights.variable} is zero", dataset[model.weights.variable].values != 0
    for other in model.same_sample_as:
        for _, allowed in _conditions(other, dataset, panel):
            yield f"model {other.entry} cannot use them", allowed


def _not_selected(model: Model, dataset: Dataset) -> Bools | None:
    """Rows that a first equation marks as not selected need neither the outcome nor its regressors."""
    if model.selection is None:
        return None
    if model.selection.outcome is not None:
        return dataset[model.selection.outcome].values != 1
    if not model.limits:
        return is_missing(model.outcome, dataset)
    outcome, at_limit = dataset[model.outcome], np.zeros(dataset.rows, bool)
    for sign, written in (-1, model.limits.lower), (1, model.limits.upper):
        if written is not None:
            single = outcome.single_precision or (
                isinstance(written, str) and dataset[written].single_precision
            )
            limit = dataset[written].values if isinstance(written, str) else float(written)
            at_limit |= sign * gap_to(outcome.values, limit, single) >= 0
    return at_limit


def _unless(
    excused: Bools | None, conditions: Iterator[tuple[str, Bools]]
) -> Iterator[tuple[str, Bools]]:
    return (
        (reason, allowed if excused is None else allowed | excused)
        for reason, allowed in conditions
    )


def terms_known(terms: Sequence[Term], sample: Sample) -> Bools:
    """The sample's rows in which none of these terms is missing."""
    known = np.ones(sample.size, bool)
    for term in terms:
        for _, allowed in _term_known(term, sample.dataset):
            known &= allowed[sample.rows]
    return known


def _needed(model: Model, panel: str | None) -> Iterator[str]:
    limits = (model.limits.lower, model.limits.upper) if model.limits else ()
    selection = model.selection.outcome if model.selection else None
    weights = model.weights.variable if model.weights else None
    absorbed = (name for effect in model.absorb for name in effect)
    return (
        name
        for name in (selection, *limits, weights, *model.se.cluster, *absorbed, panel)
        if isinstance(name, str)
    )


def _term_known(term: Term, dataset: Dataset) -> Iterator[tuple[str, Bools]]:
    for part in bind_term(term, dataset):
        if part.made_from:
            yield f"{part.name} is missing", ~np.isnan(dataset.evaluate(part.made_from).values)
        else:
            for name in names(part.node):
                yield from _known(name, dataset)


def _known(name: str, dataset: Dataset) -> Iterator[tuple[str, Bools]]:
    if dataset[name].missing:
        yield f"{name} is missing", ~is_missing(name, dataset)
