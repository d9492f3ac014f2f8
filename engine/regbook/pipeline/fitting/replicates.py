"""A fit's replicates in batches, which are cached, and which processes or jobs can share out."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from regbook.inference.replicates import Draws, Measures, Resampling
from regbook.inference.rules import Replication
from regbook.pipeline.cache import Cache
from regbook.pipeline.fitting.ahead import worked_ahead
from regbook.pipeline.versions import digest

BATCH = 20

Progress = Callable[[str, int, int], None]  # of a task, how much is done out of how much


Result = TypeVar("Result")


class SharedOutError(Exception):
    """This job's share of some draws is in the cache. The job that merges the shares goes on."""


@dataclass(frozen=True)
class Numbers:
    """What the cache holds of one batch of a quantity's own draws."""

    values: list[float]


@dataclass(frozen=True)
class Replicates:
    """Gives the draws of any measures of one fit."""

    resampling: Resampling
    key: str  # the fit's
    cache: Cache
    progress: Progress
    share: slice | None = None  # of the batches, in a job that does only some

    def __call__(self, rule: Replication, measures: Measures) -> Draws:
        batch = partial(self._batch, rule, measures)
        return Draws.joined(self._in_batches(rule.se.kind, rule.count, BATCH, batch), measures)

    def batches(
        self, task: str, key: str, count: int, size: int, work: Callable[[range], list[float]]
    ) -> list[list[float]]:
        """See `quantities.request.Batches`."""

        def batch(numbers: range) -> list[float]:
            own_key = digest(self.key, key, numbers)
            return self.cache.cached(own_key, Numbers, lambda: Numbers(work(numbers))).values

        return self._in_batches(task, count, size, batch)

    def _in_batches(
        self, task: str, count: int, size: int, work: Callable[[range], Result]
    ) -> list[Result]:
        starts = range(0, count, size)[self.share or slice(None)]
        batches = [range(start, min(start + size, count)) for start in starts]
        results = []
        for numbers in worked_ahead(self.cache, work, batches):
            results.append(work(numbers))
            self.progress(task, numbers.stop, count)
        if self.share:
            raise SharedOutError
        return results

    def _batch(self, rule: Replication, measures: Measures, numbers: range) -> Draws:
        key = digest(self.key, numbers)
        known = self.cache.get(key, Draws)
        values = known.values if known else {}
        lacking = {name: each for name, each in measures.items() if name not in values}
        if known and not lacking:
            return known
        draws = self.resampling.draws(rule, lacking, numbers)
        draws = replace(draws, values=values | draws.values)
        self.cache.put(key, draws)
        return draws
