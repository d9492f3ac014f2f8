"""Tests: Wald's of some terms or equations, and the comparison with a nested model."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise

import numpy as np

from regbook.data.dataset import Dataset
from regbook.errors import NoEstimateError, RegbookError, located, refusal
from regbook.expressions.parse import parse
from regbook.expressions.tree import Name, names
from regbook.inference.uncertainty import Uncertain
from regbook.model.coefficients import coefficients, term_records
from regbook.model.estimates import Estimates
from regbook.model.fit import Fit, Statistic
from regbook.quantities import nesting
from regbook.quantities.formulas import Formula, check_formula, formula_in, measure
from regbook.quantities.request import (
    THIS_COLUMN,
    Answer,
    ColumnOf,
    Concluded,
    Deferred,
    Measured,
    Output,
    Request,
)
from regbook.quantities.vocabulary import (
    Shape,
    Vocabulary,
    models_of,
    no_such_coefficient,
    record_shape,
    shape_of,
)
from regbook.results.records import Contrast, Estimate, Note, Subject, TermRecord
from regbook.spec.schema import Hypothesis
from regbook.spec.study import Model, Spec, applies
from regbook.spec.terms import parse_terms

SINGULAR = "Not tested: the covariance of the restrictions is singular, as when they outnumber the clusters."
_EQUALS = re.compile(r"`[^`]*`|[<>!~]=|(==?)")


def check(spec: Spec, name: str, quantity: Hypothesis, dataset: Dataset) -> None:
    with located(spec.place("quantities", name, "against")):
        if quantity.against:
            nesting.check(spec, quantity, dataset)
    models = models_of(spec, quantity)
    vocabularies = (
        [Vocabulary.of(spec, model, dataset) for model in models] if quantity.terms else []
    )
    for at, written in enumerate(quantity.terms):
        named = any(written.strip("`") in each for each in vocabularies)
        if not named and not any(_shapes(written, spec, model, dataset) for model in models):
            with located(spec.place("quantities", name, "terms", at)):
                raise _unknown(written, spec, vocabularies)
    for at, equation in enumerate(quantity.equations):
        with located(spec.place("quantities", name, "equations", at)):
            for difference in _differences(equation):
                check_formula(spec, quantity, difference, dataset)


def _unknown(written: str, spec: Spec, vocabularies: list[Vocabulary]) -> RegbookError:
    if written in spec.controls:
        return refusal(
            f"No model that this applies to has the controls '{written}'.", "Check its `models`."
        )
    return no_such_coefficient(written, vocabularies)


def answer(request: Request, quantity: Hypothesis) -> Answer:
    """The Wald test of some terms or equations."""
    try:
        return _of_restrictions(request, quantity)
    except NoEstimateError as reason:
        return Output(_untested(request, str(reason)))


def families(spec: Spec, quantity: Hypothesis, dataset: Dataset) -> list[list[ColumnOf]] | None:
    """With `against`, each larger model's column, and the smaller model's if the test needs it."""
    if not quantity.against:
        return None
    found = []
    for model in models_of(spec, quantity):
        smaller = nesting.nested_in(model, quantity.against, spec, dataset)
        for estimator in model.estimators if smaller else ():
            if smaller and applies(quantity, model, estimator):
                found.append([(model, estimator), (smaller, estimator)])
    return found


def compare(requests: Sequence[Deferred], quantity: Hypothesis, key: str) -> list[Concluded]:
    """The likelihood-ratio test where that is valid, and else Wald's of the added terms."""
    request = requests[0]()
    dataset = request.design.sample.dataset
    smaller = nesting.nested_in(request.model, quantity.against or "", request.spec, dataset)
    assert smaller
    try:
        if ratio := nesting.likelihood_ratio_test(request, requests[1]):
            per_restriction = Statistic(ratio.value / (ratio.df or 1), ratio.df, ratio.p)
            return [Output(_rows(request, "LR", (ratio, per_restriction))), None]
        added = nesting.added_columns(request.fit, smaller)
        key = f"{key} {[record.name for record in added]}"
        return [request.concluded({key: _wald(request, added, [])})[0][key], None]
    except NoEstimateError as reason:
        return [Output(_untested(request, str(reason))), None]


def _of_restrictions(request: Request, quantity: Hypothesis) -> Measured | None:
    vocabulary = Vocabulary.of(request.spec, request.model, request.design.sample.dataset)
    records = {written: _records(request, written, vocabulary) for written in quantity.terms}
    formulas = [
        (text, formula_in(request, each))
        for text in quantity.equations
        for each in _differences(text)
    ]
    lacking = [written for written, found in (*records.items(), *formulas) if not found]
    if len(lacking) == len(records) + len(formulas):
        return None
    if lacking:
        raise NoEstimateError(f"Not tested: this model lacks a coefficient of {lacking[0]}.")
    tested = list(dict.fromkeys(record for found in records.values() for record in found))
    return _wald(request, tested, [(text, formula) for text, formula in formulas if formula])


def _differences(equation: str) -> Iterator[str]:
    """`a = b = c` says that a - b and b - c are zero, and `a` alone that a is."""
    signs = [match.span() for match in _EQUALS.finditer(equation) if match.group(1)]
    ends = [0, *(end for sign in signs for end in sign), len(equation)]
    sides = [
        equation[start:stop].strip() for start, stop in zip(ends[::2], ends[1::2], strict=True)
    ]
    remedy = "Write it as in a = 2 * b, with a level's name in backticks: `race=w` = 0."
    if not all(sides):
        raise refusal(f"The equation '{equation}' has an empty side.", remedy)
    for left, right in pairwise(sides if signs else [*sides, "0"]):
        if not (*names(parse(left)), *names(parse(right))):
            raise refusal(f"In '{equation}', {left} = {right} uses no coefficient.", remedy)
        yield f"({left}) - 1 * ({right})"  # with the factor, it is never spelled like a term


def _shapes(written: str, spec: Spec, model: Model, dataset: Dataset) -> set[Shape]:
    """The model's terms that a control set, a term or else a variable stands for; none unless it has them all."""
    own = {shape_of(term, dataset): term for term in model.terms}
    with suppress(RegbookError):
        terms = spec.controls[written] if written in spec.controls else parse_terms(written)
        if (wanted := {shape_of(term, dataset) for term in terms}) <= own.keys():
            return wanted
    if written in spec.controls:
        return set()
    return {
        shape
        for shape, term in own.items()
        if any(written in names(part.node) for part in term.parts)
    }


def _records(request: Request, written: str, vocabulary: Vocabulary) -> list[TermRecord]:
    if written not in request.spec.controls and (
        record := vocabulary.record(written.strip("`"), request.fit)
    ):
        return [each for each in term_records(request.fit) if each.name == record.name]
    shapes = _shapes(written, request.spec, request.model, request.design.sample.dataset)
    return [
        each
        for each in term_records(request.fit)
        if not each.equation and record_shape(each) in shapes
    ]


def _wald(
    request: Request, records: Sequence[TermRecord], equations: Sequence[tuple[str, Formula]]
) -> Measured:
    estimated = [record for record in records if record.status == "estimated"]
    zero = [record.name for record in estimated]
    formulas, redundant = _independent(request.fit, zero, equations)
    if not zero and not formulas:
        raise NoEstimateError("Not tested: none of its coefficients was estimated.")
    dropped = [record.name for record in records if record.status not in ("estimated", "base")]
    notes = _notes(request, dropped, redundant)

    def restrictions(fit: Fit) -> Estimates:
        found = coefficients(fit).as_shown()
        places = {(each.term, each.category): at for at, each in enumerate(found.subjects)}
        tested = found[[places[record.name, record.category] for record in estimated]]
        return Estimates.stack([tested, measure(formulas, fit)]) if formulas else tested

    def conclude(found: Uncertain) -> Output:
        if test := found.wald():
            return Output(_rows(request, "Wald", test), notes=notes)
        if not np.isfinite(found.estimates.values).all():
            return Output(_untested(request, "Not tested: an equation has no finite value."))
        causes = [reason.partition(": ")[2] for reason in found.estimates.reasons if ": " in reason]
        return Output(_untested(request, f"Not tested: {causes[0]}" if causes else SINGULAR))

    return Measured(restrictions, conclude)


def _independent(
    fit: Fit, zero: Sequence[str], equations: Sequence[tuple[str, Formula]]
) -> tuple[list[Formula], list[str]]:
    """The equations that add a restriction, and the texts of those that follow from earlier ones."""
    if not equations:
        return [], []
    found = coefficients(fit).as_shown()
    earlier = [Formula(Name(name)).at(found) for name in zero]
    kept, redundant = [], []
    for text, formula in equations:
        if formula.dropped and (names(formula.node) or formula.at(found)[0] != 0):
            raise NoEstimateError(
                f"Not tested: the coefficient of {formula.dropped[0]} was not estimated."
            )
        if _follows(formula.at(found), earlier, text):
            redundant.append(text)
        else:
            earlier.append(formula.at(found))
            kept.append(formula)
    return kept, redundant


def _follows(
    restriction: tuple[float, np.ndarray], earlier: Sequence[tuple[float, np.ndarray]], text: str
) -> bool:
    """Whether its gradient is a combination of the earlier ones'. Its value must then be the same combination."""
    values, gradients = map(np.array, zip(*earlier, restriction, strict=True))
    if not np.isfinite(gradients).all():
        return False
    sizes = np.abs(gradients).max(axis=0)
    gradients = gradients[:, sizes > 0] / sizes[sizes > 0]
    weights = np.linalg.lstsq(gradients[:-1].T, gradients[-1])[0]
    if np.linalg.norm(gradients[-1] - weights @ gradients[:-1]) > 1e-10 * np.linalg.norm(
        gradients[-1]
    ):
        return False
    if abs(values[-1] - weights @ values[:-1]) > 1e-8 * (np.abs(weights) @ np.abs(values[:-1])):
        cause = f"The equation '{text}' cannot hold together with the test's other restrictions."
        raise refusal(cause, "Remove one of them; a base level's coefficient is always zero.")
    return True


def _notes(request: Request, dropped: Sequence[str], redundant: Sequence[str]) -> tuple[Note, ...]:
    notes = [
        request.note("The test leaves out {0}, which was not estimated.", name)
        for name in dropped[:3]
    ]
    if len(dropped) > 3:
        notes = [
            request.note(
                f"The test leaves out {len(dropped):,} coefficients that were not estimated."
            )
        ]
    texts = dict.fromkeys(redundant)
    return (
        *notes,
        *(request.note(f"A redundant restriction in {text} was dropped.") for text in texts),
    )


def _rows(request: Request, kind: str, tests: tuple[Statistic, Statistic]) -> tuple[Estimate, ...]:
    return tuple(
        Estimate(
            THIS_COLUMN,
            request.name,
            Subject(term, contrast=Contrast("test", name=kind)),
            test.value,
            df=float(test.df or 0),
            p=test.p,
        )
        for term, test in zip(("chi2", "f"), tests, strict=True)
    )


def _untested(request: Request, reason: str) -> tuple[Estimate, ...]:
    return tuple(
        Estimate(
            THIS_COLUMN,
            request.name,
            Subject(term, contrast=Contrast("test", name="Wald")),
            reason=reason,
        )
        for term in ("chi2", "f")
    )
