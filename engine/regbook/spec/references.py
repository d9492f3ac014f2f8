"""Checks that the names in a spec refer to something, and that a model's keys agree with each other."""

from collections.abc import Collection, Iterator, Mapping

from regbook.errors import Fault, Faults, did_you_mean
from regbook.expressions.parse import parse
from regbook.expressions.tree import Name, names
from regbook.spec.defaults import CHECKS
from regbook.spec.display import FigureEntry
from regbook.spec.document import Keys, dotted
from regbook.spec.entries import ModelEntry
from regbook.spec.inheritance import Inherited
from regbook.spec.models import estimators_of
from regbook.spec.sampling import check_weighted_errors
from regbook.spec.schema import (
    AnyQuantity,
    Hypothesis,
    Likelihood,
    Margin,
    Scores,
    Selective,
    Summary,
)
from regbook.spec.sections import Reader
from regbook.spec.tables import Panel, TableEntry
from regbook.spec.terms import count_terms

BUILT_IN_QUANTITIES = ("coefficients", "fit", *CHECKS)
SCALES = ("probability", "odds", "index", "mean", "conditional_mean")


def check_entry(
    reader: Reader, entry: ModelEntry, keys: Keys, estimators: Collection[str] | None
) -> None:
    """The names in a model as written, or in `defaults`."""
    for index, name in enumerate(entry.estimators or () if estimators is not None else ()):
        reader.require((*keys, "estimators", index), "estimator", name, estimators or ())
    for index, name in enumerate(entry.same_sample_as):
        reader.require((*keys, "same_sample_as", index), "model", name, reader.names("models"))
    for index, name in enumerate(entry.vary.controls if entry.vary else ()):
        reader.require(
            (*keys, "vary", "controls", index), "control set", name, reader.names("controls")
        )
    for index, text in enumerate(entry.controls):
        if text not in reader.names("controls"):
            _check_control_term(reader, text, (*keys, "controls", index))


def _check_control_term(reader: Reader, text: str, keys: Keys) -> None:
    faults = Faults()
    with faults.gathering():
        count_terms(text)
    for fault in faults.found if not reader.is_misquoted(keys) else ():
        nearest = did_you_mean(text, reader.names("controls"))
        cause = f"{dotted(keys)}: '{text}' is neither a control set nor a term. {fault.cause}"
        reader.refuse(keys, cause, nearest if nearest.endswith("?") else fault.remedy)


def check_model(reader: Reader, model: Inherited) -> None:
    """The keys of a model together with those that it inherits."""
    for key, fault in (*(() if model.damaged else _gaps(model)), *_contradictions(model)):
        reader.refuse(model.keys(key), f"Model '{model.name}' {fault.cause}", fault.remedy)
    with reader.faults.gathering(reader.place(*model.keys("se"))):
        check_weighted_errors(model.entry.se, model.entry.weights)


def _gaps(model: Inherited) -> Iterator[tuple[str, Fault]]:
    entry = model.entry
    if not entry.outcome:
        yield "outcome", Fault("has no outcome.", "Add 'outcome' to it or to 'defaults'.")
    if not {"regressors", "add", "controls", "vary"} & model.origins.keys():
        yield "", Fault("has no regressors.", "Add 'regressors'; [] fits the intercept alone.")


def _contradictions(model: Inherited) -> Iterator[tuple[str, Fault]]:
    entry = model.entry
    if not model.name.strip() or "[" in model.name:
        yield (
            "",
            Fault("needs another name.", "Square brackets are kept for the subsets of 'vary'."),
        )
    if entry.estimators == ():
        yield (
            "estimators",
            Fault("has no estimator.", "Name one, or remove the key for the default ones."),
        )
    if entry.split is not None and not (entry.split and all(entry.split)):
        yield (
            "split",
            Fault("needs a named subsample under 'split'.", "Write it as in {women: female == 1}."),
        )
    if entry.event is not None and entry.limits:
        remedy = "With limits, the event is an outcome strictly inside them. Remove one; 'null' undoes a default."
        yield "event", Fault("has both 'event' and 'limits'.", remedy)
    for name in entry.vary.controls if entry.vary else ():
        if name in entry.controls:
            yield (
                "vary",
                Fault(
                    f"both always includes and varies '{name}'.",
                    "Remove it from 'controls' or 'vary'.",
                ),
            )


def check_likelihood(
    reader: Reader, name: str, likelihood: Likelihood, built_in: Collection[str]
) -> None:
    keys = ("likelihoods", name)
    if name in built_in:
        reader.refuse(keys, f"'{name}' is already a built-in estimator.", f"Name it 'my_{name}'.")
    used = names(parse(likelihood.loglik))
    for needed in ("xb", *likelihood.parameters):
        if needed not in used:
            cause = f"{dotted(keys)}: The log likelihood does not use '{needed}'."
            reader.refuse(
                (*keys, "loglik"),
                cause,
                "Write it in the outcome y, the index xb and every parameter.",
            )
    for taken in sorted({"y", "xb"}.intersection(likelihood.parameters)):
        reader.refuse(
            (*keys, "parameters"), f"A parameter cannot be called '{taken}'.", "Rename it."
        )


def check_selective(
    reader: Reader, selective: Selective, keys: Keys, models: Mapping[str, Inherited]
) -> None:
    """A quantity, table or figure must be for some column."""
    chosen = [
        name.partition("[")[0]
        for name in (models if selective.models is None else selective.models)
    ]
    for index, name in enumerate(chosen):
        reader.require((*keys, "models", index), "model", name, reader.names("models"))
    if any(name not in models or models[name].damaged for name in chosen) or () in reader.damaged:
        return
    if () in (selective.models, selective.estimators) or not (
        chosen or isinstance(selective, Summary | TableEntry)
    ):
        reader.refuse(
            keys, f"{dotted(keys)} is for no column.", "Check its 'models' and 'estimators'."
        )
    fitted = dict.fromkeys(
        estimator for name in chosen for estimator in estimators_of(models[name])
    )
    for index, name in enumerate(selective.estimators or ()):
        if name not in fitted:
            cause = f"{dotted(keys)}: None of its models has the estimator '{name}'."
            reader.refuse((*keys, "estimators", index), cause, did_you_mean(name, fitted))


def check_quantity(
    reader: Reader, name: str, quantity: AnyQuantity, scales: Collection[str]
) -> None:
    keys = ("quantities", name)
    if name.casefold() in BUILT_IN_QUANTITIES:
        reader.refuse(
            keys, f"Every column already has the quantity '{name}'.", "Choose another name."
        )
    if isinstance(quantity, Hypothesis) and quantity.against is not None:
        reader.require(
            (*keys, "against"), "model", quantity.against.partition("[")[0], reader.names("models")
        )
    if isinstance(quantity, Margin | Scores):
        _check_scale(reader, quantity.scale, (*keys, "scale"), scales)


def check_table(
    reader: Reader,
    name: str,
    table: TableEntry,
    quantities: Collection[str],
    models: Mapping[str, Inherited],
) -> None:
    """The quantities, models and estimators that a table and its panels name.

    Named columns may come from other specs, with quantities of their own. Those are checked later.
    """
    for path, view in table.views():
        keys = ("tables", name, *path)
        if isinstance(view, Panel) and view.quantity and not table.references:
            reader.require(keys, "quantity", view.quantity, quantities)
        is_choosing = view is table or (view.models, view.estimators) != (None, None)
        if is_choosing and not (view.columns or any("/" in each for each in table.references)):
            check_selective(reader, view, keys, models)


def check_figure(
    reader: Reader,
    name: str,
    figure: FigureEntry,
    quantities: Collection[str],
    scales: Collection[str],
) -> None:
    if figure.quantity is not None:
        reader.require(("figures", name, "quantity"), "quantity", figure.quantity, quantities)
    _check_scale(reader, figure.scale, ("figures", name, "scale"), scales)


def _check_scale(reader: Reader, scale: str | None, keys: Keys, scales: Collection[str]) -> None:
    if scale is None or scale in scales:
        return
    node = parse(scale)
    for name in names(node) or [scale]:
        if name not in ("p", "xb"):
            remedy = (
                did_you_mean(name, scales)
                if isinstance(node, Name)
                else "Write an expression in p and xb."
            )
            reader.refuse(keys, f"{dotted(keys)}: '{name}' is no scale, nor p or xb.", remedy)
