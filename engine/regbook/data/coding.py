"""Two ways to type and code variables: by a spec's entries, or as they are in another dataset."""

from collections.abc import Collection, Mapping, Set
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from regbook.data.amounts import with_non_answers
from regbook.data.cells import Hints
from regbook.data.grouping import recode
from regbook.data.kinds import described, typed
from regbook.data.numerals import MISSING_WORDS
from regbook.data.table import Column
from regbook.data.variable import Variable
from regbook.errors import RegbookError, refusal
from regbook.spec.study import Spec
from regbook.spec.uses import Role


class Coding(Protocol):
    """`replaced` marks a column whose name goes to a `from` that is made of it."""

    def hints(self, hints: Hints, column: Column, replaced: bool) -> Hints:
        """What is known of a column before its cells are read."""

    def column(self, variable: Variable, replaced: bool) -> Variable:
        """One of the file's variables, typed and coded."""

    def derived(self, variable: Variable) -> Variable:
        """The result of a `from`, typed and coded."""


@dataclass(frozen=True)
class Described:
    """The `Coding` of a spec's own data."""

    spec: Spec
    roles: Mapping[str, Set[Role]]

    def hints(self, hints: Hints, column: Column, replaced: bool) -> Hints:
        hints = replace(hints, roles=self.roles.get(hints.name, frozenset()))
        entry = self.spec.variables.get(hints.name)
        if entry is None:
            return hints
        is_of_result = replaced and entry.type == "categorical"
        return replace(hints, declared=None if is_of_result else entry.type, levels=entry.levels)

    def column(self, variable: Variable, replaced: bool) -> Variable:
        variable = typed(variable)
        return with_non_answers(variable) if replaced else described(variable, self.spec)

    def derived(self, variable: Variable) -> Variable:
        return described(variable, self.spec)


@dataclass(frozen=True)
class Aligned:
    """The `Coding` of a file to be scored, which must mean what the model's data mean."""

    columns: Mapping[str, Variable]
    variables: Mapping[str, Variable]
    copied: Collection[str]  # columns that only pass through to the output

    def is_text(self, name: str) -> bool:
        """Whether a column is to be read as written."""
        like = self.columns.get(name)
        return name in self.copied if like is None else like.texts not in ((), ("no", "yes"))

    def hints(self, hints: Hints, column: Column, replaced: bool) -> Hints:
        like = self.columns.get(hints.name)
        if like is None:
            if self.is_text(hints.name) and column.cells:
                return replace(hints, declared="text", levels=MISSING_WORDS)
            return hints
        if self.is_text(hints.name):
            return replace(hints, declared="text", levels=like.texts)
        if like.texts:
            return replace(hints, declared="categorical")
        may_be_labels = like.value_labels or like.spec_labels
        return hints if may_be_labels else replace(hints, declared="continuous")

    def column(self, variable: Variable, replaced: bool) -> Variable:
        like = self.columns.get(variable.name)
        return _aligned(variable, like) if like else typed(variable)

    def derived(self, variable: Variable) -> Variable:
        like = self.variables.get(variable.name)
        return _aligned(variable, like) if like else variable


def _aligned(variable: Variable, like: Variable) -> Variable:
    """The variable's values under the codes, kind and labels of `like`."""
    no_rows = np.empty(0, np.intp)
    words = dict.fromkeys(like.missing_words, no_rows) | dict(variable.missing_words)
    like = replace(like, missing_words=words, non_amounts=())
    if like.texts:
        return _on_texts(variable, like)
    if variable.texts:
        return _from_labels(variable, like)
    if variable.missing < variable.values.size:
        _refuse_other_meaning(variable, like)
    if like.single_precision and like.kind == "categorical":
        return like.with_values(variable.values.astype(np.float32).astype(np.float64))
    return replace(like.with_values(variable.values), single_precision=variable.single_precision)


def _on_texts(variable: Variable, like: Variable) -> Variable:
    """Texts that `like` lacks get new codes after its own."""
    if not variable.texts and not np.isin(variable.observed, (0, 1)).all():
        cause = f"'{like.name}' holds numbers here, and text in the model's data."
        raise refusal(cause, "Code it in both alike.")
    own = list(map(like.own_spelling, variable.texts))
    texts = tuple(dict.fromkeys((*like.texts, *own)))
    codes = {text: float(code) for code, text in enumerate(texts)}
    values = recode(variable.values, np.array([codes[text] for text in own or texts]))
    return replace(like.with_values(values), texts=texts, mark=variable.mark)


def _from_labels(variable: Variable, like: Variable) -> Variable:
    """A file exported with labels in place of codes."""
    if variable.doubt and not all(map(like.meanings, variable.texts)):
        raise RegbookError(variable.doubt)
    codes = np.array([like.code(text) for text in variable.texts])
    return like.with_values(recode(variable.values, codes))


def _refuse_other_meaning(variable: Variable, like: Variable) -> None:
    remedy = "Code it in both files alike."
    if variable.period != like.period:
        raise refusal(f"'{like.name}' does not hold the same kind of date in both files.", remedy)
    codes = {label: code for code, label in like.value_labels.items()}
    for code, label in variable.value_labels.items():
        if label in codes and like.value_labels.get(code) != label:
            both = f"{like.spell(code)} here and {like.spell(codes[label])} in the model's data"
            raise refusal(f"In '{like.name}', '{label}' is coded {both}.", remedy)
