"""A column's record for results: what was fitted, on which rows, and how."""

from collections.abc import Sequence

import numpy as np

from regbook.data.numerals import spell_number
from regbook.design.design import Design
from regbook.design.links import written
from regbook.design.response import is_binary
from regbook.inference.uncertainty import Uncertain
from regbook.model.estimator import Estimator
from regbook.model.fit import Fit
from regbook.quantities.coefficients import term_records
from regbook.quantities.request import THIS_COLUMN
from regbook.results.records import Column, EquationRecord, ErrorRule, Note
from regbook.spec.study import Model


def outline(estimator: Estimator, design: Design) -> Column:
    """What is known before the fit."""
    model = design.model
    lower, upper = _limits(model)
    binary = estimator.outcome == "event" or is_binary(model, design.sample)
    return Column(
        THIS_COLUMN,
        estimator.title,
        estimator.method,
        estimator.traits,
        binary=binary,
        event=_event(design) if binary else "",
        non_events=_non_events(design),
        lower=lower,
        upper=upper,
        absorbed=_absorbed(model),
        weights=model.weights.variable if model.weights else "",
        weight_kind=model.weights.kind if model.weights else "",
        losses=design.sample.losses,
    )


def findings(
    fit: Fit, rule: ErrorRule, coefficients: Uncertain, notes: Sequence[Note]
) -> dict[str, object]:
    """The fields that the fit adds."""
    regressors = [index.regressors for index in fit.indices]
    formulas = {
        name: formula
        for each in regressors
        for name, formula in each.specification.links.formulas.items()
    }
    dropped = [note for each in regressors for note in each.notes]
    return {
        "terms": term_records(fit),
        "equations": tuple(
            EquationRecord(
                i.equation,
                "auxiliary",
                "",
                (fit.design.model.selection and fit.design.model.selection.outcome) or "",
                "selected",
            )
            if i.equation
            else EquationRecord()
            for i in fit.indices
            if not i.scalars
        ),
        "linked": {name: written(formula, fit.design.sample) for name, formula in formulas.items()},
        "absorbed": _absorbed(fit.design.model),  # an estimator may bring its own
        "errors": rule,
        "losses": fit.design.sample.losses,
        "covariance": _covariance(coefficients),
        "notes": tuple(dict.fromkeys((*fit.design.notes, *dropped, *fit.notes, *notes))),
    }


def _absorbed(model: Model) -> tuple[str, ...]:
    return tuple(":".join(effect) for effect in model.absorb)


def _covariance(coefficients: Uncertain) -> list[list[float]]:
    """On the scale shown: of sigma, not of its log."""
    estimates = coefficients.estimates
    slopes = np.array(
        [
            each.apply(value)[1]
            for each, value in zip(estimates.transforms, estimates.values, strict=True)
        ]
    )
    covariance = coefficients.covariance(range(len(slopes))) * np.outer(slopes, slopes)
    return ((covariance + covariance.T) / 2).tolist()


def _limits(model: Model) -> tuple[str, str]:
    given = (model.limits.lower, model.limits.upper) if model.limits else (None, None)
    lower, upper = (
        "" if limit is None else limit if isinstance(limit, str) else spell_number(limit)
        for limit in given
    )
    return lower, upper


def _event(design: Design) -> str:
    model = design.model
    lower, upper = _limits(model)
    if lower and upper:
        return f"strictly between {lower} and {upper}"
    if lower or upper:
        return f"> {lower}" if lower else f"< {upper}"
    if model.event is None:
        return ""
    outcome = design.sample.variable(model.outcome)
    code = outcome.code(model.event)
    return f"= {outcome.value_labels.get(code, outcome.spell(code))}"


def _non_events(design: Design) -> tuple[str, ...]:
    """The sample's other values of the outcome; of very many, the first few and their count."""
    model = design.model
    if model.event is None:
        return ()
    outcome = design.sample.variable(model.outcome)
    codes, _ = outcome.levels(design.sample.rows)
    others = codes[codes != outcome.code(model.event)].tolist()
    named = [outcome.value_labels.get(code, outcome.spell(code)) for code in others[:12]]
    if len(others) > 12:
        return (*named[:10], f"{len(others) - 10:,} other values")
    return tuple(named)
