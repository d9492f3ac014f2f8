"""Which terms a table shows, and in what order."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import permutations, product

from regbook.errors import Fault, Faults, did_you_mean
from regbook.presentation.labels import Labels
from regbook.presentation.tables.request import Request, Shown
from regbook.results.records import TermPart, TermRecord
from regbook.spec import display

OTHER_NAMES = {"(intercept)": ("intercept", "constant", "_cons")}


@dataclass(frozen=True, eq=False)
class Term:
    """A coefficient's or an effect's row, across the columns."""

    record: TermRecord
    labels: Labels
    control_sets: frozenset[str]  # that hold it in any column
    in_the_open: bool  # some column has it outside a control set

    @property
    def name(self) -> str:
        return self.record.name

    @property
    def variables(self) -> set[str]:
        return _variables(self.record)

    @property
    def category(self) -> TermPart | None:
        """Its one part, if that is a level."""
        parts = self.record.parts
        return parts[0] if len(parts) == 1 and parts[0].level is not None else None

    @property
    def family(self) -> tuple[object, ...]:
        """The same for all levels of a category."""
        parts = tuple(
            (part.variables, part.expression, part.level is None) for part in self.record.parts
        )
        return (self.record.equation, parts or self.name)

    @property
    def family_label(self) -> str:
        return " × ".join(self.labels.part(replace(part, level=None)) for part in self.record.parts)


@dataclass(frozen=True)
class Pick:
    """A term to show. `row` is the entry of `rows` that names it, and not merely one of its variables."""

    term: Term
    row: display.Row | None = None

    @property
    def factor(self) -> float:
        return self.row.multiply if self.row else 1

    @property
    def label(self) -> str | None:
        return self.row.label if self.row else None

    @property
    def names_level(self) -> bool:
        return self.row is not None and "=" in self.row.name


def level_label(term: Term) -> str:
    """`White` for `race=w`."""
    levels = (
        part.level if part.expression else term.labels.level(part.variables[0], part.level)
        for part in term.record.parts
        if part.level is not None
    )
    return " × ".join(levels) or term.labels.term(term.name)


def _variables(record: TermRecord) -> set[str]:
    return {variable for part in record.parts for variable in part.variables}


def gather(columns: Sequence[Shown], names: Sequence[Iterable[str]]) -> list[Term]:
    """The terms that the columns name, in order of first appearance, with the constant and the like at the end."""
    terms: dict[str, Term] = {}
    for shown, own in zip(columns, names, strict=True):
        records = {record.name: record for record in shown.column.terms}
        for name in own:
            record = records.get(name) or shown.labels.record(name)
            holders = (
                [record]
                if name in records
                else [r for r in records.values() if _variables(r) & _variables(record)]
            )
            sets = frozenset(holder.control_set for holder in holders)
            before = terms.get(name) or Term(record, shown.labels, frozenset(), False)
            is_open = before.in_the_open or "" in sets or not sets
            terms[name] = Term(
                before.record, before.labels, before.control_sets | sets - {""}, is_open
            )
    families = {
        family: index
        for index, family in enumerate(dict.fromkeys(term.family for term in terms.values()))
    }
    return sorted(
        terms.values(),
        key=lambda term: (*_section(term), families[term.family], _level_order(term)),
    )


def _section(term: Term) -> tuple[bool, str, bool]:
    auxiliary = not term.record.parts and not term.name.endswith("(intercept)")
    return auxiliary, term.record.equation, not term.record.parts


def _level_order(term: Term) -> int:
    part = term.category
    record = term.labels.variables.get(part.variables[0]) if part and not part.expression else None
    return (
        list(record.levels).index(part.level)
        if part and record and part.level in record.levels
        else 0
    )


def plain(name: str) -> str:
    return re.sub(r"factor\(([^()]*)\)", r"\1", re.sub(r"[\s`]", "", name)).replace("**", "^")


def _spellings(term: Term) -> set[str]:
    """`south:year` in either order; a level by its code or its label, or left out to mean all of them."""
    record = term.record
    found = {record.name, record.name.strip("()"), *OTHER_NAMES.get(record.name, ())}
    choices = (
        [_part_spellings(part, term.labels) for part in record.parts]
        if len(record.parts) < 5
        else []
    )
    products = {
        sign.join(order)
        for parts in product(*choices)
        for order in permutations(parts)
        for sign in ":*"
    }
    found |= products | {f"{record.equation}:{name}" for name in products if record.equation}
    return set(map(plain, found - {""}))


def _part_spellings(part: TermPart, labels: Labels) -> list[str]:
    name = part.expression or part.variables[0]
    if part.level is None:
        return [name]
    return [name, f"{name}={part.level}", f"{name}={labels.level(name, part.level)}"]


class Choice:
    """A table's `rows`."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.rows = request.entry.rows
        self.names = [row.name for row in self.rows or ()]
        self.used: set[str] = set()
        self.known: dict[str, None] = {}

    def pick(self, terms: Sequence[Term], asked_for: Iterable[str] = ()) -> list[Pick]:
        """Without `rows`, all but the controls that the quantity did not ask for."""
        self.offer(
            name
            for term in terms
            for name in (*sorted(term.variables), term.name, *sorted(term.control_sets))
        )
        if self.rows is None:
            return [
                Pick(term)
                for term in terms
                if term.in_the_open or term.variables.intersection(asked_for)
            ]
        placed = [found for term in terms if (found := self._place(term, self.rows))]
        return [
            pick
            for _, pick in sorted(
                placed, key=lambda found: (found[1].term.record.equation, found[0])
            )
        ]

    def offer(self, names: Iterable[str]) -> None:
        self.known |= dict.fromkeys(names)
        self.used |= self.known.keys() & set(self.names)

    def _place(self, term: Term, rows: Sequence[display.Row]) -> tuple[int, Pick] | None:
        """The closest naming wins: the term itself, then all of its variables, then its control set."""
        spellings = _spellings(term)
        if exact := [index for index, name in enumerate(self.names) if plain(name) in spellings]:
            self.used.update(self.names[index] for index in exact)
            index = max(exact, key=lambda index: self.names[index].count("="))
            return index, Pick(term, rows[index])
        if term.variables and term.variables <= set(self.names):
            return max(map(self.names.index, term.variables)), Pick(term)
        sets = ((index, row) for index, row in enumerate(rows) if row.name in term.control_sets)
        return next(
            ((index, Pick(term, row.model_copy(update={"label": None}))) for index, row in sets),
            None,
        )

    def check(self, faults: Faults, other_labels: Iterable[str] = ()) -> None:
        unused = (index for index, name in enumerate(self.names) if name not in self.used)
        faults.found += (no_row(self.request, index, self.known) for index in unused)
        known = self.known | dict.fromkeys(other_labels)
        faults.found += (
            no_label(self.request, name, known)
            for name in self.request.entry.labels
            if name not in known
        )


def no_row(request: Request, index: int, known: Iterable[str]) -> Fault:
    name = (request.entry.rows or ())[index].name
    cause = f"No row of table '{request.name}' is named '{name}'."
    return Fault(cause, did_you_mean(name, filter(None, known)), request.place("rows", index))


def no_label(request: Request, name: str, known: Iterable[str]) -> Fault:
    cause = f"There is no row '{name}' to label."
    return Fault(cause, did_you_mean(name, filter(None, known)), request.place("labels", name))
