"""A random study from a seed: its data, its one model, and its quantities."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from differential.draw.data import DERIVED, READY_MADE, draw_data
from differential.draw.models import draw_model
from differential.draw.quantities import draw_quantities

FIRST_OF_COUNTS = 100_000  # the seeds from this on draw models of counts


@dataclass(frozen=True)
class Case:
    """`links` says how the ready-made columns were made, which regbook has to find for itself."""

    spec: dict
    data: pd.DataFrame
    links: dict[str, str]


def draw_case(seed):
    """The same seed always gives the same case."""
    random = np.random.default_rng(seed)
    model, offers = draw_model(random, of_counts=seed >= FIRST_OF_COUNTS)
    data = draw_data(random, model)
    variables = {name: {"from": expression} for name, expression in DERIVED.items()}
    variables["k"] = {"type": "categorical", "base": 1}
    variables["lone"] = {"linked": False}  # by chance, its one row may be a cell of two factors
    spec = {
        "variables": variables,
        "models": {"m": model},
        "quantities": draw_quantities(random, model, offers),
    }
    return Case(spec, data, READY_MADE)
