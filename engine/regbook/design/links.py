"""Columns that move with other variables of the model, such as `expersq` with `exper`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from regbook.arrays import Floats
from regbook.design.blocks import row_blocks
from regbook.design.parts import smooth_in
from regbook.design.probes import TOLERANCE, nonzero_rows, on_sample, probes
from regbook.design.sample import Sample
from regbook.expressions.evaluate import evaluate
from regbook.expressions.show import show
from regbook.expressions.tree import Call, Name, Node, Number, Text, call, names, substitute
from regbook.results.records import Note

PRODUCT = "{0} equals {1} times {2} but is treated as a variable of its own; define it with `from` to link it."


@dataclass(frozen=True)
class Links:
    formulas: Mapping[str, Node]  # in variables that are not linked themselves
    notes: tuple[Note, ...]


def find_links(
    sample: Sample, numeric: Sequence[str], factors: Sequence[str], terms: Sequence[Node]
) -> Links:
    """`terms` are the model's numeric terms that are more than a variable, such as `log(x)`."""
    members = list(dict.fromkeys((*numeric, *factors)))
    candidates = [name for name in numeric if name not in factors]
    formulas = {
        name: declared for name in candidates if (declared := _declared(name, sample, set(members)))
    }
    notes = {}
    for rows in _searched(sample, members, factors):
        for name, probe in probes(rows, candidates, members, factors):
            if name in formulas:
                continue
            probe = probe.without(
                {name, *(other for other in formulas if name in _sources(other, formulas))}
            )
            powers = (node for node in probe.powers() if _matches(node, name, rows))
            pairs = probe.interactions(name, rows, terms)
            products = (call("*", *pair) for pair in pairs if _interacts(*pair, name, rows))
            if found := next(chain(powers, products), None):
                formulas[name] = found
            elif pair := next(
                (node for node in probe.products() if _matches(node, name, rows)), None
            ):
                notes[name] = Note(PRODUCT, (name, *names(pair)))
    return Links({name: _expand(Name(name), formulas) for name in formulas}, tuple(notes.values()))


def written(formula: Node, sample: Sample) -> str:
    """As a spec would have it: levels of text, and dates, in place of their codes."""

    def spelled(node: Node) -> Node:
        if not isinstance(node, Call):
            return node
        first, *others = arguments = list(map(spelled, node.arguments))
        variable = sample.variable(first.name) if isinstance(first, Name) else None
        if variable and (variable.period or variable.texts) and node.function in ("==", "!=", "in"):
            arguments[1:] = (
                Text(variable.spell(one.value)) if isinstance(one, Number) else one
                for one in others
            )
        return call(node.function, *arguments)

    return show(spelled(formula))


def _searched(sample: Sample, members: Sequence[str], factors: Sequence[str]) -> Iterator[Sample]:
    """Among women alone `female * educ` is `educ`, and among men it is zero. Only the whole file shows the link."""
    steps = (
        name for name in members if name in factors or sample.variable(name).kind == "indicator"
    )
    if sample.size < sample.dataset.rows and any(
        _is_constant(sample.values(name)) for name in steps
    ):
        known = np.flatnonzero(
            np.logical_and.reduce([np.isfinite(sample.variable(name).values) for name in members])
        )
        if len(known) > sample.size:
            rows = slice(None) if len(known) == sample.dataset.rows else known
            yield Sample(sample.dataset, rows, len(known), made=sample.made)
    yield sample


def _is_constant(values: Floats) -> bool:
    return bool((values[:1_000] == values[:1]).all() and (values == values[:1]).all())


def _expand(node: Node, formulas: Mapping[str, Node]) -> Node:
    return substitute(
        node, {name: _expand(formulas[name], formulas) for name in names(node) if name in formulas}
    )


def _sources(name: str, formulas: Mapping[str, Node]) -> set[str]:
    direct = names(formulas[name]) if name in formulas else ()
    return set(direct).union(*(_sources(source, formulas) for source in direct))


def _declared(name: str, sample: Sample, members: set[str]) -> Node | None:
    """The variable's `from`, followed through derived variables until it reaches the model's own."""

    def followed(variable: str) -> Node | None:
        definition = sample.variable(variable).definition
        if definition is None or variable in names(definition):
            return None
        steps = {source: followed(source) for source in names(definition) if source not in members}
        known = {source: step for source, step in steps.items() if step}
        return substitute(definition, known) if len(known) == len(steps) else None

    formula = followed(name)
    smooth = smooth_in(formula) if formula else ()
    usable = smooth and all(sample.variable(source).kind != "categorical" for source in smooth)
    return formula if usable else None


def _matches(formula: Node, name: str, sample: Sample) -> bool:
    """Block by block, since a false candidate mostly fails in the first."""

    def holds(rows: slice) -> bool:
        column = sample.values(name)[rows]
        rebuilt = evaluate(
            formula, {source: sample.values(source)[rows] for source in names(formula)}
        )
        return bool((np.abs(rebuilt - column) <= TOLERANCE * (np.abs(column) + typical)).all())

    typical = np.median(np.abs(sample.values(name)[nonzero_rows(sample.values(name))]))
    return all(map(holds, row_blocks(sample.size, 16_384)))


def _interacts(switch: Node, source: Node, name: str, sample: Sample) -> bool:
    """Unless the source varies both where the switch is on and where it is off, their product is merely collinear
    with them, and nothing tells which of the three columns was made from the others."""
    if not _matches(call("*", switch, source), name, sample):
        return False
    on, values = on_sample(switch, sample) == 1, on_sample(source, sample)
    return not (_is_constant(values[on]) or _is_constant(values[~on]))
