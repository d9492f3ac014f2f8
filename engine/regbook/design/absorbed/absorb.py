"""Giving a design its model's fixed effects."""

from dataclasses import replace

from regbook.design.absorbed.dummies import Dummies
from regbook.design.absorbed.system import LevelSystem
from regbook.design.design import Design
from regbook.design.eligibility import SINGLETONS
from regbook.design.regressors import build_regressors
from regbook.design.specification import specify
from regbook.errors import counted, refusal
from regbook.results.records import Note

MOST_CELLS = 10**9


def with_effects(design: Design) -> Design:
    """The design with its regressors, net of the effects. It comes with an intercept alone."""
    model, sample = design.model, design.sample
    specification = specify(model.terms, sample, model.auxiliary_terms)
    _require_room(design, specification.width)
    effects = LevelSystem(Dummies.of(model, sample), design.weights)
    regressors = build_regressors(specification, sample, effects=effects)
    notes = design.notes
    if alone := count_singletons(design):
        text = f"Singleton groups of the fixed effects are left out ({counted(alone, 'row')})."
        notes += (Note(text),)
    return replace(design, regressors=regressors, notes=notes)


def count_singletons(design: Design) -> int:
    """The rows that left the sample because they were alone in a group."""
    return sum(loss.rows for loss in design.sample.losses if loss.reason == SINGLETONS)


def _require_room(design: Design, columns: int) -> None:
    """Net of the effects, a factor's columns are no longer sparse."""
    if columns * design.rows > MOST_CELLS:
        raise refusal(
            f"Model '{design.model.entry}' has {columns:,} columns beside its fixed effects on "
            f"{design.rows:,} rows; the limit is {MOST_CELLS:,} cells.",
            "Move factors with many levels to `absorb`.",
            design.model.place("absorb"),
        )
