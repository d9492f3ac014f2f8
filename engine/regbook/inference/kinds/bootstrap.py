"""The bootstrap of rows, or of whole clusters."""

import numpy as np

from regbook.arrays import Floats, Ints
from regbook.design.design import Design
from regbook.inference.rules import Replication
from regbook.results.records import ErrorRule


class Bootstrap(Replication):
    """The replicates' covariance, with normal tests."""

    kinds = ("bootstrap",)

    @property
    def count(self) -> int:
        return self.se.bootstrap

    @property
    def df(self) -> None:
        return None

    def record(self) -> ErrorRule:
        return ErrorRule("bootstrap", self.clusters, replicates=self.count, seed=self.se.seed)

    def replicate(self, design: Design, number: int) -> Design:
        # Seeded by the replicate's number, so that a model's columns share their draws.
        seed = np.random.SeedSequence(self.se.seed, spawn_key=(number,))
        draw = _draw_clusters if self.se.cluster else _draw_rows
        return design.resampled(draw(design, np.random.default_rng(seed)))

    def of(self, draws: Floats, estimates: Floats) -> Floats:
        centred = draws - draws.mean(axis=0)
        return centred.T @ centred / (len(draws) - 1)


def _draw_rows(design: Design, generator: np.random.Generator) -> Ints:
    """How often each row is drawn."""
    if design.frequencies is not None:
        return _draw_by_frequency(design.frequencies.astype(np.int64), generator)
    return _draw_evenly(design.rows, generator)


def _draw_clusters(design: Design, generator: np.random.Generator) -> Ints:
    """A cluster that is drawn twice has twice the weight, which is the same as two clusters."""
    variables = design.model.se.variables
    groups, count = design.sample.groups(*variables)
    units = design.group_frequencies(*variables)
    if units is not None:
        return _draw_by_frequency(units, generator)[groups]
    counts = _draw_evenly(count, generator)[groups]
    return counts if design.frequencies is None else counts * design.frequencies.astype(np.int64)


def _draw_evenly(count: int, generator: np.random.Generator) -> Ints:
    return np.bincount(generator.integers(count, size=count), minlength=count)


def _draw_by_frequency(frequencies: Ints, generator: np.random.Generator) -> Ints:
    return generator.multinomial(frequencies.sum(), frequencies / frequencies.sum())
