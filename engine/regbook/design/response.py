"""A model's outcome, limits and weights on its sample."""

from dataclasses import dataclass, replace

import numpy as np

from regbook.arrays import Bools, Floats, Numbers, Rows
from regbook.design.finite import require_finite
from regbook.design.recorded import gap_to, is_missing
from regbook.design.sample import Sample
from regbook.errors import counted, listing, located, refusal
from regbook.expressions.tree import Name
from regbook.results.records import Note
from regbook.spec.study import Model


@dataclass(frozen=True)
class Response:
    """A censored `y` equals its limit exactly. `y` is NaN only where `selected` is 0."""

    y: Floats
    lower: Numbers = -np.inf
    upper: Numbers = np.inf
    selected: Floats | None = None
    certain: Bools | None = None  # rows that a first equation predicts perfectly to be selected

    def __getitem__(self, rows: Rows) -> "Response":
        lower, upper = (
            limit if isinstance(limit, float) else limit[rows] for limit in (self.lower, self.upper)
        )
        selected = None if self.selected is None else self.selected[rows]
        return Response(
            self.y[rows],
            lower,
            upper,
            selected,
            None if self.certain is None else self.certain[rows],
        )

    @property
    def has_lower(self) -> bool:
        return not isinstance(self.lower, float) or self.lower > -np.inf

    @property
    def has_upper(self) -> bool:
        return not isinstance(self.upper, float) or self.upper < np.inf

    @property
    def sides(self) -> Floats:
        """-1 at the lower limit, 1 at the upper, 0 inside."""
        return np.subtract(self.y >= self.upper, self.y <= self.lower, dtype=float)

    @property
    def inside(self) -> Bools:
        """Strictly between the limits."""
        return (self.y > self.lower) & (self.y < self.upper)

    @property
    def is_selected(self) -> Bools:
        """The event of a first equation."""
        return self.inside if self.selected is None else self.selected == 1


def read_response(model: Model, sample: Sample) -> tuple[Response, tuple[Note, ...]]:
    selected = _selected(model, sample)
    observed = sample if selected is None else sample.take(np.flatnonzero(selected))
    require_finite(Name(model.outcome), observed, model.place("outcome"))
    y = sample.values(model.outcome) if model.event is None else _event(model, sample)
    if (
        model.event is None
        and sample.variable(model.outcome).texts
        and not is_binary(model, sample)
    ):
        raise not_binary(model, sample, "is text")
    if not model.limits:
        return Response(
            y if selected is None else np.where(selected, y, np.nan), selected=selected
        ), ()
    response, notes = _censor(Response(y), model, sample)
    return (
        (response, notes)
        if selected is None
        else _selected_by_limits(response, selected == 1, model, notes)
    )


def is_binary(model: Model, sample: Sample) -> bool:
    """Whether the outcome in this sample is an event already."""
    variable = sample.variable(model.outcome)
    if model.event is not None or variable.kind == "indicator":
        return True
    values = sample.values(model.outcome)
    return not variable.texts and bool(((values == 0) | (values == 1)).all())


def not_binary(model: Model, sample: Sample, problem: str) -> Exception:
    variable, values = sample.variable(model.outcome), sample.values(model.outcome)
    codes = np.unique(values[~np.isnan(values)])
    remedy = (
        "Name the value that counts as 1 with `event`, and list codes for no answer under `data.missing`."
        if len(codes) <= 10 or variable.texts
        else "Give `limits` if it is censored, choose `estimators: [ols]`, or derive a 0/1 variable with `from`."
    )
    shown = (
        listing((variable.spell(code) for code in codes[:1000]), most=8)
        if len(codes) <= 1000
        else "over 1,000"
    )
    return refusal(
        f"The outcome '{model.outcome}' {problem}: its values are {shown}.",
        remedy,
        model.place("outcome"),
    )


def _event(model: Model, sample: Sample) -> Floats:
    with located(model.place("event")):
        code = sample.variable(model.outcome).code(str(model.event))
    return (sample.values(model.outcome) == code).astype(float)


def _selected(model: Model, sample: Sample) -> Floats | None:
    if model.selection is None:
        return None
    if (name := model.selection.outcome) is None:
        return (
            None
            if model.limits
            else (~is_missing(model.outcome, sample.dataset)[sample.rows]).astype(float)
        )
    if sample.variable(name).kind != "indicator":
        raise refusal(
            f"The selection outcome '{name}' is not 0/1.",
            "Derive one that is 1 where the outcome is observed, with `from`.",
            model.place("selection"),
        )
    return sample.values(name)


def _selected_by_limits(
    response: Response, selected: Bools, model: Model, notes: tuple[Note, ...]
) -> tuple[Response, tuple[Note, ...]]:
    """Tobit and a first equation must mean the same event, so that their columns can stand side by side."""
    assert model.selection
    if (unknown := np.isnan(response.y)).any():
        if response.has_lower and response.has_upper:
            cause = f"'{model.outcome}' is missing in rows that are not selected, so their limit is not known."
            raise refusal(
                cause, "Fill it in with `from`, or remove `limits`.", model.place("limits")
            )
        limit = response.lower if response.has_lower else response.upper
        response = replace(response, y=np.where(unknown, limit, response.y))
        text = f"Where {{0}} is missing and {{1}} is 0, it counts as at the limit ({np.count_nonzero(unknown):,} rows)."
        notes += (Note(text, (model.outcome, str(model.selection.outcome))),)
    if differing := np.count_nonzero(response.is_selected != selected):
        raise refusal(
            f"In {counted(differing, 'row')} '{model.selection.outcome}' is not 1 exactly where '{model.outcome}' "
            "is inside its limits.",
            "Remove `outcome` from `selection` to select by the limits, or remove `limits`.",
            model.place("selection"),
        )
    return response, notes


def _censor(response: Response, model: Model, sample: Sample) -> tuple[Response, tuple[Note, ...]]:
    assert model.limits
    lower, upper = (
        _limit(model.limits.lower, -np.inf, sample),
        _limit(model.limits.upper, np.inf, sample),
    )
    if crossed := np.count_nonzero(np.broadcast_to(lower >= upper, sample.size)):
        raise refusal(
            f"The lower limit is not below the upper one in {counted(crossed, 'row')}.",
            "Correct the limits, or leave those rows out with `where`.",
            model.place("limits"),
        )
    y = response.y
    notes = []
    for side, sign, limit, written in (
        ("lower", -1, lower, model.limits.lower),
        ("upper", 1, upper, model.limits.upper),
    ):
        if written is None:
            continue
        if isinstance(written, str):
            require_finite(Name(written), sample, model.place("limits"))
        stored = [model.outcome, written] if isinstance(written, str) else [model.outcome]
        gap = sign * gap_to(
            y, limit, any(sample.variable(name).single_precision for name in stored)
        )
        if beyond := np.count_nonzero(gap > 0):
            values = counted(beyond, "value")
            notes.append(
                Note(f"{values} of {{0}} beyond the {side} limit count as at it.", (model.outcome,))
            )
        y = np.where(gap >= 0, limit, y)
    return replace(response, y=y, lower=lower, upper=upper), tuple(notes)


def _limit(written: float | str | None, absent: float, sample: Sample) -> Numbers:
    if isinstance(written, str):
        return sample.values(written)
    return absent if written is None else float(written)


def read_weights(model: Model, sample: Sample) -> Floats | None:
    if model.weights is None:
        return None
    name, place = model.weights.variable, model.place("weights")
    if sample.variable(name).texts and sample.variable(name).kind != "indicator":
        raise refusal(f"The weight '{name}' is text.", "Name a numeric variable.", place)
    require_finite(Name(name), sample, place)
    weights = sample.values(name)
    if negative := np.count_nonzero(weights < 0):
        raise refusal(
            f"The weight '{name}' is negative in {counted(negative, 'row')}.",
            "If those are codes for no answer, list them under `data.missing`.",
            place,
        )
    if model.weights.kind == "frequency" and (weights != np.round(weights)).any():
        raise refusal(
            f"The frequency weight '{name}' is not a whole number in every row.",
            "For inverse sampling probabilities write `weights: {sampling: ...}`.",
            place,
        )
    return weights
