"""A variable's kind, levels and base, from its values and its entry in the spec."""

from dataclasses import replace

import numpy as np

from regbook.arrays import Floats
from regbook.data.amounts import with_non_answers
from regbook.data.grouping import count_missing, recode
from regbook.data.variable import TRUTHS, Variable
from regbook.errors import Faults, RegbookError, refusal
from regbook.results.records import Kind
from regbook.spec.study import Spec

GLANCE = 256  # rows that usually show that a variable is continuous


def typed(variable: Variable) -> Variable:
    """The variable with the kind that its values and labels imply."""
    return replace(variable, kind=_kind(variable))


def _kind(variable: Variable) -> Kind:
    values = variable.values
    if variable.texts:
        return "categorical"
    if variable.period or variable.missing == values.size:
        return "continuous"
    glance = values[:GLANCE]
    if _is_binary(glance, count_missing(glance)) and _is_binary(values, variable.missing):
        return "indicator"
    if variable.kind == "categorical":
        return "categorical"
    labelled = {*variable.value_labels, *variable.spec_labels}
    if not labelled or not labelled.issuperset(glance[~np.isnan(glance)].tolist()):
        return "continuous"
    return "categorical" if labelled.issuperset(variable.observed.tolist()) else "continuous"


def _is_binary(values: Floats, missing: int) -> bool:
    zeros, ones = np.count_nonzero(values == 0), np.count_nonzero(values == 1)
    return bool(zeros + ones + missing == values.size)


def with_truths(variable: Variable) -> Variable:
    """Derived yes/no text is an indicator, as it is in a file."""
    if not variable.texts or not all(text.lower() in TRUTHS for text in variable.texts):
        return variable
    truths = np.array([TRUTHS[text.lower()] for text in variable.texts])
    return Variable(
        variable.name,
        "indicator",
        recode(variable.values, truths),
        variable.missing,
        non_amounts=variable.non_amounts,
    )


def described(variable: Variable, spec: Spec) -> Variable:
    """The typed variable with the `levels`, `type` and `base` that the spec gives it."""
    entry = spec.variables.get(variable.name)
    if entry is None:
        return with_non_answers(variable)
    keys = "variables", variable.name
    faults = Faults()
    labels: dict[float, str] = {}
    for level, label in entry.levels.items():
        with faults.gathering(spec.place(*keys, "levels", level)):
            labels |= dict.fromkeys(_level_codes(variable, level), label)
    if labels:
        variable = typed(replace(variable, spec_labels=labels, order=tuple(labels)))
    variable = with_non_answers(variable)
    if entry.type:
        with faults.gathering(spec.place(*keys, "type")):
            variable = _declared(variable, entry.type)
    if entry.base is not None:
        with faults.gathering(spec.place(*keys, "base")):
            variable = _based(variable, entry.base)
    faults.raise_any()
    return variable


def _level_codes(variable: Variable, level: str) -> tuple[float, ...]:
    """A codebook may list numbers that the file lacks. Text that it lacks is a slip."""
    if codes := variable.meanings(level):
        return codes
    raise RegbookError(variable.doubt) if variable.doubt else variable.no_such_level(level)


def _declared(variable: Variable, kind: Kind) -> Variable:
    if kind != "continuous":
        return replace(variable, kind=kind)
    if variable.doubt:
        raise RegbookError(variable.doubt)
    if variable.texts:
        cause = f"'{variable.name}' is text, so it cannot be continuous."
        raise refusal(cause, "Remove its `type`.")
    return replace(variable, kind=kind, non_amounts=())  # the spec vouches for every value


def _based(variable: Variable, level: str) -> Variable:
    if variable.doubt:
        raise RegbookError(variable.doubt)
    as_factor = replace(variable, kind="categorical") if variable.kind == "continuous" else variable
    base = as_factor.code(level)
    if variable.kind == "indicator" and base:
        # An indicator is always measured from 0, so the other base needs a category.
        return replace(variable, base=base, kind="categorical")
    return replace(variable, base=base)
