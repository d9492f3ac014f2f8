"""Building the designs of a spec's models, sharing the work that they have in common."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from regbook.data.dataset import Dataset
from regbook.design.design import Design
from regbook.design.eligibility import select_sample, with_made_variables
from regbook.design.response import read_response, read_weights
from regbook.design.sample import Sample
from regbook.design.selection import complete_rows, outcome_regressors
from regbook.errors import located, refusal
from regbook.spec.study import Model

Value = TypeVar("Value")


class Designer:
    """Keeps only the latest sample and matrix, so memory does not grow with the number of models."""

    def __init__(self, dataset: Dataset, panel: str | None) -> None:
        self.dataset = dataset
        self.panel = panel
        self._latest: dict[str, tuple[object, Any]] = {}

    def sample(self, model: Model) -> Sample:
        with located(model.place()):
            sample = select_sample(model, self.dataset, self.panel)
            rows = None if isinstance(sample.rows, slice) else sample.rows.tobytes()
            return with_made_variables(
                self._reuse("sample", (rows, sample.losses, sample.dataset), lambda: sample), model
            )

    def design(self, model: Model) -> Design:
        return self._reuse(
            "design", id(model), lambda: self._design(model)
        )  # the design keeps the model alive

    def _design(self, model: Model) -> Design:
        sample = self.sample(model)
        with located(model.place()):
            response, notes = read_response(model, sample)
            weights = read_weights(model, sample)
            complete = complete_rows(model, sample, response)
            plain = (
                replace(model, terms=()) if model.absorb else model
            )  # `with_effects` builds those columns
            # Terms in another order are equal, but named otherwise.
            key = (
                sample,
                repr((plain.terms, model.selection)),
                None if complete is None else complete.tobytes(),
            )
            regressors = self._reuse(
                "regressors", key, lambda: outcome_regressors(plain, sample, complete)
            )
            design = Design(
                model, sample, response, regressors, weights, self.panel, notes, complete=complete
            )
            _require_enough_rows(design)
            _require_clusters(model, sample)
        return design

    def _reuse(self, slot: str, key: object, build: Callable[[], Value]) -> Value:
        latest = self._latest.pop(slot, None)
        if latest is None or latest[0] != key:
            del latest  # free the old matrix before the new one is made
            latest = key, build()
        self._latest[slot] = latest
        return latest[1]


def _require_enough_rows(design: Design) -> None:
    columns = design.regressors.specification.width
    if design.n <= np.count_nonzero(design.regressors.kept):
        raise refusal(
            f"Model '{design.model.entry}' has {columns:,} coefficients but only {design.n:,.0f} rows.",
            "Use fewer terms or a wider sample; `regbook check` shows where rows are lost.",
        )


def _require_clusters(model: Model, sample: Sample) -> None:
    for name in model.se.cluster:
        if sample.groups(name)[1] < 2:
            raise refusal(
                f"The sample of model '{model.entry}' has only one cluster of '{name}'.",
                "Cluster on a variable that varies in this sample, or use `se: robust` without `data.panel`.",
                model.place("se"),
            )
