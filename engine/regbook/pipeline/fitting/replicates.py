"""The bootstrap: refitting on resampled rows, and measuring every quantity again."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from regbook.arrays import Floats
from regbook.errors import NoEstimateError
from regbook.inference.bootstrap import draw_counts
from regbook.inference.estimates import Estimates
from regbook.model.fit import Fit
from regbook.pipeline.cache import Cache
from regbook.pipeline.fitting.ahead import worked_ahead
from regbook.pipeline.fitting.solvers import Remembering, Solved
from regbook.pipeline.versions import digest
from regbook.quantities.request import Request

BATCH = 20
MOST_REMEMBERED = (
    3_000  # parameters; with more fixed effects, keeping every solution would fill the memory
)

Measures = Mapping[str, Callable[[Fit], Estimates]]  # by their keys


@dataclass(frozen=True)
class Batch:
    solved: tuple[tuple[Solved, ...] | None, ...]  # by replicate; None if it failed
    draws: dict[str, list[list[float]]] = field(
        default_factory=dict
    )  # by measure, a row for each that did not


@dataclass(frozen=True)
class Bootstrap:
    request: Request
    key: str
    hints: Sequence[Solved]
    cache: Cache

    @property
    def batches(self) -> list[range]:
        count = self.request.model.se.bootstrap
        return [range(start, min(start + BATCH, count)) for start in range(0, count, BATCH)]

    def run(
        self, measures: Measures, batches: Sequence[range], progress: Callable[[int], None]
    ) -> list[Batch]:
        done = []
        for numbers in worked_ahead(self.cache, lambda each: self._batch(each, measures), batches):
            done.append(self._batch(numbers, measures))
            progress(numbers.stop)
        return done

    def _batch(self, numbers: range, measures: Measures) -> Batch:
        key = digest(self.key, numbers)
        earlier = self.cache.get(key, Batch)
        missing = [name for name in measures if earlier is None or name not in earlier.draws]
        if earlier and not missing:
            return earlier
        draws: dict[str, list[list[float]]] = {name: [] for name in missing}
        solved = []
        for number, known in zip(
            numbers, earlier.solved if earlier else [()] * len(numbers), strict=True
        ):
            solver = Remembering(known or (), self.hints)
            replicate = None if known is None else self._replicate(number, solver)
            solved.append(_remembered(solver.solved) if replicate else None)
            if replicate:
                for name in missing:
                    draws[name].append(measures[name](replicate).values.tolist())
        kept = {name: earlier.draws[name] for name in measures if earlier and name in earlier.draws}
        batch = Batch(tuple(solved), kept | draws)
        self.cache.put(key, batch)
        return batch

    def _replicate(self, number: int, solver: Remembering) -> Fit | None:
        """It fails unless it estimates the same terms as the whole sample."""
        design = self.request.design
        try:
            fit = self.request.estimator.fit(design.resampled(draw_counts(design, number)), solver)
        except NoEstimateError:
            return None
        pairs = zip(fit.indices, self.request.fit.indices, strict=True)
        same = all(new.regressors.estimates_same(old.regressors) for new, old in pairs)
        return replace(fit, values_only=True) if same else None


def _remembered(solved: Sequence[Solved]) -> tuple[Solved, ...]:
    return (
        tuple(solved) if all(len(each.evaluated_at) <= MOST_REMEMBERED for each in solved) else ()
    )


def failures(batches: Sequence[Batch]) -> int:
    return sum(solved is None for batch in batches for solved in batch.solved)


def draws_of(batches: Sequence[Batch], key: str) -> Floats:
    rows = [row for batch in batches for row in batch.draws[key]]
    if len(rows) < 2:
        raise NoEstimateError(
            "Too few bootstrap replicates could be fitted to give standard errors."
        )
    return np.array(rows, float).reshape(len(rows), -1)
