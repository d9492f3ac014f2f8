"""A fit's replicates in batches, which are cached, and which processes or jobs can share out."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from regbook.inference.replicates import Draws, Measures, Resampling
from regbook.inference.rules import Replication
from regbook.pipeline.cache import Cache
from regbook.pipeline.fitting.ahead import worked_ahead
from regbook.pipeline.versions import digest

BATCH = 20

Progress = Callable[[str, int, int], None]  # of a task, how much is done out of how much


@dataclass(frozen=True)
class Replicates:
    """Gives the draws of any measures of one fit."""

    resampling: Resampling
    key: str  # the fit's
    cache: Cache
    progress: Callable[[int, int], None]

    def __call__(self, rule: Replication, measures: Measures, share: slice = slice(None)) -> Draws:
        """`share` picks some of the batches."""
        starts = range(0, rule.count, BATCH)[share]
        batches = [range(start, min(start + BATCH, rule.count)) for start in starts]
        batch = partial(self._batch, rule, measures)
        parts = []
        for numbers in worked_ahead(self.cache, batch, batches):
            parts.append(batch(numbers))
            self.progress(numbers.stop, rule.count)
        return Draws.joined(parts, measures)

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
