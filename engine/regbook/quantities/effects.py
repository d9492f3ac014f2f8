"""Effects: the slope in a continuous variable through all its terms, and discrete changes in the others."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from regbook.arrays import Floats
from regbook.design.terms import CodedTerm
from regbook.errors import located
from regbook.expressions.derivative import derivative
from regbook.expressions.tree import Name, Number, call
from regbook.model.fit import Fit
from regbook.quantities.averages import Average
from regbook.quantities.margins import Recipe, margins
from regbook.quantities.observations import Settings
from regbook.quantities.request import Measured, Request
from regbook.quantities.scales import choose_scales
from regbook.quantities.settings import (
    ABSORBED,
    check_margin,
    is_absorbed,
    require_unlinked,
    value_of,
)
from regbook.quantities.sums import Target, TermDerivative
from regbook.results.records import Contrast, Form, Subject
from regbook.spec.schema import Effects

DROPPED = "Not estimable: its terms were dropped."


check = check_margin


def answer(request: Request, quantity: Effects) -> Measured | None:
    fit = request.fit
    scales = choose_scales(quantity.scale, request)
    if not scales:
        return None
    equations = sorted({place for scale in scales for place in scale.equations(fit)})
    with located(request.spec.place("quantities", request.name, "of")):
        recipes = list(
            (_per_term if quantity.per_term else _per_variable)(fit, quantity, equations)
        )
    if not recipes:
        return None
    scales = [replace(scale, logged=quantity.form != "change") for scale in scales]
    return margins(request, quantity, scales, recipes, per_term=bool(quantity.per_term))


def _per_variable(fit: Fit, quantity: Effects, indices: Sequence[int]) -> Iterator[Recipe]:
    everything = dict.fromkeys(
        name for m in indices for name in fit.equations[m].regressors.specification.variables
    )
    for name, ends in (quantity.of or everything).items():
        require_unlinked(fit, name)
        if name in everything:
            dropped = not any(
                fit.equations[m].regressors.kept[term.span].any() for m, term in _terms(fit, name)
            )
            recipes = _of_variable(fit, name, ends, quantity)
            reason = DROPPED if dropped else ABSORBED if is_absorbed(fit, name) else ""
            yield from (replace(recipe, reason=reason) for recipe in recipes)


def _terms(fit: Fit, name: str) -> Iterator[tuple[int, CodedTerm]]:
    return (
        (m, term)
        for m, index in enumerate(fit.equations)
        for term in index.regressors.specification.terms_with(name)
    )


def _of_variable(
    fit: Fit, name: str, ends: tuple[str, str] | None, quantity: Effects
) -> Iterator[Recipe]:
    variable = fit.design.sample.variable(name)
    factor = next(
        (
            found
            for index in fit.equations
            if (found := index.regressors.specification.factors.get(name))
        ),
        None,
    )
    if ends:
        pairs = [(value_of(fit, name, ends[0]), value_of(fit, name, ends[1]))]
    elif factor:
        pairs = [
            (factor.codes[factor.base], code)
            for at, code in enumerate(factor.codes)
            if at != factor.base
        ]
    elif variable.kind == "indicator":
        pairs = [(0.0, 1.0)]
    else:
        motions = [
            TermDerivative(m, term, derivative(term.formula, name)) for m, term in _terms(fit, name)
        ]
        if quantity.form == "elasticity":
            motions = [
                replace(motion, node=call("*", Name(name), motion.node)) for motion in motions
            ]
        yield _slope(
            Subject(name, contrast=Contrast("slope", quantity.form), variable=name), motions
        )
        return
    for start, end in pairs:
        # A step has no elasticity, so both logged forms give the change in the log.
        form: Form = "change" if quantity.form == "change" else "semi_elasticity"
        contrast = Contrast("step", form, variable.spell(start), variable.spell(end))
        term = f"{name}={variable.spell(end)}" if factor else name
        yield _change(
            Subject(term, contrast=contrast, variable=name), name, float(start), float(end)
        )


def _per_term(fit: Fit, quantity: Effects, indices: Sequence[int]) -> Iterator[Recipe]:
    for m, index in ((m, fit.equations[m]) for m in indices):
        specification = index.regressors.specification
        for term in specification.terms[1:]:
            for column, at in enumerate(range(term.span.start, term.span.stop)):
                record = specification.columns[at]
                variables = {
                    name for part in record.parts for name in (*part.variables, part.expression)
                }
                if index.regressors.kept[at] and (
                    quantity.of is None or variables & set(quantity.of)
                ):
                    subject = Subject(
                        index.term_name(record.name),
                        contrast=Contrast("slope", quantity.form),
                        equation=index.name,
                        variable=index.term_name(record.name),
                    )
                    if quantity.form == "elasticity":
                        yield _general_slope(
                            subject, [TermDerivative(m, term, term.formula, column)]
                        )
                    else:
                        yield _constant_slope(subject, [(m, at, 1.0)])


def _change(subject: Subject, name: str, start: float, end: float) -> Recipe:
    def targets(point: Settings) -> list[Target]:
        others = tuple(setting for setting in point if setting[0] != name)
        return [Target((*others, (name, value))) for value in (start, end)]

    return Recipe(
        subject, targets, lambda _, ends: (ends[1][0] - ends[0][0], ends[1][1] - ends[0][1])
    )


def _slope(subject: Subject, motions: Sequence[TermDerivative]) -> Recipe:
    rates = [
        (motion.equation, motion.term.span.start, motion.node.value)
        for motion in motions
        if isinstance(motion.node, Number) and not motion.term.factors
    ]
    return (
        _constant_slope(subject, rates)
        if len(rates) == len(motions)
        else _general_slope(subject, motions)
    )


def _general_slope(subject: Subject, motions: Sequence[TermDerivative]) -> Recipe:
    return Recipe(subject, lambda point: [Target(point, tuple(motions))])


def _constant_slope(subject: Subject, rates: Sequence[tuple[int, int, float]]) -> Recipe:
    """Each rate is an index, a column and its constant derivative. The effect is then a coefficient times the
    average slope in the index, so any number of such variables costs one pass."""

    def combine(fit: Fit, found: Sequence[Average]) -> tuple[float, Floats]:
        value, jacobian = 0.0, np.zeros_like(found[0][1])
        for (m, column, rate), (slope, slope_jacobian, _) in zip(rates, found, strict=True):
            speed, regressors = rate * fit.coefficients[m][column], fit.equations[m].regressors
            value += speed * slope
            if not fit.values_only:
                jacobian += speed * slope_jacobian
                jacobian[fit.spans[m]] += rate * slope * regressors.transform[column]
                jacobian[fit.open_spans[m]] += rate * slope * regressors.null[column]
        return value, jacobian

    return Recipe(subject, lambda point: [Target(point, m) for m, _, _ in rates], combine)
