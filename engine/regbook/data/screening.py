"""Doubts about a file that matter only because of what the spec does with its variables."""

from collections.abc import Iterator, Mapping
from unicodedata import normalize

import numpy as np

from regbook.data.numerals import EXACT_LIMIT, MISSING_WORDS
from regbook.data.roles import factors, identifiers, in_expressions, measured
from regbook.data.table import Table
from regbook.data.variable import Variable
from regbook.errors import Faults, listing
from regbook.expressions.show import show
from regbook.expressions.tree import Name, Text, call
from regbook.results.records import Note
from regbook.spec.study import Spec


def screen(variables: Mapping[str, Variable], spec: Spec) -> None:
    faults = Faults()
    in_models, grouping = measured(spec), identifiers(spec)
    compared = in_models | (in_expressions(spec) - grouping)
    for name, variable in variables.items():
        if variable.doubt and name in in_models:
            faults.found.append(variable.doubt)
        entry = spec.variables.get(name)
        if name in compared and not (entry and entry.type) and (twins := _twins(variable)):
            merge = show(
                call("ifelse", call("==", Name(name), Text(twins[1])), Text(twins[0]), Name(name))
            )
            faults.add(
                f"'{name}' has the levels '{twins[0]}' and '{twins[1]}', which may be one.",
                f"Merge them with `from: {merge}`, or keep both with `type: categorical`.",
                spec.place("variables", name) if entry else spec.place("data"),
            )
        if (
            variable.base is not None
            and variable.kind == "continuous"
            and name in in_models - factors(spec)
        ):
            faults.add(
                f"'{name}' has a `base`, but is continuous.",
                "Add `type: categorical`, or remove `base`.",
                spec.place("variables", name, "base"),
            )
        if name in grouping and _has_lost_digits(variable):
            faults.add(
                f"The identifier '{name}' is stored with fewer digits than it has, so different units may look alike.",
                "Save it as text or with all its digits. If its values do differ, give it `type: categorical`.",
                spec.place("data"),
            )
    faults.raise_any()


def _twins(variable: Variable) -> tuple[str, str] | None:
    """Two levels that differ only in case, spacing or a final full stop."""
    spellings: dict[str, str] = {}
    for text in () if variable.doubt else variable.texts:
        key = " ".join(normalize("NFKC", text).casefold().rstrip(".").split())
        if (first := spellings.setdefault(key, text)) != text:
            if np.isin([variable.code(text), variable.code(first)], variable.observed).all():
                return text, first
            spellings[key] = text if variable.code(text) in variable.observed else first
    return None


def _has_lost_digits(variable: Variable) -> bool:
    if variable.kind != "continuous" or variable.missing == variable.values.size:
        return False
    return bool(EXACT_LIMIT <= np.fmax.reduce(variable.values) < np.inf)


def data_notes(table: Table, variables: Mapping[str, Variable], spec: Spec) -> tuple[Note, ...]:
    in_models = measured(spec)
    notes = [Note(_literal(text), in_tables=False) for text in table.notes]
    for name, variable in variables.items():
        if variable.respelled:
            text = f"{{0}} has {_literal(listing(variable.respelled, 5))} in several letter cases, which count as one."
            notes.append(Note(text, (name,), in_tables=False))
        if name in in_models:
            notes += [
                Note(f"{{0}} {_literal(text)}", (name,), in_tables=False)
                for text in _remarks(variable, spec)
            ]
    return tuple(notes)


def _literal(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


def _remarks(variable: Variable, spec: Spec) -> Iterator[str]:
    if words := sorted(MISSING_WORDS.intersection(variable.texts)):
        yield f"has the level {listing(words)}. If that means missing, list it under data.missing."
    entry = spec.variables.get(variable.name)
    if variable.kind == "continuous" and variable.value_labels and not (entry and entry.type):
        used = sorted(set(variable.observed.tolist()).intersection(variable.value_labels))
        if labelled := [f"{variable.spell(code)} = {variable.value_labels[code]}" for code in used]:
            yield (
                f"is continuous, as only some of its values have labels ({listing(labelled, 5)}). "
                "List any that mean missing under data.missing, or set its type."
            )
    if variable.kind == "continuous" and variable.spec_labels and not (entry and entry.type):
        others = variable.observed[~np.isin(variable.observed, list(variable.spec_labels))][:6]
        lacking = listing(map(variable.spell, others), 5)
        yield f"is continuous, as its `levels` lack {lacking}. Add them, or set its type."
