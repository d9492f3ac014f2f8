"""The variables that a spec mentions."""

from collections.abc import Collection, Iterable, Iterator

from regbook.errors import Place
from regbook.expressions.parse import parse
from regbook.expressions.show import show
from regbook.expressions.tree import Call, names
from regbook.spec.schema import AnyQuantity, Classification, Effects, Margin, OutcomeMean, Summary
from regbook.spec.study import Model, Spec, Term

_Mentions = Iterator[
    tuple[Iterable[object], Place | None]
]  # whatever is not text, such as an unset key, is no name


def variable_uses(spec: Spec) -> list[tuple[str, Place]]:
    """Each name with each place that uses it. Coefficients, table rows and the columns of scored files are left out."""
    uses = (
        (name, place or spec.place())
        for found, place in _mentions(spec)
        for name in found
        if isinstance(name, str)
    )
    return list(dict.fromkeys(uses))


def _mentions(spec: Spec) -> _Mentions:
    yield [spec.data.panel], spec.place("data", "panel")
    yield [spec.data.time], spec.place("data", "time")
    yield _names_in(spec.data.where), spec.place("data", "where")
    for name in spec.data.missing:
        yield [name], spec.place("data", "missing", name)
    for name, entry in spec.variables.items():
        yield [name], spec.place("variables", name)
        yield _names_in(entry.definition), spec.place("variables", name, "from")
    for terms in spec.controls.values():
        yield from _in_terms(terms)
    for model in {
        (model.entry, model.outcome, model.sample): model for model in spec.models
    }.values():
        yield from _in_model(model)
    for name, quantity in spec.quantities.items():
        for key, found in _in_quantity(spec, quantity):
            yield found, spec.place("quantities", name, key)
    for name, figure in spec.figures.items():
        yield [figure.by], spec.place("figures", name, "by")
        yield (
            _not_terms(spec, figure.of if figure.type == "curve" else ()),
            spec.place("figures", name, "of"),
        )


def _names_in(text: str | None) -> tuple[str, ...]:
    return names(parse(text)) if text else ()


def _in_terms(terms: Iterable[Term]) -> _Mentions:
    return ((names(part.node), term.place) for term in terms for part in term.parts)


def _in_model(model: Model) -> _Mentions:
    yield [model.outcome], model.place("outcome")
    yield from _in_terms(model.terms)
    yield model.se.cluster, model.place("se")
    yield [name for effect in model.absorb for name in effect], model.place("absorb")
    if model.limits:
        yield [model.limits.lower, model.limits.upper], model.place("limits")
    if model.weights:
        yield [model.weights.variable], model.place("weights")
    keys = ("where", "split") if "where" in model.places else ("split", "split")
    for key, condition in zip(keys, model.filters, strict=False):
        yield _names_in(condition), model.place(key)
    if model.selection:
        yield [model.selection.outcome], model.place("selection")
        yield from _in_terms(model.selection.terms)


def _not_terms(spec: Spec, written: Collection[str]) -> list[str]:
    """A term such as `lag(x, 1)` can be set or moved like a variable, but is no column of the file."""
    if all(name.isidentifier() for name in written):
        return list(written)
    terms = {term for model in spec.models for term in model.all_terms}
    shown = {
        show(part.node).replace(" ", "")
        for term in terms
        for part in term.parts
        if isinstance(part.node, Call)
    }
    return [name for name in written if name.replace(" ", "") not in shown]


def _in_quantity(spec: Spec, quantity: AnyQuantity) -> Iterator[tuple[str, Iterable[object]]]:
    if isinstance(quantity, Margin):
        yield "at", _not_terms(spec, quantity.at.values)
        yield "by", quantity.by
    if isinstance(quantity, Effects) and not quantity.per_term:
        yield "of", _not_terms(spec, quantity.of or ())
    if isinstance(quantity, Classification) and quantity.validation:
        yield "validate", [*_names_in(quantity.validation.where), quantity.validation.group]
    if isinstance(quantity, OutcomeMean):
        yield "where", _names_in(quantity.where)
    if isinstance(quantity, Summary):
        yield "of", quantity.of or ()
        yield "by", quantity.by
        yield "where", _names_in(quantity.where)
        yield "se", quantity.se.cluster
        yield "weights", [quantity.weights and quantity.weights.variable]
