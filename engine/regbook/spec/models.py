"""Turns each entry under `models` into one Model per outcome, subsample and subset of varied controls."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, combinations, product

from regbook.errors import refusal
from regbook.expressions.parse import parse
from regbook.expressions.tree import Name, Number
from regbook.spec.defaults import default_estimators
from regbook.spec.document import Keys
from regbook.spec.entries import absorbed_variables
from regbook.spec.inheritance import Inherited
from regbook.spec.sections import Reader
from regbook.spec.study import AuxiliaryEquation, Model, Term
from regbook.spec.terms import count_terms, parse_terms

MAX_MODELS = 20_000
MAX_COMPANIONS = 100

Controls = Mapping[str, tuple[Term, ...]]


def placed_terms(
    reader: Reader, texts: Sequence[str], keys: Keys, control_set: str = ""
) -> tuple[Term, ...]:
    reader.spend_terms(sum(map(count_terms, texts)), keys)
    places = ((text, reader.place(*keys, index)) for index, text in enumerate(texts))
    return _distinct(
        Term(term.parts, control_set, place) for text, place in places for term in parse_terms(text)
    )


def build_models(
    reader: Reader, entries: Mapping[str, Inherited], sets: Controls, panel: str | None
) -> list[Model]:
    if sum(map(_count, entries.values())) > MAX_MODELS:
        cause = f"Outcomes, splits and 'vary' make more than {MAX_MODELS:,} models."
        raise refusal(cause, "Split the spec into several.", reader.place("models"))
    bases = {name: _base(reader, inherited, sets, panel) for name, inherited in entries.items()}
    for name, base in bases.items():
        bases[name] = replace(base, shares_rows_with=tuple(_companions(reader, name, entries)))
    models: list[Model] = []
    for name, inherited in entries.items():
        varied = inherited.entry.vary.controls if inherited.entry.vary else ()
        companions = [entries[other] for other in bases[name].shares_rows_with]
        reader.spend_terms(_size(bases[name], inherited, companions), ("models", name))
        for outcome, sample in product(inherited.entry.outcome, inherited.entry.split or [""]):
            others = (
                model
                for other in companions
                for model in _matching(bases[other.name], other, outcome, sample)
            )
            model = replace(
                _on(bases[name], inherited, outcome, sample), same_sample_as=tuple(others)
            )
            _check_outcome(model)
            models += _subsets(model, varied, sets) if varied else [model]
    return [_with_default_terms(model, entries[model.entry]) for model in models]


def _check_outcome(model: Model) -> None:
    for term in (*model.terms, *model.varied_terms):
        if [part.node for part in term.parts] == [Name(model.outcome)]:
            cause = f"Model '{model.name}' has its outcome '{model.outcome}' among its regressors."
            raise refusal(
                cause, "Remove it there, or give this outcome a model of its own.", term.place
            )


def _count(inherited: Inherited) -> int:
    entry = inherited.entry
    return (
        len(entry.outcome)
        * len(entry.split or [""])
        * 2 ** len(entry.vary.controls if entry.vary else ())
    )


def _size(base: Model, inherited: Inherited, companions: list[Inherited]) -> int:
    """Terms in all the entry's models, with a model whose sample they share counted as ten."""
    shared = sum(len(other.entry.outcome) for other in companions)
    return _count(inherited) * (len(base.terms) + len(base.varied_terms) + 10 * shared)


def _distinct(terms: Iterable[Term]) -> tuple[Term, ...]:
    return tuple(dict.fromkeys(terms))


def _base(reader: Reader, inherited: Inherited, sets: Controls, panel: str | None) -> Model:
    """All that the entry's models share."""
    entry = inherited.entry
    varied = entry.vary.controls if entry.vary else ()
    equations = []
    for name, written in entry.equations.items():
        terms = placed_terms(
            reader, written.regressors or (), (*inherited.keys(name), "regressors")
        )
        equations.append(AuxiliaryEquation(name, written.outcome, terms))
    return Model(
        name=inherited.name,
        outcome="",
        terms=_distinct(_terms(reader, inherited, sets)),
        estimators=estimators_of(inherited),
        event=entry.event,
        limits=entry.limits,
        se=entry.se.in_panel(panel),
        information=entry.information,
        weights=entry.weights,
        filters=(entry.where,) if entry.where else (),
        absorb=tuple(map(absorbed_variables, entry.absorb)),
        equations=tuple(equations),
        control_sets=tuple(dict.fromkeys(name for name in entry.controls if name in sets)),
        varied_terms=_distinct(chain.from_iterable(sets[name] for name in varied)),
        label=entry.label,
        places=inherited.places(reader),
    )


def estimators_of(inherited: Inherited) -> tuple[str, ...]:
    """Those that the entry lists, or else the default ones."""
    entry = inherited.entry
    return entry.estimators or default_estimators(has_limits=entry.limits is not None)


def _terms(reader: Reader, inherited: Inherited, sets: Controls) -> Iterator[Term]:
    yield from placed_terms(reader, inherited.entry.regressors, inherited.keys("regressors"))
    for keys, texts in inherited.additions:
        yield from placed_terms(reader, texts, (*keys, "add"))
    for index, text in enumerate(inherited.entry.controls):
        yield from (
            sets[text]
            if text in sets
            else placed_terms(reader, [text], (*inherited.keys("controls"), index))
        )


def _on(base: Model, inherited: Inherited, outcome: str, sample: str) -> Model:
    condition = (inherited.entry.split or {}).get(sample, "true")
    filters = base.filters if parse(condition) == Number(1.0) else (*base.filters, condition)
    return replace(base, outcome=outcome, sample=sample, filters=filters)


def _companions(reader: Reader, name: str, entries: Mapping[str, Inherited]) -> list[str]:
    """The models whose rows it shares, directly or through others."""
    found = {name: None}
    queue = [name]
    for current in queue:
        new = [other for other in entries[current].entry.same_sample_as if other not in found]
        found |= dict.fromkeys(new)
        queue += new
        if len(queue) > MAX_COMPANIONS + 1:
            cause = f"Model '{name}' shares its sample with more than {MAX_COMPANIONS} others."
            raise refusal(
                cause,
                "Name only the one that uses all the variables.",
                reader.place("models", name),
            )
    return queue[1:]


def _matching(base: Model, inherited: Inherited, outcome: str, sample: str) -> list[Model]:
    """Of another entry's models, that with the same outcome and subsample; failing that, all outcomes, unsplit."""
    outcomes = [outcome] if outcome in inherited.entry.outcome else inherited.entry.outcome
    shared = sample if sample in (inherited.entry.split or {}) else ""
    return [_with_default_terms(_on(base, inherited, each, shared), inherited) for each in outcomes]


def _subsets(model: Model, varied: tuple[str, ...], sets: Controls) -> Iterator[Model]:
    for subset in chain.from_iterable(
        combinations(varied, size) for size in range(len(varied) + 1)
    ):
        yield replace(
            model,
            name=f"{model.name}[{'+'.join(subset)}]",
            terms=_distinct(chain(model.terms, *(sets[name] for name in subset))),
            control_sets=(*model.control_sets, *subset),
            varied_from=model.name,
        )


def _with_default_terms(model: Model, inherited: Inherited) -> Model:
    """An equation without regressors of its own has those of the outcome."""
    written = inherited.entry.equations
    equations = tuple(
        replace(equation, terms=model.terms)
        if written[equation.name].regressors is None
        else equation
        for equation in model.equations
    )
    return replace(model, equations=equations) if equations else model
