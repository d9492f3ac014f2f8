"""Fit a spec given as a dict, and look its numbers up."""

from pathlib import Path

import numpy as np
import pandas as pd

from regbook.pipeline.estimate import estimate
from regbook.spec.load import load_spec

DATA = Path(__file__).parents[1] / "specs" / "data"
FOUR = ["lpm", "logit", "probit", "tobit"]


class Found:
    def __init__(self, results):
        self.results = results

    def rows(self, estimator, quantity="coefficients", model="m"):
        wanted = model, estimator, quantity
        return [
            e
            for e in self.results.estimates
            if (e.column.model, e.column.estimator, e.quantity) == wanted
        ]

    def row(self, estimator, quantity, term="", model="m", **subject):
        (row,) = (
            row
            for row in self.rows(estimator, quantity, model)
            if row.subject.term == term
            and all(spelled(row.subject, key) == value for key, value in subject.items())
        )
        return row

    def pair(self, *where, **subject):
        row = self.row(*where, **subject)
        return row.estimate, row.se

    def statistic(self, estimator, term, model="m"):
        return self.row(estimator, "fit", term, model).estimate

    def numbers(self, estimator, quantity="coefficients", model="m", fields=("estimate", "se")):
        rows = self.rows(estimator, quantity, model)
        assert rows
        return np.array([[getattr(row, field) for field in fields] for row in rows], float)

    def column(self, estimator, model="m"):
        (column,) = (
            c for c in self.results.columns if (c.key.model, c.key.estimator) == (model, estimator)
        )
        return column

    def notes(self, estimator, model="m"):
        return " ".join(
            note.text.format(*note.terms) for note in self.column(estimator, model).notes
        )


def fit_spec(spec, frame=None, **options):
    return Found(estimate(load_spec(spec), frame, **options).results)


def fit(frame, quantities=None, variables=None, **model):
    """One model, named `m`."""
    optional = {"quantities": quantities, "variables": variables}
    return fit_spec(
        {
            "models": {"m": model},
            **{key: each for key, each in optional.items() if each is not None},
        },
        frame,
    )


def example(name):
    return pd.read_csv(DATA / f"{name}.csv")


def simulated(rows=600, seed=1):
    """`y` is 0/1, and `amount` is censored at 0 and 3."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "x": random.normal(size=rows),
            "z": random.uniform(1, 4, rows),
            "d": random.integers(2, size=rows),
            "g": random.choice(["a", "b", "c"], rows),
            "firm": random.integers(30, size=rows),
            "year": random.integers(2000, 2012, size=rows),
            "w": random.integers(1, 4, rows),
        }
    )
    latent = (
        0.6 * frame.x
        - 0.2 * frame.z
        + 0.5 * frame.d
        + 0.4 * (frame.g == "b")
        + 0.5
        + random.normal(size=rows)
    )
    return frame.assign(y=(latent > 0).astype(int), amount=latent.clip(0, 3))


def spelled(subject, field):
    """A field of a subject, with its contrast as estimates.csv spells it."""
    return str(subject.contrast) if field == "contrast" else getattr(subject, field)
