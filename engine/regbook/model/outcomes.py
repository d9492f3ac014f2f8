"""Giving an estimator the kind of outcome that it fits, or the reason why the data are not of that kind."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from regbook.arrays import Bools
from regbook.design.absorbed.absorb import with_effects
from regbook.design.design import Design
from regbook.design.designer import Designer
from regbook.design.eligibility import terms_known
from regbook.design.regressors import Regressors
from regbook.design.response import Response, is_binary, not_binary
from regbook.design.selection import beyond_selected, first_regressors, outcome_regressors
from regbook.errors import RegbookError, refusal
from regbook.model.estimator import Estimator
from regbook.model.panel.units import as_whole_units
from regbook.spec.study import Selection


def prepare(estimator: Estimator, design: Design) -> Design:
    if not estimator.selects:
        design = _usable_alone(design)
    if estimator.outcome == "censored":
        _require_censoring(estimator, design)
    if not estimator.needs_censored_rows and not (inside := design.response.inside).all():
        design = design.subsample(
            np.flatnonzero(inside), f"{design.model.outcome} is not inside its limits"
        )
        design = replace(
            design, notes=()
        )  # values beyond a limit have left, and do not count as at it
    if estimator.selects:
        design = _with_first_equation(estimator, design)
    if estimator.outcome == "event":
        design = _as_event(design)
    if estimator.needs_panel:
        design = as_whole_units(design, estimator.name)
    if design.model.absorb:
        design = with_effects(design, drop_singletons=estimator.drops_singletons)
    _require_variation(design)
    if (
        estimator.outcome == "share"
        and not 0 <= design.response.y.min() <= design.response.y.max() <= 1
    ):
        raise _refusal(
            design, "is not a share between 0 and 1", "Divide a percentage by 100 with `from`."
        )
    return design


def _usable_alone(design: Design) -> Design:
    """The rows that an estimator can use without the model's first equation."""
    if design.response.selected is not None:
        observed = np.flatnonzero(design.response.selected)
        if not len(observed):
            raise _refusal(design, "is never observed", "Check the `selection` outcome.")
        return design.subsample(observed, f"{design.model.outcome} is not observed")
    if design.complete is not None:
        known = np.flatnonzero(terms_known(design.model.terms, design.sample))
        return replace(design, complete=None).subsample(known, "a regressor is missing")
    return design


def _with_first_equation(estimator: Estimator, design: Design) -> Design:
    model = design.model
    if model.selection is None:
        model = replace(model, selection=Selection(None, model.terms))
        # Without limits the rows whose outcome is missing are the ones not selected, so they come back.
        if not model.limits:
            design = Designer(design.sample.dataset, design.panel).design(model)
        design = replace(design, model=model)
    if is_binary(model, design.sample):
        raise _refusal(
            design,
            f"is 0/1, and {estimator.name} fits an amount",
            "Use probit on the selected rows.",
        )
    selected = design.response.is_selected
    if selected.all() or not selected.any():
        problem = f"is observed in {'every' if selected.any() else 'no'} row, so there is no selection to model"
        raise _refusal(
            design,
            problem,
            "Name a 0/1 variable in `selection: {outcome: ...}`, or check `limits`.",
        )
    first = first_regressors(model, design.sample, design.complete)
    return on_selected_rank(
        replace(design, first=first), lambda rows: outcome_regressors(model, design.sample, rows)
    )


def on_selected_rank(design: Design, rebuild: Callable[[Bools], Regressors]) -> Design:
    """`rebuild` makes the outcome equation from fewer complete rows."""
    beyond = beyond_selected(design.regressors, design.response.is_selected)
    if not beyond.any():
        return design
    complete = ~beyond if design.complete is None else design.complete & ~beyond
    return replace(design, regressors=rebuild(complete), complete=complete)


def _refusal(design: Design, problem: str, remedy: str, key: str = "outcome") -> RegbookError:
    model = design.model
    where = f"model '{model.entry}'" + (f", sample '{model.sample}'" if model.sample else "")
    return refusal(
        f"In {where}, the outcome '{model.outcome}' {problem}.", remedy, model.place(key)
    )


def _as_event(design: Design) -> Design:
    if design.model.limits:
        inside = design.response.inside
        if not inside.any() and is_binary(design.model, design.sample):
            raise _refusal(design, "is 0/1 already", "Remove `limits`.", "limits")
        _require_both(design, int(inside.sum()))
        return replace(design, response=Response(inside.astype(float)))
    if not is_binary(design.model, design.sample):
        _require_variation(design)
        raise not_binary(design.model, design.sample, "is not 0/1")
    return design


def _require_censoring(estimator: Estimator, design: Design) -> None:
    if is_binary(design.model, design.sample):
        _require_variation(design)
        raise _refusal(
            design,
            f"is 0/1, and {estimator.name} needs amounts that vary inside the limits to tell sigma from the slopes",
            "Use probit, which is the same latent model for a 0/1 outcome, and remove `limits`.",
        )
    if not design.model.limits:
        raise _refusal(
            design,
            f"has no `limits`, which {estimator.name} needs",
            "Add one, as in `limits: {lower: 0}`.",
        )
    inside = int(design.response.inside.sum())
    if estimator.needs_censored_rows or not inside:
        _require_both(design, inside)


def _require_both(design: Design, inside: int) -> None:
    if inside == 0:
        raise _refusal(
            design,
            "is censored in every row",
            "Check `limits` against the outcome's values.",
            "limits",
        )
    if inside == design.rows:
        y = design.response.y
        problem = f"is censored in no row: it runs from {y.min():.9g} to {y.max():.9g}"
        raise _refusal(
            design,
            problem,
            "Correct `limits`, or remove them and use `estimators: [ols]`.",
            "limits",
        )


def _require_variation(design: Design) -> None:
    y = design.response.y
    if (low := np.fmin.reduce(y)) == np.fmax.reduce(y):
        model = design.model
        value = (
            design.sample.variable(model.outcome).spell(low) if model.event is None else model.event
        )
        problem = f"is {'never ' if model.event is not None and low == 0 else 'always '}{value}"
        raise _refusal(
            design,
            problem,
            "There is nothing to explain: check `where`, `event` and the missing values.",
        )
