"""One prediction for each row of another file, with its error, interval and class."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from regbook.arrays import Floats
from regbook.data.dataset import Dataset, load_like
from regbook.data.readers.formats import find_files
from regbook.data.variable import Variable
from regbook.design.eligibility import made_nodes
from regbook.design.sample import Sample
from regbook.errors import located, refusal
from regbook.expressions.evaluate import evaluate
from regbook.expressions.tree import names
from regbook.inference.uncertainty import Uncertain
from regbook.model.estimates import Estimates
from regbook.model.fit import Fit
from regbook.quantities.confusion import classed_as_event
from regbook.quantities.new_rows import (
    REASONS,
    Block,
    Predicted,
    omissions,
    predict,
    require_predictable,
    variables_of,
)
from regbook.quantities.request import Measured, Output, Request, Scored
from regbook.quantities.scales import Scale, choose_scale
from regbook.quantities.vocabulary import models_of
from regbook.results.records import ColumnKey, Note, Subject
from regbook.spec.schema import Scores
from regbook.spec.study import Spec

OWN = "."  # starts the names of a column's own fields, until `joined` puts the column's name before it


def check(spec: Spec, name: str, quantity: Scores, dataset: Dataset) -> None:
    with located(spec.place("quantities", name, "data")):
        find_files(spec.folder, quantity.data)
    for model in models_of(spec, quantity):
        require_predictable(model)
    if "threshold" in quantity.model_fields_set and quantity.scale not in (None, "probability"):
        cause = "`threshold` classes probabilities, and this quantity has another scale."
        raise refusal(
            cause, "Remove `threshold` or `scale`.", spec.place("quantities", name, "threshold")
        )


def answer(request: Request, quantity: Scores) -> Measured | None:
    fit = request.fit
    wanted = "probability" if "threshold" in quantity.model_fields_set else quantity.scale
    if (scale := choose_scale(wanted, request)) is None:
        return None
    with located(request.spec.place("quantities", request.name, "data")):
        used = variables_of(fit, scale)
        key = "scored", request.name, repr(request.model), *used
        sample = request.design.sample.remember(key, lambda: _sample(request, quantity, used))

    def conclude(found: Uncertain) -> Scored:
        predicted = predict(fit, scale, sample, _intervals(fit, scale, found))
        notes = (*omissions(predicted.reasons, predicted.culprits), *_notes(predicted, scale))
        output = Output(
            notes=tuple(
                replace(note, quantities=(request.name,), in_tables=False) for note in notes
            )
        )
        return Scored(_frame(sample, predicted, scale, quantity), sample.dataset.file, output)

    return Measured(lambda each: _parameters(each, fit), conclude)


def _sample(request: Request, quantity: Scores, used: Sequence[str]) -> Sample:
    """The other file's rows. Group means are over these rows, and linked columns that it lacks are rebuilt."""
    own = request.design.sample.dataset
    made = {name: node for name, node in made_nodes(request.model, own).items() if name in used}
    equations = (index.regressors.specification for index in request.fit.equations)
    links = {name: formula for each in equations for name, formula in each.links.formulas.items()}
    read = [name for name in used if name not in made]
    needed = [*quantity.keep, *(name for node in made.values() for name in names(own.bind(node)))]
    optional = [name for name in read if name in links and name not in needed]
    dataset = load_like(request.spec, quantity.data, [*read, *needed], own, optional)
    rows = slice(None) if dataset.kept is None else np.flatnonzero(dataset.kept)
    if not (size := dataset.rows if isinstance(rows, slice) else len(rows)):
        raise refusal(
            f"'{dataset.file.path}' has no rows to score.", "Check the file and its `where`."
        )
    variables = {name: dataset.evaluate(node, dataset.kept) for name, node in made.items()}
    for name in (name for name in optional if name not in dataset):
        sources = {
            source: (variables.get(source) or dataset[source]).values
            for source in names(links[name])
        }
        variables[name] = replace(own[name], values=np.asarray(evaluate(links[name], sources)))
    return Sample(dataset, rows, size, made=variables)


def _parameters(replicate: Fit, fit: Fit) -> Estimates:
    """Theta as the fit defines it: a replicate that lost rows to separation centres its columns anew."""
    parts = []
    for m, (new, old) in enumerate(zip(replicate.equations, fit.equations, strict=True)):
        transform, kept = old.regressors.transform, old.regressors.kept
        same = new.regressors.transform is transform
        own = replicate.parameters[replicate.spans[m]]
        parts.append(
            own if same else np.linalg.solve(transform[kept], replicate.coefficients[m][kept])
        )
    theta = np.concatenate(parts, dtype=np.float64)
    return Estimates.of(
        [Subject()] * len(theta), theta, np.eye(len(theta), replicate.jacobian_width)
    )


def _roots(fit: Fit, covariance: Floats) -> list[Floats]:
    """For each index its rows of R, where R R' is the covariance of all the coefficients."""
    scale = np.sqrt(covariance.diagonal()) + 1e-300
    sizes, axes = np.linalg.eigh(np.nan_to_num(covariance / np.outer(scale, scale)))
    root = scale[:, None] * axes * np.sqrt(np.maximum(sizes, 0))
    return [
        index.regressors.transform @ root[span]
        for index, span in zip(fit.equations, fit.spans, strict=True)
    ]


def _intervals(fit: Fit, scale: Scale, found: Uncertain) -> Callable[[Block], Sequence[Floats]]:
    """The delta-method error, and an interval that stays in the scale's range. With one index it is that index's
    interval, carried through the scale; with several, it is built on the logit of a probability or the log of odds."""
    roots, function = _roots(fit, found.covariance(range(len(fit.parameters)))), scale.function(fit)
    sides = (-found.critical, found.critical)

    def through_index(block: Block) -> Sequence[Floats]:
        spread = block.spread([1.0], roots)
        one, other = (
            function(block.response, [block.eta[0] + side * spread]).value for side in sides
        )
        return np.abs(block.jet.first[0]) * spread, np.minimum(one, other), np.maximum(one, other)

    def by_delta_method(block: Block) -> Sequence[Floats]:
        value, se = block.jet.value, block.spread(block.jet.first, roots)
        if scale.name == "probability":
            step = np.nan_to_num(se / (value * (1 - value)), posinf=0)
            return se, *(expit(logit(value) + side * step) for side in sides)
        return se, *(
            value * np.exp(side * se / value) if scale.name == "odds" else value + side * se
            for side in sides
        )

    return (
        through_index if len(fit.equations) == 1 and scale.name in fit.scales else by_delta_method
    )


def _notes(predicted: Predicted, scale: Scale) -> Iterator[Note]:
    outside = np.count_nonzero(np.abs(predicted.values - 0.5) > 0.5 + 1e-10)
    if outside and scale.name == "probability":
        yield Note(
            f"Predictions outside 0 to 1, given as they are: {outside:,} of {len(predicted.values):,}."
        )
    if certain := np.count_nonzero(predicted.certain):
        yield Note(
            f"Predictions at their limit and without an error, like the rows lost to separation: {certain:,}."
        )


def _frame(sample: Sample, predicted: Predicted, scale: Scale, quantity: Scores) -> pd.DataFrame:
    copied = {
        name: _as_written(sample.variable(name), sample.values(name)) for name in quantity.keep
    }
    own: dict[str, Any] = {
        "prediction": predicted.values,
        **dict(zip(("se", "low", "high"), predicted.extra, strict=True)),
    }
    if scale.name == "probability":
        classes = classed_as_event(predicted.values, quantity.threshold).astype(np.int8)
        own["class"] = pd.arrays.IntegerArray(classes, predicted.reasons > 0)
    own["reason"] = pd.Categorical.from_codes(predicted.reasons - 1, pd.Index(REASONS[1:]))
    rows = sample.file_rows(np.arange(sample.size)) + 1
    return pd.DataFrame(
        {"row": rows, **copied, **{OWN + name: values for name, values in own.items()}}, copy=False
    )


def _as_written(variable: Variable, values: Floats) -> Any:
    missing = np.isnan(values)
    if variable.texts:
        return pd.Categorical.from_codes(
            np.where(missing, -1, values).astype(np.intp), pd.Index(variable.texts)
        )
    if variable.period:
        return (
            pd.Series(values)
            .map({code: variable.spell(code) for code in np.unique(values[~missing])})
            .array
        )
    known = np.where(missing, 0, values)
    if (known == np.round(known)).all() and np.abs(known).max() < 2**53:
        return pd.arrays.IntegerArray(known.astype(np.int64), missing)
    return values.astype(np.float32) if variable.single_precision else values


def joined(frames: Mapping[ColumnKey, pd.DataFrame]) -> pd.DataFrame:
    """The copied columns once, then each column's fields as `model.estimator.field`."""
    outcomes = Counter(model for model, _ in {(key.model, key.outcome) for key in frames})
    columns: dict[str, Any] = {}
    for key, frame in frames.items():
        parts = key.model, key.outcome if outcomes[key.model] > 1 else "", key.sample, key.estimator
        prefix = ".".join(filter(None, parts))
        columns |= {
            prefix + name if name.startswith(OWN) else name: frame[name] for name in frame.columns
        }
    return pd.DataFrame(columns, copy=False)
