"""Quantities in words: a panel's title, and the sentences that say what its numbers are."""

from collections.abc import Collection, Iterator, Sequence

from regbook.expressions.parse import parse
from regbook.expressions.show import show
from regbook.expressions.tree import Call, Name, Node, Number, Text, names
from regbook.presentation.labels import Labels, capital
from regbook.presentation.tables.columns import joined
from regbook.presentation.tables.request import Shown
from regbook.presentation.tables.variants import common_settings
from regbook.results.records import Column, Estimate
from regbook.spec.schema import (
    Classification,
    Combination,
    Effects,
    Hypothesis,
    OutcomeMean,
    Validation,
)

TITLES = {
    "coefficients": "Coefficients",
    "fit": "Fit",
    "odds_ratios": "Odds ratios",
    "tobit_check": "Tobit coefficients over σ, beside probit coefficients",
    "classification": "Classification",
    "validation": "Out-of-sample classification",
}
_FORMS = {
    "change": "marginal effects on",
    "elasticity": "elasticities of",
    "semi_elasticity": "semi-elasticities of",
}
_OPERATORS = {"==": "=", "!=": "≠", "<=": "≤", ">=": "≥", "<": "<", ">": ">"}


def scale(name: str, column: Column, labels: Labels) -> str:
    """`Pr(Hours > 0)`, `E[Hours | Hours > 0]`."""
    outcome = labels.outcome(column)
    event = outcome if column.binary else inside(column, labels)
    given = "inside the limits" if len(event) > 24 and (column.lower or column.upper) else event
    return {
        "probability": f"Pr({event})",
        "odds": f"the odds of {event}",
        "index": "the linear index",
        "mean": f"Pr({event})" if column.binary else f"E[{outcome}]",
        "conditional_mean": f"E[{outcome} | {given}]",
    }.get(name, name)


def inside(column: Column, labels: Labels) -> str:
    outcome = labels.name(column.key.outcome)
    lower, upper = (labels.variable(limit) for limit in (column.lower, column.upper))
    if lower and upper:
        return f"{lower} < {outcome} < {upper}"
    if lower or upper:
        return f"{outcome} > {lower}" if lower else f"{outcome} < {upper}"
    return (
        f"{outcome} {column.event}" if column.event else "selected" if _selects(column) else outcome
    )


def _selects(column: Column) -> bool:
    return any(term.equation for term in column.terms)


def scales(shown: Shown, quantity: str) -> str:
    used = dict.fromkeys(found.subject.scale for found in shown.estimates(quantity))
    return joined(scale(name, shown.column, shown.labels) for name in used if name)


def title(columns: Sequence[Shown], quantity: str, labelled: bool = True) -> str:
    """With `labelled` false, what the quantity is even if the spec calls it something else."""
    owner = next((shown for shown in columns if shown.estimates(quantity)), columns[0])
    asked, kind = owner.source.spec.quantities.get(quantity), owner.source.kind(quantity)
    if labelled and asked and asked.label:
        return asked.label
    if isinstance(asked, Classification) and asked.validation:
        return TITLES["validation"]
    if kind not in ("effects", "predictions"):
        return TITLES.get(kind) or owner.labels.quantity(quantity)
    targets = {scales(shown, quantity) for shown in columns} - {""}
    what = _noun(asked)
    what = f"{what} {targets.pop()}" if len(targets) == 1 else what.rpartition(" ")[0]
    text = _evaluated(
        what, [found for shown in columns for found in shown.estimates(quantity)], owner.labels
    )
    return capital(text)


def _noun(asked: object) -> str:
    return _FORMS[asked.form] if isinstance(asked, Effects) else "predictions of"


def preposition(columns: Sequence[Shown], quantity: str) -> str:
    """Effects are `on` their scale, and elasticities and predictions `of` it."""
    asked = next(
        (s.source.spec.quantities.get(quantity) for s in columns if s.estimates(quantity)), None
    )
    return _noun(asked).rpartition(" ")[2]


def _evaluated(what: str, estimates: Sequence[Estimate], labels: Labels) -> str:
    if not estimates:
        return what
    subject, common = estimates[0].subject, common_settings(estimates)
    text = what if subject.at_means else f"average {what}"
    if subject.compare:
        text = f"{'ratios of' if subject.compare == 'ratio' else 'differences in'} {text}"
    if common:
        text += f" at {labels.settings(common)}"
    if subject.at_means:
        text += ", other variables at their means" if subject.at else " at the means"
    if subject.by:
        text += f", by {joined(labels.name(name) for name, _ in subject.by)}"
    return text


def meaning(shown: Shown, quantity: str) -> Iterator[str]:
    """What a reader must know about this column's numbers beyond their title."""
    asked, estimates = shown.source.spec.quantities.get(quantity), shown.estimates(quantity)
    match asked:
        case Effects(per_term=False):
            for name, formula in shown.column.linked.items():
                sources = joined(map(shown.labels.name, names(parse(formula))))
                yield f"Effects of {sources} include the change in {shown.labels.term(name)}."
        case Hypothesis(against=None, equations=()) if (
            asked.label or quantity in shown.labels.renamed
        ):
            pass  # its label says which coefficients, and `reading` says what is asked of them
        case Hypothesis():
            yield f"{shown.labels.quantity(quantity)}: {_hypothesis(asked, estimates[0], shown.labels)}."
        case Combination():
            yield f"{shown.labels.quantity(quantity)}: {asked.of}, where each name stands for its coefficient."
        case Classification():
            where = _validation(asked.validation, shown.labels)
            yield f"The event is predicted where its probability reaches {asked.threshold:g}, {where}."
        case OutcomeMean(where=str(where)):
            yield f"{shown.labels.quantity(quantity)}: the outcome’s mean where {condition(where, shown.labels)}."


def reading(shown: Shown, quantity: str, terms: Collection[str]) -> Iterator[str]:
    """How to read the rows of these terms, whichever column they are in."""
    asked = shown.source.spec.quantities.get(quantity)
    estimates = [found for found in shown.estimates(quantity) if found.subject.term in terms]
    if isinstance(asked, Effects) and asked.per_term:
        yield "Each term is varied alone, by its derivative."
    elif any(str(found.subject.contrast).startswith("ey/dx: ") for found in estimates):
        yield "A discrete change, as of an indicator or a category, is given as the change in the log."
    elif any(
        " - " in str(found.subject.contrast) and not _is_continuous(shown, found)
        for found in estimates
    ):
        yield "Effects of indicators and categories are discrete changes."
    if (
        isinstance(asked, Hypothesis)
        and shown.estimates(quantity)
        and not any(meaning(shown, quantity))
    ):
        yield "Tests of coefficients are Wald tests that all of them are zero."
    if shown.source.kind(quantity) == "odds_ratios" or any(
        found.subject.compare == "ratio" for found in estimates
    ):
        yield "Ratios are tested against 1."
    if quantity == "tobit_check":
        yield "If one equation governs both the event and the amount, as Tobit assumes, the two are close."


def _is_continuous(shown: Shown, found: Estimate) -> bool:
    variable = shown.source.results.variables.get(found.subject.term)
    return variable is not None and variable.kind == "continuous"


def _hypothesis(asked: Hypothesis, found: Estimate, labels: Labels) -> str:
    test = "likelihood-ratio test" if str(found.subject.contrast) == "LR" else "Wald test"
    if asked.against:
        return f"{test} of the terms added to model {labels.model(asked.against)}"
    tested = [
        labels.control_set(n) if n in labels.spec.controls else labels.term(n) for n in asked.terms
    ]
    one = len(tested) == 1 and found.df == 1
    zero = (
        [f"the coefficient{'s' * (not one)} of {joined(tested)} {'is' if one else 'are'} zero"]
        if tested
        else []
    )
    return f"{test} that {joined([*zero, *asked.equations])}"


def _validation(validation: Validation | None, labels: Labels) -> str:
    if validation is None:
        return "in the estimation sample"
    together = (
        f", keeping each {labels.variable(validation.group)} together" if validation.group else ""
    )
    if validation.folds:
        return f"by {validation.folds}-fold cross-validation{together}"
    if validation.holdout:
        return f"in a {100 * validation.holdout:g}% holdout{together}"
    return f"in the held-out rows where {condition(validation.where or '', labels)}"


def condition(text: str, labels: Labels) -> str:
    """A filter with the labels of its variables and levels: `Name = Black-sounding and Age ≥ 40`."""
    return _condition(parse(text), labels)


def _condition(node: Node, labels: Labels, within: str = "") -> str:
    match node:
        case Call("and" | "or" as word, sides):
            text = f" {word} ".join(_condition(side, labels, word) for side in sides)
            return text if within in ("", word) else f"({text})"
        case Call("==" | "!=" as sign, [Name(name), Text() | Number() as level]):
            return f"{labels.variable(name)} {_OPERATORS[sign]} {_level(name, level, labels)}"
        case Call("in", [Name(name), *levels]) if all(
            isinstance(level, Text | Number) for level in levels
        ):
            return f"{labels.variable(name)} in {{{', '.join(_level(name, level, labels) for level in levels)}}}"
        case Call(sign, [left, right]) if sign in _OPERATORS:
            return f"{_side(left, labels)} {_OPERATORS[sign]} {_side(right, labels)}"
        case Name(name) | Call("not", [Name(name)]) if name in labels.variables:
            if labels.variables[name].kind == "indicator":
                return labels.settings(((name, "1" if isinstance(node, Name) else "0"),))
        case Call("not", [inner]):
            return f"not ({_condition(inner, labels)})"
    return _side(node, labels)


def _level(name: str, level: Node, labels: Labels) -> str:
    return labels.value(name, level.value if isinstance(level, Text) else show(level))


def _side(node: Node, labels: Labels) -> str:
    """Quoted text stays as it is."""
    if isinstance(node, Text):
        return node.value
    pieces = show(node).split('"')
    pieces[::2] = map(labels.expression, pieces[::2])
    text = '"'.join(pieces)
    return (
        f"({text})"
        if isinstance(node, Call) and node.function in (*_OPERATORS, "and", "or")
        else text
    )
