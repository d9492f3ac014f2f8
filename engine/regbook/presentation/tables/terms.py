"""The terms of a panel's fits, and those that `rows` picks among them."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import permutations, product

from regbook.presentation.labels import Labels
from regbook.presentation.tables.sources import Fitted, family_of, term_key
from regbook.results.records import TermPart, TermRecord
from regbook.spec.coefficients import INTERCEPT
from regbook.spec.patterns import is_pattern, matching
from regbook.spec.tables import Row

_OTHER_NAMES = {INTERCEPT: ("constant", "_cons")}
_MOST_PERMUTED = 4  # parts of a product that can be written in any order


@dataclass(frozen=True, eq=False)
class Term:
    """A coefficient or an effect, across the fits that have it."""

    record: TermRecord
    labels: Labels
    control_sets: frozenset[str] = frozenset()  # that hold it in any fit
    in_the_open: bool = True  # some fit has it outside a control set

    @property
    def name(self) -> str:
        """As the first fit that has it spells it."""
        return self.record.name

    @cached_property
    def key(self) -> str:
        """Its name in addresses."""
        return term_key(self.record)

    @cached_property
    def variables(self) -> frozenset[str]:
        """The variables of all its parts."""
        return variables_of(self.record)

    @cached_property
    def family(self) -> object:
        """The same for all levels of a category."""
        return family_of(self.record)

    @property
    def level(self) -> TermPart | None:
        """Its one part, if that is a level of a category."""
        parts = self.record.parts
        return parts[0] if len(parts) == 1 and parts[0].level is not None else None

    @property
    def is_scalar(self) -> bool:
        """Whether it is a parameter such as σ, which belongs to no equation."""
        return not self.record.parts and not self.name.endswith(INTERCEPT)

    @property
    def label(self) -> str:
        """`Race: White`."""
        return self.labels.term(self.name)

    @property
    def family_label(self) -> str:
        """`Race`."""
        parts = (replace(part, level=None) for part in self.record.parts)
        return " × ".join(map(self.labels.part, parts))

    @property
    def level_label(self) -> str:
        """`White`."""
        levels = []
        for part in self.record.parts:
            if part.level is not None and part.expression:
                levels.append(part.level)
            elif part.level is not None:
                levels.append(self.labels.level(part.variables[0], part.level))
        return " × ".join(levels) or self.label

    @cached_property
    def spellings(self) -> frozenset[str]:
        """A product in any order; a level by its code or its label, or left out to mean all."""
        record = self.record
        found = {record.name, record.name.strip("()"), *_OTHER_NAMES.get(record.name, ())}
        if len(record.parts) <= _MOST_PERMUTED:
            for parts in product(*map(self._part_spellings, record.parts)):
                for order in permutations(parts):
                    for written in (":".join(order), "*".join(order)):
                        found.add(written)
                        found.add(f"{record.equation}:{written}" if record.equation else written)
        return frozenset(plain(name) for name in found if name)

    def _part_spellings(self, part: TermPart) -> list[str]:
        name = part.expression or part.variables[0]
        if part.level is None:
            return [name]
        return [name, f"{name}={part.level}", f"{name}={self.labels.level(name, part.level)}"]


def variables_of(record: TermRecord) -> frozenset[str]:
    """The variables that a term is made of."""
    return frozenset(variable for part in record.parts for variable in part.variables)


def plain(name: str) -> str:
    """A term's name without spaces, backticks and `factor()`."""
    bare = re.sub(r"[\s`]", "", name).replace("**", "^")
    return re.sub(r"factor\(([^()]*)\)", r"\1", bare)


def gather(names: Mapping[Fitted, Iterable[str]]) -> list[Term]:
    """The terms that each fit names, in order of first appearance, with the constant last."""
    terms: dict[str, Term] = {}
    for fit, own in names.items():
        coefficients = {record.name for record in fit.column.terms}
        for name in own:
            record = fit.record(name)
            holders = [record]
            if name not in coefficients:  # an effect is of a variable, in any of its terms
                moved = variables_of(record)
                holders = [each for each in fit.column.terms if variables_of(each) & moved]
            sets = {holder.control_set for holder in holders}
            known = terms.get(term_key(record)) or Term(record, fit.labels, in_the_open=False)
            is_open = known.in_the_open or "" in sets or not sets
            if is_open != known.in_the_open or not sets <= {"", *known.control_sets}:
                all_sets = known.control_sets.union(filter(None, sets))
                known = Term(known.record, known.labels, all_sets, is_open)
            terms[known.key] = known

    families: dict[object, int] = {}
    for term in terms.values():
        families.setdefault(term.family, len(families))

    def order(term: Term) -> tuple[object, ...]:
        section = term.is_scalar, term.record.equation, not term.record.parts
        return *section, families[term.family], _level_order(term)

    return sorted(terms.values(), key=order)


def _level_order(term: Term) -> int:
    if term.level is None or term.level.expression:
        return 0
    return term.labels.level_order(term.level.variables[0]).get(term.level.level or "", 0)


def terms_named(written: str, terms: Sequence[Term]) -> list[Term]:
    """The terms that a name spells, or else those of one part that it matches as a pattern."""
    name = plain(written)
    exact = [term for term in terms if name in term.spellings]
    if exact or not is_pattern(name):
        return exact
    candidates = list(terms)
    if ":" not in name:
        candidates = [term for term in terms if len(term.record.parts) == 1]
    spellings = [each for term in candidates for each in term.spellings if "*" not in each]
    matched = set(matching(name, spellings))
    return [term for term in candidates if term.spellings & matched]


@dataclass(frozen=True)
class Pick:
    """A term to show."""

    term: Term
    position: int = 0  # of the entry of `rows` that brings it
    row: Row | None = None  # that entry, if it names the term and not merely its variables
    keys: tuple[str, ...] = ()  # under `terms`, those of all the terms that share its row

    @property
    def label(self) -> str | None:
        """The label that its entry gives it."""
        return self.row.label if self.row else None

    @property
    def names_level(self) -> bool:
        """Whether its entry names one level, and not a whole category."""
        return self.row is not None and any("=" in name for name in self.row.names)


class Picker:
    """Reads `rows`, and remembers which of their names have meant something."""

    def __init__(self) -> None:
        self.used: set[str] = set()
        self.known: dict[str, None] = {}

    def offer(self, names: Iterable[str]) -> None:
        """Declares names that `rows` and `labels` may use."""
        for name in names:
            self.known[name] = None
            self.used.add(name)

    def pick(
        self, rows: Sequence[Row] | None, terms: Sequence[Term], asked_for: Collection[str] = ()
    ) -> list[Pick]:
        """The terms to show, in order. Without `rows`, all but the controls not asked for."""
        for term in terms:
            self.offer((*sorted(term.variables), term.name, *sorted(term.control_sets)))
        if rows is None:
            shown = [term for term in terms if term.in_the_open or term.variables & {*asked_for}]
            return [Pick(term) for term in shown]

        picks = []
        for position, row in enumerate(rows):
            if row.terms:
                picks += self._shared_row(position, row, terms)
        shared = {key for pick in picks for key in pick.keys}
        named = self._named(rows, terms)
        listed = self._listed_variables(rows, terms)
        for term in terms:
            pick = named.get(term)
            if pick is None and term.key not in shared:
                pick = _brought_along(term, rows, listed)
            if pick:
                picks.append(pick)
        return sorted(picks, key=lambda pick: (pick.term.record.equation, pick.position))

    def _named(self, rows: Sequence[Row], terms: Sequence[Term]) -> dict[Term, Pick]:
        """A term goes to the entry that names it most closely: a level, a category, a pattern."""
        named: dict[Term, Pick] = {}
        closeness: dict[Term, int] = {}
        for position, row in enumerate(rows):
            matches = terms_named(row.name, terms) if row.name else []
            if matches:
                self.used.add(row.name)
            for term in matches:
                is_exact = plain(row.name) in term.spellings
                rank = row.name.count("=") if is_exact else -1
                if rank > closeness.get(term, -2):
                    closeness[term] = rank
                    own = row if is_exact or len(matches) == 1 else _unlabelled(row)
                    named[term] = Pick(term, position, own)
        return named

    def _listed_variables(self, rows: Sequence[Row], terms: Sequence[Term]) -> dict[str, int]:
        variables = dict.fromkeys(name for term in terms for name in term.variables)
        listed = {}
        for position, row in enumerate(rows):
            if row.name in variables:
                listed[row.name] = position
            elif is_pattern(row.name):
                for name in matching(row.name, variables):
                    self.used.add(row.name)
                    listed.setdefault(name, position)
        return listed

    def _shared_row(self, position: int, row: Row, terms: Sequence[Term]) -> list[Pick]:
        """One row for terms that differ by column; for categories, one for each level."""
        alike: dict[tuple[str, str], list[list[Term]]] = {}
        for at, written in enumerate(row.terms):
            matches = terms_named(written, terms)
            if matches:
                self.used.add(written)
            for term in matches:
                is_category = "=" not in written and any(p.level for p in term.record.parts)
                level = term.level_label if is_category else ""
                members = alike.setdefault((term.record.equation, level), [[] for _ in row.terms])
                members[at].append(term)
        picks = []
        for members in alike.values():
            first = next(term for named in members for term in named)
            keys = []
            for named in members:
                keys += [term.key for term in named] or [first.key]
            picks.append(Pick(first, position, row, tuple(keys)))
        return picks


def _brought_along(term: Term, rows: Sequence[Row], listed: Mapping[str, int]) -> Pick | None:
    """A square or a product comes after the last of its variables, and a control with its set."""
    if term.variables and all(name in listed for name in term.variables):
        return Pick(term, max(listed[name] for name in term.variables))
    for position, row in enumerate(rows):
        if row.name in term.control_sets:
            return Pick(term, position, _unlabelled(row))
    return None


def _unlabelled(row: Row) -> Row:
    """An entry that brings several terms cannot name each of them."""
    return row.model_copy(update={"label": None})
