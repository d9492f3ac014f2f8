"""Two ways to type and code variables: by a spec's entries, or as they are in another dataset."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from regbook.data.cells import Hints
from regbook.data.grouping import recode
from regbook.data.kinds import described, typed
from regbook.data.table import Column
from regbook.data.variable import Variable
from regbook.errors import RegbookError, refusal
from regbook.spec.study import Spec


class Coding(Protocol):
    """`replaced` marks a column whose name goes to a `from` that is made of it."""

    def hints(self, hints: Hints, column: Column, replaced: bool) -> Hints: ...

    def column(self, variable: Variable, replaced: bool) -> Variable: ...

    def derived(self, variable: Variable) -> Variable: ...


@dataclass(frozen=True)
class Described:
    spec: Spec

    def hints(self, hints: Hints, column: Column, replaced: bool) -> Hints:
        entry = self.spec.variables.get(hints.name)
        declared = entry.type if entry else None
        return (
            hints if replaced and declared == "categorical" else replace(hints, declared=declared)
        )

    def column(self, variable: Variable, replaced: bool) -> Variable:
        return typed(variable) if replaced else described(typed(variable), self.spec)

    def derived(self, variable: Variable) -> Variable:
        return described(variable, self.spec)


@dataclass(frozen=True)
class Aligned:
    columns: Mapping[str, Variable]
    variables: Mapping[str, Variable]
    copied: Collection[str]  # columns that only pass through to the output

    def is_text(self, name: str) -> bool:
        like = self.columns.get(name)
        return name in self.copied if like is None else like.texts not in ((), ("no", "yes"))

    def hints(self, hints: Hints, column: Column, replaced: bool) -> Hints:
        like = self.columns.get(hints.name)
        if like is None:
            return (
                replace(hints, declared="text")
                if self.is_text(hints.name) and column.cells
                else hints
            )
        if like.texts:
            return replace(hints, declared="text" if self.is_text(hints.name) else "categorical")
        return (
            hints
            if like.value_labels or like.spec_labels
            else replace(hints, declared="continuous")
        )

    def column(self, variable: Variable, replaced: bool) -> Variable:
        like = self.columns.get(variable.name)
        return aligned(variable, like) if like else typed(variable)

    def derived(self, variable: Variable) -> Variable:
        like = self.variables.get(variable.name)
        return aligned(variable, like) if like else variable


def aligned(variable: Variable, like: Variable) -> Variable:
    """The variable's values under the codes, kind and labels of `like`."""
    if like.texts:
        if not variable.texts and not np.isin(variable.observed, (0, 1)).all():
            raise refusal(
                f"'{like.name}' holds numbers here, and text in the model's data.",
                "Code it in both alike.",
            )
        own = list(map(like.own_spelling, variable.texts))
        texts = tuple(dict.fromkeys((*like.texts, *own)))
        codes = {text: float(code) for code, text in enumerate(texts)}
        values = recode(variable.values, np.array([codes[text] for text in own or texts]))
        return replace(like, values=values, missing=variable.missing, texts=texts)
    if variable.texts:
        return _from_labels(variable, like)
    if variable.missing < variable.values.size:
        _refuse_other_meaning(variable, like)
    if like.single_precision and like.kind == "categorical":
        return replace(
            like,
            values=variable.values.astype(np.float32).astype(np.float64),
            missing=variable.missing,
        )
    return replace(
        like,
        values=variable.values,
        missing=variable.missing,
        single_precision=variable.single_precision,
    )


def _from_labels(variable: Variable, like: Variable) -> Variable:
    """A file exported with labels in place of codes."""
    if variable.doubt and not all(map(like.meanings, variable.texts)):
        raise RegbookError(variable.doubt)
    values = recode(variable.values, np.array([like.code(text) for text in variable.texts]))
    return replace(like, values=values, missing=variable.missing)


def _refuse_other_meaning(variable: Variable, like: Variable) -> None:
    remedy = "Code it in both files alike."
    if variable.period != like.period:
        raise refusal(f"'{like.name}' does not hold the same kind of date in both files.", remedy)
    codes = {label: code for code, label in like.value_labels.items()}
    for code, label in variable.value_labels.items():
        if label in codes and like.value_labels.get(code) != label:
            both = f"{like.spell(code)} here and {like.spell(codes[label])} in the model's data"
            raise refusal(f"In '{like.name}', '{label}' is coded {both}.", remedy)
