"""Drawing bootstrap samples."""

import numpy as np

from regbook.arrays import Ints
from regbook.design.design import Design


def draw_counts(design: Design, replicate: int) -> Ints:
    """How often each row is drawn. Seeded by the replicate's number, so that columns share draws and any job can
    make any replicate. A cluster drawn twice has twice the weight, which is the same as two clusters."""
    se = design.model.se
    generator = np.random.default_rng(np.random.SeedSequence(se.seed, spawn_key=(replicate,)))
    frequencies = (
        design.weights.astype(np.int64)
        if design.frequency_weighted and design.weights is not None
        else None
    )
    if se.cluster:
        groups, count = design.sample.groups(*se.cluster)
        if (units := design.group_frequencies(*se.cluster)) is not None:
            return generator.multinomial(units.sum(), units / units.sum())[groups]
        counts = np.bincount(generator.integers(count, size=count), minlength=count)[groups]
        return counts if frequencies is None else counts * frequencies
    if frequencies is not None:
        return generator.multinomial(frequencies.sum(), frequencies / frequencies.sum())
    return np.bincount(generator.integers(design.rows, size=design.rows), minlength=design.rows)
