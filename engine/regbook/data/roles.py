"""Which columns a spec needs, through its derived variables, and what it does with each."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter

from regbook.data.table import Table
from regbook.errors import Faults, did_you_mean, located, refusal
from regbook.expressions.parse import parse
from regbook.expressions.tree import Call, Name, Node, functions, names
from regbook.spec.study import Spec
from regbook.spec.uses import Role, Use

Definitions = Mapping[str, Node]


def definitions(spec: Spec) -> dict[str, Node]:
    """Each `from`, after those that it uses. In its own `from`, a name means the file's column."""
    parsed = {}
    for name, entry in spec.variables.items():
        if entry.definition is not None:
            with located(spec.place("variables", name, "from")):
                parsed[name] = parse(entry.definition)
    order: TopologicalSorter[str] = TopologicalSorter()
    for name, node in parsed.items():
        order.add(name, *(used for used in needs(spec, node) if used in parsed and used != name))
    try:
        return {name: parsed[name] for name in order.static_order()}
    except CycleError as error:
        cycle = error.args[1][::-1]
        cause = f"These variables are defined from each other: {' -> '.join(cycle)}."
        place = spec.place("variables", cycle[0], "from")
        raise refusal(cause, "Define one from the file's columns.", place) from None


def needs(spec: Spec, node: Node) -> list[str]:
    """The names in an expression and, if it has a lag, those of the unit and the time."""
    order = (spec.data.panel, spec.data.time) if "lag" in functions(node) else ()
    return [*names(node), *filter(None, order)]


def sources_of(spec: Spec, variables: Iterable[str], derived: Definitions) -> set[str]:
    """These variables, and all that their `from` expressions are made of."""
    needed = set(variables)
    for name in reversed(list(derived)):
        if name in needed:
            needed.update(needs(spec, derived[name]))
    return needed


def file_names(variables: Iterable[str], derived: Definitions) -> set[str]:
    """Those of these variables that must be columns of the file."""
    return {name for name in variables if name not in derived or name in names(derived[name])}


def roles_of(spec: Spec, uses: Iterable[Use], derived: Definitions) -> dict[str, set[Role]]:
    """Each variable's roles. One that a `from` copies is a level or a group if the copy is."""
    roles: dict[str, set[Role]] = {}
    for use in uses:
        roles.setdefault(use.name, set()).add(use.role)
    for name, entry in spec.variables.items():
        if entry.type == "categorical" or entry.levels or entry.base is not None:
            roles[name].add("level")
            roles[name].discard("term")
    for name in reversed(list(derived)):
        for source in _copied(derived[name]):
            roles[source] |= roles[name] & {"level", "group"}
    return roles


def _copied(node: Node) -> Iterator[str]:
    """The variables whose values an expression hands on unchanged."""
    if isinstance(node, Name):
        yield node.name
    elif isinstance(node, Call) and node.function == "lag":
        yield from _copied(node.arguments[0])
    elif isinstance(node, Call) and node.function == "ifelse":
        for branch in node.arguments[1:]:
            yield from _copied(branch)


def refuse_unknown(
    spec: Spec, uses: list[Use], derived: Definitions, table: Table, where: str = "the data"
) -> None:
    """Refuses, at its first mention, each name that is neither a column nor defined."""
    used = {use.name for use in uses}
    unknown = file_names(used, derived).difference(table.columns)

    # Another case of a name that the spec defines may mean that one, and so finds no column.
    defined = {name.casefold() for name in (*derived, *spec.controls)}
    respelled = set(table.columns).difference(table.names, derived, spec.controls)
    unknown.update(name for name in respelled if name.casefold() in defined)

    faults = Faults()
    for name, _, place in sorted(uses, key=lambda use: (use.place and use.place.line) or 0):
        if name in unknown and name in derived:
            cause = f"'{name}' is defined from itself, but is not in {where}."
            faults.add(cause, "Use another name.", place)
        elif name in unknown:
            remedy = _meant(name, [*derived, *filter(None, table.names)], spec.controls)
            for other in sorted(used - {name}, reverse=True):
                if other.casefold() == name.casefold():
                    remedy = f"The spec also has '{other}': spell it one way."
            faults.add(f"There is no variable '{name}' in {where}.", remedy, place)
        unknown.discard(name)
    faults.raise_any()


def _meant(name: str, variables: list[str], control_sets: Collection[str]) -> str:
    """An item of `controls` that names no control set is read as a variable."""
    if name in control_sets:
        return "It is a control set: list it under the model's `controls`."
    nearest = did_you_mean(name, [*control_sets, *variables])
    for control_set in control_sets:
        if nearest.endswith(f"'{control_set}'?") and control_set not in variables:
            return f"Did you mean the control set '{control_set}'?"
    return did_you_mean(name, variables)
