"""Giving a design its model's fixed effects."""

from dataclasses import replace

import numpy as np

from regbook.arrays import Ints
from regbook.design.absorbed.dummies import Dummies
from regbook.design.absorbed.idle import singletons
from regbook.design.absorbed.system import MOST_LEVELS_FOR_LEVERAGE, LevelSystem
from regbook.design.design import Design
from regbook.design.regressors import build_regressors
from regbook.design.specification import specify
from regbook.errors import counted, refusal
from regbook.results.records import Note

SINGLETONS = "they are alone in a fixed effect's group"
MOST_CELLS = 10**9


def with_effects(design: Design, *, drop_singletons: bool) -> Design:
    """The design comes with an intercept alone: its columns depend on the rows that the estimator keeps."""
    dummies = Dummies.of(design.model, design.sample)
    if (
        drop_singletons
        and (
            alone := singletons(dummies, design.weights if design.frequency_weighted else None)
        ).any()
    ):
        design = _without_singletons(design, np.flatnonzero(~alone))
        dummies = Dummies.of(design.model, design.sample)
    specification = specify(design.model.terms, design.sample)
    _require_room(design, specification.width)
    effects = LevelSystem(dummies, design.weights)
    _require_leverage(design, effects)
    return replace(
        design, regressors=build_regressors(specification, design.sample, effects=effects)
    )


def _without_singletons(design: Design, stay: Ints) -> Design:
    if not len(stay):
        raise refusal(
            f"The fixed effects of model '{design.model.entry}' fit every row exactly: all rows are singletons.",
            "Absorb variables whose groups have several rows each.",
            design.model.place("absorb"),
        )
    count = design.rows - len(stay)
    note = Note(f"Singleton groups of the fixed effects are left out ({counted(count, 'row')}).")
    sample = design.sample.take(stay, SINGLETONS, same_levels=False)
    return replace(design.take(stay), sample=sample, notes=(*design.notes, note))


def _require_room(design: Design, columns: int) -> None:
    """Net of the effects, a factor's columns are no longer sparse."""
    if columns * design.rows > MOST_CELLS:
        raise refusal(
            f"Model '{design.model.entry}' has {columns:,} columns beside its fixed effects on {design.rows:,} rows; "
            f"the limit is {MOST_CELLS:,} cells.",
            "Move factors with many levels to `absorb`.",
            design.model.place("absorb"),
        )


def _require_leverage(design: Design, effects: LevelSystem) -> None:
    model = design.model
    if model.se.kind in ("hc2", "hc3") and len(effects.free) > MOST_LEVELS_FOR_LEVERAGE:
        raise refusal(
            f"{model.se.kind} errors need each row's leverage, which is out of reach for model '{model.entry}': beside "
            f"the largest, its fixed effects have {len(effects.free):,} levels, and the limit is "
            f"{MOST_LEVELS_FOR_LEVERAGE:,}.",
            "Use robust or clustered errors.",
            model.place("se"),
        )
