"""The time that finding linked columns takes, on long and on wide data.

Usage: python benchmarks/links.py
"""

from functools import partial

import numpy as np
import pandas as pd
from timing import HEADER, best_time, row

from regbook.data.dataset import Dataset, load_dataset
from regbook.design.sample import Sample
from regbook.design.specification import specify
from regbook.spec.load import load_spec
from regbook.spec.study import Model

SHAPES = (1_000_000, 20), (20_000, 300)


def columns_of(kind: str, rows: int, count: int) -> dict[str, np.ndarray]:
    """Regressors of one kind, none of which is made from another."""
    random = np.random.default_rng(0)
    common, level = random.normal(size=rows), random.integers(count + 1, size=rows)
    draws = {
        "independent": lambda _: random.normal(size=rows).round(2),
        "correlated": lambda _: (common + 0.2 * random.normal(size=rows)).round(2),
        "counts": lambda _: random.poisson(5, rows),
        "sparse": lambda _: (random.random(rows) < 0.02) * random.lognormal(size=rows),
        "dummies": lambda place: (level == place).astype(float),
    }
    return {f"x{place}": draws[kind](place) for place in range(count)}


def search(model: Model, dataset: Dataset) -> None:
    """Code the model's terms on a new sample, which remembers no links."""
    specify(model.terms, Sample(dataset, slice(None), dataset.rows))


def main() -> None:
    """Print a row for each shape and kind."""
    print(HEADER)
    for rows, count in SHAPES:
        for kind in "independent", "correlated", "counts", "sparse", "dummies":
            columns = columns_of(kind, rows, count)
            entry = {"outcome": "y", "regressors": list(columns), "estimators": ["ols"]}
            spec = load_spec({"models": {"m": entry}})
            dataset = load_dataset(spec, pd.DataFrame({**columns, "y": np.arange(rows)}))
            seconds = best_time(partial(search, spec.models[0], dataset))
            row(f"links: {rows:,} rows, {count} regressors, {kind}", seconds)


if __name__ == "__main__":
    main()
