"""From a spec and its data to results."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from regbook.data.dataset import Dataset
from regbook.design import blocks
from regbook.design.parts import bind_term
from regbook.errors import Faults, located
from regbook.pipeline.cache import Cache
from regbook.pipeline.check import load_checked
from regbook.pipeline.fitting.columns import Finished, Fitter, Progress
from regbook.pipeline.fitting.questions import entries
from regbook.pipeline.versions import engine_digest, software
from regbook.quantities.request import Output
from regbook.results.records import Column, ColumnKey, Estimate, Provenance, Results, VariableRecord
from regbook.spec.schema import Summary
from regbook.spec.study import Spec

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True)
class Estimation:
    results: Results
    scores: "dict[str, DataFrame]"


def estimate(
    spec: Spec,
    frame: "DataFrame | None" = None,
    *,
    cache: Path | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
    parts: Sequence[Path] = (),
    vet: Callable[[dict[str, VariableRecord]], None] | None = None,
) -> Estimation:
    """`parts` are files from `estimate_part`. A frame has no digest, so its fits are not cached.

    `vet` sees the variables before the first fit, and may refuse the spec.
    """
    fitter = _fitter(spec, frame, Cache(cache if frame is None else None, parts), progress)
    spec = fitter.dataset.spec  # with its patterns expanded
    if vet:
        vet(fitter.dataset.records())
    faults = Faults()
    finished: list[Finished] = []
    with blocks.threads(threads):
        for model in fitter.in_turn(spec.models):
            with faults.gathering(model.place()):
                finished += fitter.columns(model)
        fitter.cache.trim()
        faults.raise_any()
        _require_answers(spec, finished)
        summaries = list(_summaries(spec, fitter.dataset))
    return Estimation(_results(spec, fitter.dataset, finished, summaries), _scores(finished))


def estimate_part(
    spec: Spec,
    part: int,
    parts: int,
    *,
    threads: int | None = None,
    progress: Progress | None = None,
) -> bytes:
    """Share `part` (from 0) of the models and bootstrap replicates, as cache records that `estimate` merges."""
    fitter = _fitter(spec, None, Cache(None), progress)
    spec = fitter.dataset.spec
    plain = [model for model in spec.models if model.se.kind != "bootstrap"][part::parts]
    with blocks.threads(threads):
        for model in fitter.in_turn(plain):
            fitter.fill(model)
        for model in (model for model in spec.models if model.se.kind == "bootstrap"):
            fitter.replicate_share(model, part, parts)
    return fitter.cache.as_part()


def _fitter(
    spec: Spec, frame: "DataFrame | None", cache: Cache, progress: Progress | None
) -> Fitter:
    estimators, dataset = load_checked(spec, frame)
    return Fitter(dataset.spec, dataset, estimators, cache, progress or (lambda *_: None))


def _require_answers(spec: Spec, finished: Sequence[Finished]) -> None:
    """What no column can give is refused, never left out in silence."""
    faults = Faults()
    for section, name, _ in entries(spec):
        place = spec.place(section, name)
        asked = [
            (each, q, out)
            for each in finished
            for q, out in each.outputs
            if (q.name, q.place) == (name, place)
        ]
        if all(
            question.required and output is None and not each.column.failure
            for each, question, output in asked
        ):
            tried = ", ".join(dict.fromkeys(each.estimator for each, _, _ in asked)) or "no column"
            remedy = (
                "Check that they have its type, scale and terms, or add an estimator that does."
            )
            faults.add(f"No column has '{name}': it was asked of {tried}.", remedy, place)
    faults.raise_any()


def _summaries(spec: Spec, dataset: Dataset) -> Iterator[Output]:
    for name, quantity in spec.quantities.items():
        if isinstance(quantity, Summary):
            from regbook.quantities.summary import describe

            with located(spec.place("quantities", name)):
                yield describe(spec, name, quantity, dataset)


def _key(each: Finished) -> ColumnKey:
    return ColumnKey(each.model.name, each.model.outcome, each.model.sample, each.estimator)


def _column(each: Finished) -> Column:
    notes = (
        *each.column.notes,
        *(note for _, output in each.outputs if output for note in output.notes),
    )
    model = each.model
    return replace(
        each.column,
        key=_key(each),
        control_sets=model.control_sets,
        varied_from=model.varied_from,
        notes=notes,
    )


def _results(
    spec: Spec, dataset: Dataset, finished: Sequence[Finished], summaries: Sequence[Output]
) -> Results:
    outputs = [(_key(each), output) for each in finished for _, output in each.outputs if output]
    # A grid has tens of thousands of rows, and `replace` would take twice as long.
    estimates = [
        Estimate(**{**vars(row), "column": key})
        for key, output in outputs
        for row in output.estimates
    ]
    files = dict.fromkeys(
        [dataset.file, *(scored.file for each in finished for scored in each.scored.values())]
    )
    return Results(
        Provenance(spec.digest, engine_digest(), tuple(files), software()),
        _variables(spec, dataset),
        tuple(map(_column, finished)),
        (*estimates, *(row for summary in summaries for row in summary.estimates)),
        (
            *(replace(curve, column=key) for key, output in outputs for curve in output.curves),
            *(curve for summary in summaries for curve in summary.curves),
        ),
        (*dataset.notes, *(note for summary in summaries for note in summary.notes)),
    )


def _variables(spec: Spec, dataset: Dataset) -> dict[str, VariableRecord]:
    terms = dict.fromkeys(term for model in spec.models for term in model.all_terms)
    made = (
        part
        for term in terms
        for part in bind_term(term, dataset)
        if part.name not in dataset.variables
    )
    own = {
        part.name: dataset.evaluate(part.made_from) if part.made_from else dataset[part.name]
        for part in made
        if part.made_from or part.name in dataset
    }
    return dataset.records() | {name: dataset.record(variable) for name, variable in own.items()}


def _scores(finished: Sequence[Finished]) -> "dict[str, DataFrame]":
    """One frame per quantity, with its columns' predictions side by side."""
    frames: dict[str, dict[ColumnKey, DataFrame]] = {}
    for each in finished:
        for name, scored in each.scored.items():
            frames.setdefault(name, {})[_key(each)] = scored.frame
    if not frames:
        return {}
    from regbook.quantities.scores import joined

    return {name: joined(by_column) for name, by_column in frames.items()}
