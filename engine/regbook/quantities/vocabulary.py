"""The names by which a spec can call a model's coefficients, known before any fit."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from math import prod

from regbook.data.dataset import Dataset
from regbook.design.parts import BoundPart, bind_term
from regbook.design.specification import MOST_COLUMNS
from regbook.errors import RegbookError, did_you_mean, refusal
from regbook.model.fit import Fit
from regbook.quantities.coefficients import term_records
from regbook.results.records import TermRecord
from regbook.spec.schema import Selective
from regbook.spec.selection import applies
from regbook.spec.study import Model, Spec, Term

SCALARS = ("(intercept)", "selection:(intercept)", "(sigma)", "(sigma_u)", "(rho)", "(lambda)")

Key = tuple[str, ...]
Shape = frozenset[str]  # the names of a term's parts


def key_of(name: str) -> Key:
    """The same whatever the spacing and the order of a product."""
    return tuple(sorted(name.replace(" ", "").split(":")))


def shape_of(term: Term, dataset: Dataset) -> Shape:
    return frozenset(
        f"factor({part.name})" if part.factor else part.name for part in bind_term(term, dataset)
    )


def record_shape(record: TermRecord) -> Shape:
    return frozenset(
        part.expression
        or (part.variables[0] if part.level is None else f"factor({part.variables[0]})")
        for part in record.parts
    )


def models_of(spec: Spec, quantity: Selective) -> list[Model]:
    return [
        model
        for model in spec.models
        if any(applies(quantity, model, each) for each in model.estimators)
    ]


@dataclass(frozen=True)
class Vocabulary:
    """A fit may lack some of these: an estimator has only its own scalars, and a sample only its own levels."""

    names: Mapping[Key, str]  # by each way of writing it, the coefficient's name in results

    @classmethod
    def of(cls, spec: Spec, model: Model, dataset: Dataset) -> "Vocabulary":
        own = (name for likelihood in spec.likelihoods.values() for name in likelihood.parameters)
        names = {key_of(name): name for name in SCALARS} | {
            key_of(written): f"({name})" for name in own for written in (name, f"({name})")
        }
        first = model.selection.terms if model.selection else model.terms
        for prefix, terms in ("selection:", first), ("", model.terms):
            spellings = (pair for term in terms for pair in _spellings(term, dataset))
            names |= {key_of(prefix + written): prefix + name for written, name in spellings}
        return cls(names)

    def __contains__(self, written: str) -> bool:
        return key_of(written) in self.names

    def record(self, written: str, fit: Fit) -> TermRecord | None:
        if written not in self:
            return None
        name, records = self.names[key_of(written)], term_records(fit)
        alike = [record for record in records if key_of(record.name) == key_of(name)]
        return next(
            (record for record in alike if record.name in (written, name)),
            alike[0] if alike else None,
        )


def no_such_coefficient(written: str, vocabularies: list[Vocabulary]) -> RegbookError:
    known = dict.fromkeys(name for each in vocabularies for name in each.names.values())
    usual = [name for name in known if name not in SCALARS and not name.startswith("selection:")]
    levels = [name for name in usual if name.startswith(f"{written}=")]
    scalar = [name for name in SCALARS if name == f"({written.replace('_cons', 'intercept')})"]
    remedy = f"Write `{scalar[0]}`." if scalar else did_you_mean(written, usual)
    if levels:
        remedy = f"It has one for each level, as in `{levels[-1]}`, with the backticks."
    return refusal(f"No model that this applies to has the coefficient '{written}'.", remedy)


def _spellings(term: Term, dataset: Dataset) -> Iterator[tuple[str, str]]:
    """Each column's name as it may be written, and as results have it."""
    choices = [_part_spellings(part, dataset) for part in bind_term(term, dataset)]
    if prod(map(len, choices)) <= 20 * MOST_COLUMNS:
        for cell in product(*choices):
            yield ":".join(written for written, _ in cell), ":".join(name for _, name in cell)


def _part_spellings(part: BoundPart, dataset: Dataset) -> list[tuple[str, str]]:
    """Codes come last, so that they outrank labels. A label that several codes share names none."""
    if not part.factor:
        return [(part.name, part.name)]
    variable = dataset.evaluate(part.made_from) if part.made_from else dataset[part.name]
    names = {
        code: f"{part.name}={variable.spell(code)}"
        for code in variable.observed[: 20 * MOST_COLUMNS].tolist()
    }
    labels = (*variable.value_labels.values(), *variable.spec_labels.values())
    meant = {label: codes[0] for label in labels if len(codes := variable.meanings(label)) == 1}
    labelled = [
        (f"{part.name}={label}", names[code]) for label, code in meant.items() if code in names
    ]
    return labelled + [(name, name) for name in names.values()]
