"""A variable's kind, levels and base, from its values and its entry in the spec."""

from dataclasses import replace

import numpy as np

from regbook.arrays import Floats
from regbook.data.grouping import recode
from regbook.data.variable import TRUTHS, Variable
from regbook.errors import Faults, RegbookError, refusal
from regbook.results.records import Kind
from regbook.spec.study import Spec

GLANCE = 256  # rows that usually show that a variable is continuous


def typed(variable: Variable) -> Variable:
    return replace(variable, kind=_kind(variable))


def with_truths(variable: Variable) -> Variable:
    """Derived yes/no text is an indicator, as it is in a file."""
    if not variable.texts or not all(text.lower() in TRUTHS for text in variable.texts):
        return variable
    values = recode(variable.values, np.array([TRUTHS[text.lower()] for text in variable.texts]))
    return Variable(variable.name, "indicator", values, variable.missing)


def _kind(variable: Variable) -> Kind:
    if variable.texts:
        return "categorical"
    if variable.period or variable.missing == variable.values.size:
        return "continuous"
    if _only_zero_and_one(variable.values[:GLANCE]) and _only_zero_and_one(
        variable.values, variable.missing
    ):
        return "indicator"
    if variable.kind == "categorical":
        return "categorical"
    labelled = {*variable.value_labels, *variable.spec_labels}
    glance = variable.values[:GLANCE]
    if labelled and labelled.issuperset(glance[~np.isnan(glance)].tolist()):
        return "categorical" if labelled.issuperset(variable.observed.tolist()) else "continuous"
    return "continuous"


def _only_zero_and_one(values: Floats, missing: int | None = None) -> bool:
    others = np.count_nonzero(np.isnan(values)) if missing is None else missing
    return bool(
        np.count_nonzero(values == 0) + np.count_nonzero(values == 1) + others == values.size
    )


def described(variable: Variable, spec: Spec) -> Variable:
    """The typed variable with the `levels`, `type` and `base` that the spec gives it."""
    entry = spec.variables.get(variable.name)
    if entry is None:
        return variable
    faults = Faults()
    labels: dict[float, str] = {}
    for level, label in entry.levels.items():
        with faults.gathering(spec.place("variables", variable.name, "levels", level)):
            labels |= dict.fromkeys(_level_codes(variable, level), label)
    if labels:
        variable = typed(replace(variable, spec_labels=labels, order=tuple(labels)))
    if entry.type:
        with faults.gathering(spec.place("variables", variable.name, "type")):
            variable = _declared(variable, entry.type)
    if entry.base is not None:
        with faults.gathering(spec.place("variables", variable.name, "base")):
            variable = _based(variable, entry.base)
    faults.raise_any()
    return variable


def _level_codes(variable: Variable, level: str) -> tuple[float, ...]:
    """A codebook may list numbers that the file lacks. Text that it lacks is a slip."""
    if codes := variable.meanings(level):
        return codes
    raise RegbookError(variable.doubt) if variable.doubt else variable.no_such_level(level)


def _declared(variable: Variable, kind: Kind) -> Variable:
    if kind == "continuous" and variable.doubt:
        raise RegbookError(variable.doubt)
    if kind == "continuous" and variable.texts:
        raise refusal(
            f"'{variable.name}' is text, so it cannot be continuous.", "Remove its `type`."
        )
    return replace(variable, kind=kind)


def _based(variable: Variable, level: str) -> Variable:
    if variable.doubt:
        raise RegbookError(variable.doubt)
    as_factor = replace(variable, kind="categorical") if variable.kind == "continuous" else variable
    base = as_factor.code(level)
    # An indicator is always measured from 0, so the other base needs a category.
    return replace(
        variable,
        base=base,
        kind="categorical" if variable.kind == "indicator" and base else variable.kind,
    )
