"""What a spec does with each variable, which decides what must be read and what must be a number."""

from collections.abc import Iterable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter

from regbook.errors import Place, located, refusal
from regbook.expressions.parse import parse
from regbook.expressions.tree import Name, Node, functions, names
from regbook.spec.schema import Classification, DataSource, Effects, Predictions, Scores, Summary
from regbook.spec.study import Model, Spec

Use = tuple[str, Place | None]


def definitions(spec: Spec) -> dict[str, Node]:
    """Each `from`, after those that it uses. Inside its own `from`, a name means the file's column."""
    parsed = {}
    for name, entry in spec.variables.items():
        if entry.definition is not None:
            with located(spec.place("variables", name, "from")):
                parsed[name] = parse(entry.definition)
    sources = {
        name: [used for used in names(node) if used in parsed and used != name]
        for name, node in parsed.items()
    }
    try:
        return {name: parsed[name] for name in TopologicalSorter(sources).static_order()}
    except CycleError as error:
        cycle = error.args[1][::-1]
        cause = f"These variables are defined from each other: {' -> '.join(cycle)}."
        raise refusal(
            cause, "Define one from the file's columns.", spec.place("variables", cycle[0], "from")
        ) from None


def with_sources(spec: Spec, uses: Iterable[Use], derived: Mapping[str, Node]) -> list[Use]:
    """These uses, and those of the `from` expressions behind them."""
    found = list(uses)
    needed = {name for name, _ in found}
    for name, node in reversed(list(derived.items())):
        if name in needed:
            sources = needs(spec, node)
            found += [(source, spec.place("variables", name, "from")) for source in sources]
            needed.update(sources)
    return found


def needs(spec: Spec, node: Node) -> list[str]:
    """The names in an expression and, if it has a lag, those of the unit and the time."""
    order = (spec.data.panel, spec.data.time) if "lag" in functions(node) else ()
    return [*names(node), *filter(None, order)]


def place_of(spec: Spec, source: DataSource) -> Place:
    scores = (
        name
        for name, entry in spec.quantities.items()
        if isinstance(entry, Scores) and entry.data == source
    )
    return spec.place("quantities", next(scores, ""), "data")


def measured(spec: Spec) -> set[str]:
    """The variables whose values enter a model or a table. Expressions look after their own."""
    found: set[object] = {name for model in spec.models for name in _measured_by(model)}
    for quantity in spec.quantities.values():
        if isinstance(quantity, Summary):
            found.update(
                quantity.of or (), (*quantity.by, quantity.weights and quantity.weights.variable)
            )
        elif isinstance(quantity, Effects | Predictions):
            found.update(quantity.by)
    return {name for name in found if isinstance(name, str)}


def factors(spec: Spec) -> set[str]:
    """The variables that some model or summary splits into levels, whatever their type."""
    terms = {term for model in spec.models for term in model.all_terms}
    found = {
        name for term in terms for part in term.parts if part.factor for name in names(part.node)
    }
    return found | {
        name for each in spec.quantities.values() if isinstance(each, Summary) for name in each.by
    }


def _measured_by(model: Model) -> Iterator[object]:
    yield from (
        part.node.name
        for term in model.all_terms
        for part in term.parts
        if isinstance(part.node, Name)
    )
    yield from (
        model.outcome,
        model.selection and model.selection.outcome,
        model.weights and model.weights.variable,
    )
    yield from (model.limits.lower, model.limits.upper) if model.limits else ()


def in_expressions(spec: Spec) -> set[str]:
    texts = [spec.data.where, *(entry.definition for entry in spec.variables.values())]
    texts += [condition for model in spec.models for condition in model.filters]
    nodes = [part.node for model in spec.models for term in model.terms for part in term.parts]
    return {
        name for node in {*nodes, *(parse(text) for text in texts if text)} for name in names(node)
    }


def identifiers(spec: Spec) -> set[str]:
    """The variables that say which rows belong together."""
    found = {spec.data.panel}
    for model in spec.models:
        found.update(model.se.cluster, *model.absorb)
    for quantity in spec.quantities.values():
        if isinstance(quantity, Summary):
            found.update(quantity.se.cluster)
        elif isinstance(quantity, Classification) and quantity.validation:
            found.add(quantity.validation.group)
    return {name for name in found if name}
