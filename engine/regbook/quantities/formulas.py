"""Expressions in a model's coefficients, for `combination` and for a test's `equations`.

A name in backticks is always one coefficient. Outside backticks, what is spelled like a term is that term's
coefficient, so `exper^2` is never a coefficient squared. What could be read both ways is refused.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from regbook.arrays import Floats
from regbook.data.dataset import Dataset
from regbook.errors import refusal
from regbook.expressions.derivative import derivative
from regbook.expressions.evaluate import evaluate
from regbook.expressions.parse import parse
from regbook.expressions.show import show
from regbook.expressions.tokens import tokenize
from regbook.expressions.tree import Call, Name, Node, Number, Text, names, substitute
from regbook.inference.estimates import Estimates
from regbook.model.fit import Fit
from regbook.quantities.coefficients import coefficients
from regbook.quantities.request import Request
from regbook.quantities.vocabulary import Vocabulary, models_of, no_such_coefficient
from regbook.results.records import Subject, TermRecord
from regbook.spec.schema import Selective
from regbook.spec.study import Spec

ARITHMETIC = ("+", "-", "*", "/")
SMOOTH = (
    *ARITHMETIC,
    "^",
    "neg",
    "log",
    "exp",
    "sqrt",
    "abs",
    "min",
    "max",
    "normal_cdf",
    "normal_pdf",
    "logistic",
)
TICKED = "\0"  # marks a name that stood in backticks, which the parser forgets


@dataclass(frozen=True)
class Formula:
    """Its names are those of a fit's estimated coefficients."""

    node: Node
    dropped: tuple[str, ...] = ()  # coefficients that it uses and that the fit could not estimate

    def at(self, found: Estimates) -> tuple[float, Floats]:
        """The value, and the gradient in the coefficients."""
        places = {subject.term: at for at, subject in enumerate(found.subjects)}
        values = {name: found.values[places[name]] for name in names(self.node)}
        gradient = np.zeros(len(places))
        for name in values:
            gradient[places[name]] = evaluate(derivative(self.node, name), values)
        return float(evaluate(self.node, values)), gradient


def measure(formulas: Sequence[Formula], fit: Fit) -> Estimates:
    found = coefficients(fit).as_shown()
    values, gradients = map(
        np.array, zip(*(formula.at(found) for formula in formulas), strict=True)
    )
    return Estimates.of([Subject()] * len(formulas), values, gradients @ found.jacobian)


def formula_in(request: Request, text: str) -> Formula | None:
    """None if the column lacks one of the coefficients. A base level's is zero."""
    vocabulary = Vocabulary.of(request.spec, request.model, request.design.sample.dataset)
    node = _read(_parsed(text), vocabulary)
    records = {
        name: record for name in names(node) if (record := vocabulary.record(name, request.fit))
    }
    return _in_records(node, records) if len(records) == len(names(node)) else None


def _in_records(node: Node, records: Mapping[str, TermRecord]) -> Formula:
    leaves: dict[str, Node] = {
        name: Name(record.name) if record.status == "estimated" else Number(0.0)
        for name, record in records.items()
    }
    dropped = tuple(
        record.name for record in records.values() if record.status not in ("estimated", "base")
    )
    return Formula(substitute(node, leaves), dropped)


def check_formula(spec: Spec, quantity: Selective, text: str, dataset: Dataset) -> None:
    """Some model must have all its coefficients, and it must mean the same in all that do."""
    parsed = _parsed(text)
    vocabularies = [Vocabulary.of(spec, model, dataset) for model in models_of(spec, quantity)]
    readings = [(_read(parsed, each), each) for each in vocabularies]
    complete = {node for node, known in readings if all(name in known for name in names(node))}
    if not complete:
        lacking = min(
            ([name for name in names(node) if name not in known] for node, known in readings),
            key=len,
        )
        if any(lacking[0] in each for each in vocabularies):
            raise refusal(
                f"No one model has all the coefficients in '{text}'.", "Put them in one model."
            )
        raise no_such_coefficient(lacking[0], vocabularies)
    if len(complete) > 1:
        cause = f"In '{text}', what is a term of some models would be arithmetic in others."
        raise refusal(cause, "Put each coefficient's name in backticks.")


def _parsed(text: str) -> Node:
    parse(text)  # its faults quote the text as written
    for token in reversed(list(tokenize(text))):
        if text[token.start] == "`":
            text = f"{text[: token.start + 1]}{TICKED}{text[token.start + 1 :]}"
    return parse(text)


def _read(node: Node, vocabulary: Vocabulary) -> Node:
    match node:
        case Name(name):
            return Name(name.removeprefix(TICKED))
        case Text():
            raise refusal(
                f"{show(node)} is text.", "A coefficient's name goes in `backticks`, not in quotes."
            )
        case Call(function, arguments):
            if not any(name.startswith(TICKED) for name in names(node)) and _is_term(
                node, vocabulary
            ):
                return Name(show(node))
            if function not in SMOOTH:
                cause = f"'{show(node).replace(TICKED, '')}' is neither a term nor a smooth function of coefficients."
                raise refusal(cause, "Put a coefficient's name in backticks.")
            return Call(function, tuple(_read(argument, vocabulary) for argument in arguments))
    return node


def _is_term(node: Call, vocabulary: Vocabulary) -> bool:
    written = show(node)
    match node:
        case Call("^", (Name(), Number())):
            return True
        case Call("*", (Name(left), Name(right))) if f"{left}:{right}" in vocabulary:
            term = f"{left}:{right}"
        case Call(function, _) if function in ARITHMETIC and written in vocabulary:
            term = written
        case _:
            return written in vocabulary
    in_backticks = show(
        substitute(node, {name: Name(TICKED + name) for name in names(node)})
    ).replace(TICKED, "")
    cause = f"'{written}' may mean the coefficient of {term}, or arithmetic on coefficients."
    raise refusal(cause, f"Write `{term}` for the first, or {in_backticks} for the second.")
