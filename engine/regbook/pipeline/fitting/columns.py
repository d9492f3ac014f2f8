"""One column's record and quantities, from the cache as far as it has them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from regbook.data.dataset import Dataset
from regbook.design.design import Design
from regbook.design.designer import Designer
from regbook.errors import NoEstimateError, located, refusal
from regbook.inference.absorbed import absorbed_variance
from regbook.inference.sandwich import error_rule, variance
from regbook.inference.uncertainty import Uncertain, by_delta_method, by_replicates, estimable
from regbook.model.estimator import Estimator
from regbook.model.fit import Fit
from regbook.model.newton import maximize
from regbook.model.outcomes import prepare
from regbook.pipeline.cache import Cache
from regbook.pipeline.fitting.ahead import worked_ahead
from regbook.pipeline.fitting.description import findings, outline
from regbook.pipeline.fitting.keys import fit_key, model_key
from regbook.pipeline.fitting.questions import COEFFICIENTS, Question, questions
from regbook.pipeline.fitting.replicates import Batch, Bootstrap, draws_of, failures
from regbook.pipeline.fitting.solvers import Remembering, Solved
from regbook.quantities.request import Answer, Measured, Output, Request, Scored
from regbook.results.records import Column, ErrorRule, Note
from regbook.spec.study import Model, Spec

Progress = Callable[[str, int, int], None]

MOST_ROWS_SIDE_BY_SIDE = 200_000
FEWEST_COLUMNS_SIDE_BY_SIDE = 32


@dataclass(frozen=True)
class Entry:
    """What the cache holds of a column."""

    column: Column
    solved: tuple[Solved, ...] = ()
    outputs: dict[str, Output | None] = field(default_factory=dict)  # by the question's key


@dataclass(frozen=True)
class Finished:
    model: Model
    estimator: str
    column: Column
    outputs: Sequence[tuple[Question, Output | None]]
    scored: Mapping[str, Scored] = field(default_factory=dict)


class Fitter:
    def __init__(
        self,
        spec: Spec,
        dataset: Dataset,
        estimators: Mapping[str, Estimator],
        cache: Cache,
        progress: Progress,
    ) -> None:
        self.spec, self.dataset, self.estimators, self.cache, self.progress = (
            spec,
            dataset,
            estimators,
            cache,
            progress,
        )
        self.designer = Designer(dataset, spec.data.panel)

    def model_key(self, model: Model) -> str:
        return model_key(self.spec, self.dataset.file, model)

    def in_turn(self, models: Sequence[Model]) -> Iterator[Model]:
        """The models, reporting progress. Many small ones are fitted ahead, side by side; others use threads within."""
        small = self.dataset.rows <= MOST_ROWS_SIDE_BY_SIDE and all(
            model.se.kind != "bootstrap" for model in models
        )
        many = sum(len(model.estimators) for model in models) >= FEWEST_COLUMNS_SIDE_BY_SIDE
        for done, model in enumerate(
            worked_ahead(self.cache, self.fill, models) if small and many else models, 1
        ):
            yield model
            self.progress("models", done, len(models))

    def columns(self, model: Model) -> list[Finished]:
        of_model = self.model_key(model)
        return [
            self._column(model, name, fit_key(self.spec, of_model, name))
            for name in model.estimators
        ]

    def fill(self, model: Model) -> None:
        """Put a model's columns in the cache. Scores cannot be kept there, so they are left to `columns`."""
        of_model = self.model_key(model)
        for name in model.estimators:
            key, asked = (
                fit_key(self.spec, of_model, name),
                questions(self.spec, model, name, self.model_key),
            )
            self._complete(
                model,
                name,
                key,
                self.cache.get(key, Entry),
                [each for each in asked if each.cacheable],
            )

    def replicate_share(self, model: Model, part: int, parts: int) -> None:
        """Put every `parts`-th batch of a model's bootstrap in the cache."""
        for name in model.estimators:
            solver, asked = Remembering(), questions(self.spec, model, name, self.model_key)
            try:
                request = self._request(model, name, self._design(model, name), solver)
            except NoEstimateError:
                continue
            bootstrap = Bootstrap(
                request, fit_key(self.spec, self.model_key(model), name), solver.solved, self.cache
            )
            measured = _measured({question.key: question.answer(request) for question in asked})
            self._resample(bootstrap, measured, bootstrap.batches[part::parts])

    def _column(self, model: Model, name: str, key: str) -> Finished:
        asked = questions(self.spec, model, name, self.model_key)
        entry = self.cache.get(key, Entry)
        scored = self._complete(model, name, key, entry, asked)
        if scored is not None:
            entry = self.cache.get(
                key, Entry
            )  # read back, so that fresh and cached results are the same bytes
        assert entry
        outputs = [(each, entry.outputs.get(each.key)) for each in asked]
        return Finished(model, name, entry.column, outputs, scored or {})

    def _complete(
        self, model: Model, name: str, key: str, entry: Entry | None, asked: Sequence[Question]
    ) -> dict[str, Scored] | None:
        """Put in the cache what its entry lacks, and return the scores. None if it lacks nothing."""
        unanswered = [
            each for each in asked if not (entry and each.cacheable and each.key in entry.outputs)
        ]
        if entry and (entry.column.failure or not unanswered):
            return None
        kept = {
            each.key: entry.outputs[each.key]
            for each in asked
            if entry and each.key in entry.outputs
        }
        entry, scored = self._compute(model, name, key, entry, unanswered)
        self.cache.put(key, replace(entry, outputs=kept | entry.outputs))
        return scored

    def _compute(
        self, model: Model, name: str, key: str, earlier: Entry | None, asked: Sequence[Question]
    ) -> tuple[Entry, dict[str, Scored]]:
        design, solver = self._design(model, name), Remembering(earlier.solved if earlier else ())
        column = earlier.column if earlier else outline(self.estimators[name], design)
        try:
            request = self._request(model, name, design, solver)
            answers = {question.key: question.answer(request) for question in asked}
            found, rule, notes = self._infer(
                Bootstrap(request, key, solver.solved, self.cache), _measured(answers)
            )
        except NoEstimateError as reason:
            return Entry(replace(column, failure=str(reason))), {}
        if earlier is None:
            column = replace(column, **findings(request.fit, rule, found[COEFFICIENTS], notes))  # type: ignore[arg-type]
        done = {
            key: each.conclude(found[key]) if isinstance(each, Measured) else each
            for key, each in answers.items()
        }
        outputs = {
            key: each.output if isinstance(each, Scored) else each for key, each in done.items()
        }
        scored = {
            each.name: answer for each in asked if isinstance(answer := done[each.key], Scored)
        }
        return Entry(column, tuple(solver.solved), outputs), scored

    def _design(self, model: Model, name: str) -> Design:
        return prepare(self.estimators[name], self.designer.design(model))

    def _request(self, model: Model, name: str, design: Design, solver: Remembering) -> Request:
        estimator = self.estimators[name]
        with located(model.place()):
            fit = estimator.fit(design, solver)
        return Request(
            self.spec,
            "",
            model,
            estimator,
            design,
            fit,
            refit=lambda rows: estimator.fit(rows, maximize),
            other=lambda other: self._other_fit(other, model, name),
        )

    def _other_fit(self, wanted: str, like: Model, name: str) -> Fit:
        alike = (
            m
            for m in self.spec.models
            if m.name == wanted and (m.outcome, m.sample) == (like.outcome, like.sample)
        )
        if (model := next(alike, None)) is None:
            cause = (
                f"Model '{wanted}' has no fit with the same outcome and `split` as '{like.entry}'."
            )
            raise refusal(cause, "Compare models that differ only in their terms.")
        entry = self.cache.get(fit_key(self.spec, self.model_key(model), name), Entry)
        return self.estimators[name].fit(
            self._design(model, name), Remembering(entry.solved if entry else ())
        )

    def _infer(
        self, bootstrap: Bootstrap, measured: Mapping[str, Measured]
    ) -> tuple[dict[str, Uncertain], ErrorRule, Sequence[Note]]:
        fit = bootstrap.request.fit
        rule = error_rule(fit)
        estimates = {key: estimable(each.measure(fit), fit) for key, each in measured.items()}
        if not estimates:
            return {}, rule, ()
        if rule.kind != "bootstrap":
            spread = absorbed_variance(fit) if fit.effects else variance(fit)
            return (
                {
                    key: by_delta_method(each, fit, spread, rule.df)
                    for key, each in estimates.items()
                },
                rule,
                spread.notes,
            )
        batches = self._resample(bootstrap, measured, bootstrap.batches)
        found = {
            key: by_replicates(each, fit, draws_of(batches, key)) for key, each in estimates.items()
        }
        return found, replace(rule, failed=failures(batches)), ()

    def _resample(
        self, bootstrap: Bootstrap, measured: Mapping[str, Measured], batches: Sequence[range]
    ) -> list[Batch]:
        model, name = bootstrap.request.model, bootstrap.request.estimator.name
        measures = {key: each.measure for key, each in measured.items()}
        task = f"bootstrap {model.name} {name}"
        return bootstrap.run(
            measures, batches, lambda done: self.progress(task, done, model.se.bootstrap)
        )


def _measured(answers: Mapping[str, Answer]) -> dict[str, Measured]:
    return {key: answer for key, answer in answers.items() if isinstance(answer, Measured)}
