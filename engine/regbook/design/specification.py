"""From a list of terms to named columns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from itertools import product
from math import prod

import numpy as np

from regbook.arrays import Floats, Rows
from regbook.design.links import Links, find_links
from regbook.design.parts import BoundPart, bind_term
from regbook.design.sample import Sample
from regbook.design.terms import CodedTerm, Values
from regbook.errors import refusal
from regbook.expressions.tree import Name, Node, Number, call, names, substitute
from regbook.results.records import Note, TermPart, TermRecord
from regbook.spec.study import Term

INTERCEPT = "(intercept)"
MOST_COLUMNS = 2_500

Parts = tuple[BoundPart, ...]


@dataclass(frozen=True)
class Factor:
    codes: Floats
    spelled: tuple[str, ...]
    base: int

    def place(self, code: float) -> int:
        return int(np.flatnonzero(self.codes == code)[0])


@dataclass(frozen=True, eq=False)
class Specification:
    """The intercept is column 0."""

    terms: tuple[CodedTerm, ...]
    records: tuple[TermRecord, ...]  # one per column, and base levels among them
    factors: Mapping[str, Factor]
    links: Links
    variables: tuple[str, ...]  # those that have effects: all but the linked ones
    notes: tuple[Note, ...] = ()

    @property
    def width(self) -> int:
        return self.terms[-1].span.stop

    @cached_property
    def columns(self) -> tuple[TermRecord, ...]:
        return tuple(record for record in self.records if record.status != "base")

    @cached_property
    def numeric(self) -> tuple[str, ...]:
        nodes = (node for term in self.terms for node in (term.stored, term.formula))
        return tuple(dict.fromkeys(name for node in nodes for name in names(node)))

    @cached_property
    def _terms_by_variable(self) -> dict[str, list[CodedTerm]]:
        found: dict[str, list[CodedTerm]] = {}
        for term in self.terms:
            for name in term.variables:
                found.setdefault(name, []).append(term)
        return found

    def terms_with(self, *variables: str) -> list[CodedTerm]:
        return list(
            dict.fromkeys(
                term for name in variables for term in self._terms_by_variable.get(name, ())
            )
        )

    def values(self, sample: Sample, rows: Rows) -> Values:
        numbers = {name: sample.values(name)[rows] for name in self.numeric}
        return Values(numbers, {name: sample.levels(name)[1][rows] for name in self.factors})


def specify(terms: Sequence[Term], sample: Sample, also: Sequence[Term] = ()) -> Specification:
    """`also` are another equation's terms: a column moves with its sources whichever equation those are in."""
    bound = _distinct(terms, sample)
    factors = {
        part.name: _factor(part.name, sample) for parts in bound for part in parts if part.factor
    }
    links = _links([*bound, *_distinct(also, sample)], sample)
    coded = [CodedTerm(Number(1.0), Number(1.0), {}, np.zeros(1, np.intp), slice(0, 1))]
    records = [TermRecord(INTERCEPT)]
    for parts, term in bound.items():
        contrasted = {
            part.name for part in parts if part.factor and _is_marginal(part, parts, list(bound))
        }
        _require_few_columns(term, parts, factors, coded[-1].span.stop)
        cells = list(_cells(parts, factors, contrasted, term.control_set))
        coded.append(_code(parts, cells, factors, links, coded[-1].span.stop, term))
        records += [cell for cell in cells if cell.status != "base" or len(parts) == 1]
    mentioned = (
        name
        for parts in bound
        for part in parts
        for name in names(substitute(part.node, links.formulas))
    )
    notes = (*links.notes, *_moved_bases(factors, sample))
    return Specification(
        tuple(coded), tuple(records), factors, links, tuple(dict.fromkeys(mentioned)), notes
    )


def _distinct(terms: Sequence[Term], sample: Sample) -> dict[Parts, Term]:
    """`race` and `factor(race)` are one term when race is categorical."""
    seen: dict[frozenset[BoundPart], tuple[Parts, Term]] = {}
    for term in terms:
        parts = bind_term(term, sample.dataset)
        seen.setdefault(frozenset(parts), (parts, term))
    return dict(seen.values())


def _links(terms: Sequence[Parts], sample: Sample) -> Links:
    parts = [part for term in terms for part in term]
    numeric = tuple(
        dict.fromkeys(name for part in parts if not part.factor for name in names(part.node))
    )
    factors = tuple(dict.fromkeys(part.name for part in parts if part.factor))
    amounts = ([part.node for part in term if not part.factor] for term in terms)
    products = (reduce(partial(call, "*"), nodes) for nodes in amounts if nodes)
    built = tuple(dict.fromkeys(node for node in products if not isinstance(node, Name)))
    return sample.remember(
        ("links", numeric, factors, built), lambda: find_links(sample, numeric, factors, built)
    )


def _factor(name: str, sample: Sample) -> Factor:
    variable, (codes, places) = sample.variable(name), sample.levels(name)
    present = np.flatnonzero(np.bincount(places)) if sample.coded_as else np.arange(len(codes))
    named = present[codes[present] == variable.base]
    spelled = tuple(variable.spell(code) for code in codes[: MOST_COLUMNS + 1])
    return Factor(codes, spelled, int(named[0] if len(named) else present[0]))


def _moved_bases(factors: Mapping[str, Factor], sample: Sample) -> Iterator[Note]:
    for name, factor in factors.items():
        variable = sample.variable(name)
        if len(factor.codes) == 1:
            yield Note("{0} has only one level in this sample, so it has no coefficient.", (name,))
        elif variable.base is not None and variable.base != factor.codes[factor.base]:
            levels = (
                f"{name}={variable.spell(variable.base)}",
                f"{name}={factor.spelled[factor.base]}",
            )
            yield Note("The base level {0} is not in this sample, so the base is {1}.", levels)


def _is_marginal(factor: BoundPart, parts: Parts, terms: Sequence[Parts]) -> bool:
    """R's rule: a factor loses its base level when the model already spans the term without that factor."""
    rest = set(parts) - {factor}
    earlier = terms[: terms.index(parts)]
    spanned = any(
        rest <= set(other) and all(part.factor for part in set(other) - rest) for other in earlier
    )
    return not rest or spanned or any(rest == set(other) for other in terms)


def _require_few_columns(
    term: Term, parts: Parts, factors: Mapping[str, Factor], so_far: int
) -> None:
    cells = prod(len(factors[part.name].codes) for part in parts if part.factor)
    if so_far + cells > MOST_COLUMNS + 1:
        name = ":".join(part.name for part in parts)
        raise refusal(
            f"The term {name} has {cells:,} levels, which takes the model past the limit of {MOST_COLUMNS:,} columns.",
            f"If it identifies units or groups, move it to `absorb: [{name}]`.",
            term.place,
        )


def _cells(
    parts: Parts, factors: Mapping[str, Factor], contrasted: set[str], control_set: str
) -> Iterator[TermRecord]:
    choices = [range(len(factors[part.name].codes)) if part.factor else range(1) for part in parts]
    for places in product(*choices):
        cell = list(zip(parts, places, strict=True))
        described = [
            _describe(part, factors[part.name].spelled[at] if part.factor else None)
            for part, at in cell
        ]
        is_base = any(
            part.factor and part.name in contrasted and at == factors[part.name].base
            for part, at in cell
        )
        name = ":".join(name for name, _ in described)
        yield TermRecord(
            name,
            tuple(part for _, part in described),
            "base" if is_base else "estimated",
            control_set,
        )


def _describe(part: BoundPart, level: str | None) -> tuple[str, TermPart]:
    if level is not None:
        return f"{part.name}={level}", TermPart((part.name,), level=level)
    return part.name, TermPart(
        names(part.node), expression=None if isinstance(part.node, Name) else part.name
    )


def _code(
    parts: Parts,
    cells: Sequence[TermRecord],
    factors: Mapping[str, Factor],
    links: Links,
    start: int,
    term: Term,
) -> CodedTerm:
    numeric: list[Node] = [part.node for part in parts if not part.factor] or [Number(1.0)]
    stored = reduce(lambda left, right: call("*", left, right), numeric)
    has_column = np.array([cell.status != "base" for cell in cells])
    width = int(has_column.sum())
    slots = np.where(has_column, np.cumsum(has_column) - 1, width)
    sizes = {part.name: len(factors[part.name].codes) for part in parts if part.factor}
    return CodedTerm(
        stored,
        substitute(stored, links.formulas),
        sizes,
        slots,
        slice(start, start + width),
        term.place,
    )
