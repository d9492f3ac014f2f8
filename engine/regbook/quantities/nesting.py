"""Comparing a model with a smaller one inside it."""

import numpy as np

from regbook.data.dataset import Dataset
from regbook.design.regressors import build_regressors
from regbook.design.specification import specify
from regbook.errors import NoEstimateError, refusal
from regbook.model.coefficients import term_records
from regbook.model.fit import Fit, Statistic
from regbook.model.likelihood import likelihood_ratio
from regbook.quantities.request import Deferred, Request
from regbook.quantities.vocabulary import Shape, key_of, models_of, record_shape, shape_of
from regbook.results.records import TermRecord
from regbook.spec.schema import Hypothesis
from regbook.spec.study import Model, Spec

SHARED_KEYS = ("event", "limits", "weights", "absorb")


def check(spec: Spec, quantity: Hypothesis, dataset: Dataset) -> None:
    """Without `models` the test is for those models that extend the other, and there must be one."""
    other = quantity.against or ""
    problems = {
        model.name: _problem(model, _counterpart(model, other, spec), dataset)
        for model in models_of(spec, quantity)
        if model.name != other
    }
    named = [name for name in quantity.models or () if problems.get(name)]
    if not problems:
        raise refusal(
            f"The test compares model '{other}' with itself.",
            "List the larger model under `models`.",
        )
    if named or all(problems.values()):
        name = (named or list(problems))[0]
        remedy = "`against` names the smaller model: the larger has all its terms, and more."
        raise refusal(f"Model '{other}' is not nested in '{name}': {problems[name]}.", remedy)


def nested_in(model: Model, other: str, spec: Spec, dataset: Dataset) -> Model | None:
    smaller = _counterpart(model, other, spec)
    return None if _problem(model, smaller, dataset) else smaller


def _counterpart(model: Model, other: str, spec: Spec) -> Model | None:
    alike = (
        each for each in spec.models if (each.outcome, each.sample) == (model.outcome, model.sample)
    )
    return next((each for each in alike if each.name == other), None)


def _problem(larger: Model, smaller: Model | None, dataset: Dataset) -> str:
    if smaller is None:
        return "it has no single fit with the same outcome and `split`"
    for key in (key for key in SHARED_KEYS if getattr(larger, key) != getattr(smaller, key)):
        return f"they differ in `{key}`"
    equations = ["", *(each.name for model in (larger, smaller) for each in model.equations)]
    for name in equations[1:]:
        if _outcome_of(larger, name) != _outcome_of(smaller, name):
            return f"they differ in the `{name}` outcome"
    inner, outer = _shapes(smaller, equations, dataset), _shapes(larger, equations, dataset)
    if extra := sorted(":".join(sorted(shape)) for _, shape in inner - outer):
        return f"only '{smaller.name}' has the term {extra[0]}"
    return "they have the same terms" if inner == outer else ""


def _outcome_of(model: Model, equation: str) -> str | None:
    return next((each.outcome for each in model.equations if each.name == equation), None)


def _shapes(model: Model, equations: list[str], dataset: Dataset) -> set[tuple[str, Shape]]:
    """Each term with its equation."""
    return {(name, shape_of(term, dataset)) for name in equations for term in model.terms_of(name)}


def likelihood_ratio_test(request: Request, smaller: Deferred) -> Statistic | None:
    """None where twice the gain in log likelihood is not chi-squared."""
    if request.model.se.kind != "classical" or not request.estimator.maximizes_likelihood:
        return None
    fit, other = request.fit, smaller().fit
    rows, other_rows = (
        each.design.sample.file_rows(np.arange(each.design.rows)) for each in (fit, other)
    )
    if not np.array_equal(rows, other_rows):
        return None
    loglik, restricted = fit.all_statistics().get("loglik"), other.all_statistics().get("loglik")
    if not (isinstance(loglik, float) and isinstance(restricted, float)):
        return None
    if (df := len(fit.information) - len(other.information)) < 1:
        raise NoEstimateError("Not tested: none of the added terms was estimated.")
    return likelihood_ratio(loglik, restricted, df)


def added_columns(fit: Fit, smaller: Model) -> list[TermRecord]:
    """The coefficients that, set to zero, leave the smaller model."""
    sample, records = fit.whole.sample, term_records(fit)
    predicting = fit.equations[0].predicting
    if predicting is not None:
        sample = sample.take(np.flatnonzero(predicting))
    specification = specify(smaller.terms, sample, smaller.auxiliary_terms)
    inner = build_regressors(specification, sample).records[1:]
    spanned = {
        key_of(record.name) for record in records if record.status not in ("base", "collinear")
    }
    for name in (
        each.name
        for each in inner
        if each.status == "estimated" and key_of(each.name) not in spanned
    ):
        raise NoEstimateError(
            f"Not tested: the added terms take the place of {name}. Test them with `equations`."
        )
    shared = _shapes(smaller, [each.name for each in fit.equations], sample.dataset)
    return [
        record
        for record in records
        if record.parts and (record.equation, record_shape(record)) not in shared
    ]
