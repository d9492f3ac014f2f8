"""Where logit and probit with fixed effects give intervals, and how often those cover the truth.

    python benchmarks/bias_correction.py [--replications 100] [--seed 1]
    python benchmarks/bias_correction.py --random 100 --replications 30

The index is `level + strength * (x + d)` plus the effects, in the logit's units. `x` is standard
normal within units, `d` is an indicator, and both are correlated with the units' effects. The truth
about an average is its value in the population of units. A cell gives the coverage in percent, and
in brackets the share of panels with an interval, if some had none.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr

import regbook

CHANCES = {"logit": expit, "probit": ndtr}
UNITS_OF_INDEX = {"logit": 1.0, "probit": 1 / 1.7}
POPULATION_ROWS = 1_000_000
QUANTITIES = {
    "effects": {"type": "effects"},
    "predictions": {"type": "predictions", "at": {"d": [1]}},
}
NUMBERS = {
    ("coefficients", "x"): "coefficient",
    ("effects", "x"): "slope",
    ("effects", "d"): "change",
    ("predictions", ""): "prediction",
}


@dataclass(frozen=True)
class Panel:
    """A way to draw panels."""

    units: int
    periods: int
    link: str = "logit"
    strength: float = 0.5
    level: float = 0.0  # at -3 about 8% of the rows have the event
    two_effects: bool = False
    unbalanced: bool = False  # a unit has from 2 to `periods` rows
    staggered: bool = False  # d switches on once, in half the units

    @property
    def slope(self) -> float:
        return self.strength * UNITS_OF_INDEX[self.link]

    def __str__(self) -> str:
        traits = {
            "weak": self.strength < 0.5,
            "strong": self.strength > 0.5,
            "rare": self.level < -2,
            "two effects": self.two_effects,
            "unbalanced": self.unbalanced,
            "staggered": self.staggered,
        }
        named = ", ".join(name for name, holds in traits.items() if holds)
        return f"{self.units:,} × {self.periods} | {self.link} | {named}"

    def draw(self, random: np.random.Generator) -> pd.DataFrame:
        """One panel, with each row's true `index`."""
        unit, period = np.divmod(np.arange(self.units * self.periods), self.periods)
        effect = random.normal(size=self.units)[unit]
        x = 0.4 * effect + random.normal(size=len(unit))
        d = 0.4 * effect + random.normal(size=len(unit)) > 0
        if self.staggered:
            d = period >= random.integers(1, 2 * self.periods, self.units)[unit]

        rest = self.level + effect + self.two_effects * 0.5 * np.sin(period)
        index = self.slope * (x + d) + UNITS_OF_INDEX[self.link] * rest
        y = random.random(len(unit)) < CHANCES[self.link](index)
        columns = {"unit": unit, "period": period, "x": x, "d": 1 * d, "y": 1 * y, "index": index}
        shortest = 2 if self.unbalanced else self.periods
        lengths = random.integers(shortest, self.periods + 1, self.units)
        return pd.DataFrame(columns)[period < lengths[unit]]

    def truth(self, random: np.random.Generator) -> dict[str, float]:
        """What each number estimates."""
        data = replace(self, units=POPULATION_ROWS // self.periods).draw(random)

        def mean(shift: float | pd.Series) -> float:
            return CHANCES[self.link](data["index"] + self.slope * shift).mean()

        step = 1e-4
        return {
            "coefficient": self.slope,
            "slope": (mean(step) - mean(-step)) / (2 * step),
            "change": mean(1 - data.d) - mean(-data.d),
            "prediction": mean(1 - data.d),
        }


SHAPES = [
    Panel(2000, 2),
    Panel(200, 3),
    Panel(200, 4),
    Panel(3000, 4),
    Panel(500, 4, strength=1.5),
    Panel(500, 8),
    Panel(500, 8, strength=1.5),
    Panel(500, 8, level=-3),
    Panel(500, 8, strength=1.5, level=-3, staggered=True),
    Panel(500, 10, unbalanced=True),
    Panel(200, 10, two_effects=True),
    Panel(50, 50, strength=1.5, two_effects=True),
]


def random_panel(random: np.random.Generator) -> Panel:
    """A shape that played no part in finding the rule."""
    periods = int(random.choice([3, 4, 5, 6, 8, 10, 15, 25]))
    return Panel(
        units=min(int(random.choice([50, 100, 200, 500, 1000, 3000])), 16_000 // periods),
        periods=periods,
        link=str(random.choice(list(CHANCES))),
        strength=random.choice([0.2, 0.5, 0.5, 1, 1.5]),
        level=random.choice([0, 0, -1.5, -3]),
        two_effects=random.random() < 0.4,
        unbalanced=random.random() < 0.3,
        staggered=random.random() < 0.3,
    )


def replicate(panel: Panel, truth: dict[str, float], random: np.random.Generator) -> Iterator[dict]:
    """For each number of one draw: whether its interval covers, or NaN if it has none."""
    model = {
        "outcome": "y",
        "regressors": ["x", "d"],
        "absorb": ["unit", "period"] if panel.two_effects else ["unit"],
        "estimators": [panel.link, f"{panel.link}_bc"],
    }
    spec = {"data": {"panel": "unit"}, "models": {"m": model}, "quantities": QUANTITIES}
    rows = regbook.run(spec, data=panel.draw(random), threads=1).results.estimates
    found = {(row.column.estimator, row.quantity, row.subject.term): row for row in rows}
    for fit, estimator in zip(["plain", "corrected"], model["estimators"], strict=True):
        for (quantity, term), number in NUMBERS.items():
            row = found.get((estimator, quantity, term))
            has_interval = row is not None and row.low is not None
            covers = float(row.low <= truth[number] <= row.high) if has_interval else np.nan
            yield {"number": f"{fit} {number}", "covers": covers}


def cell(covers: pd.Series) -> str:
    """The coverage among the intervals given."""
    given = covers.notna().mean()
    if given == 0:
        return "–"
    text = f"{100 * covers.mean():.0f}"
    return text if given == 1 else f"{text} ({given:.0%})"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--replications", type=int, default=100)
    parser.add_argument(
        "--random", type=int, help="draw so many shapes, in place of the fixed ones"
    )
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    random = np.random.default_rng(arguments.seed)
    panels = [replace(shape, link=link) for shape in SHAPES for link in CHANCES]
    if arguments.random:
        panels = [random_panel(random) for _ in range(arguments.random)]

    columns = [f"{fit} {number}" for fit in ("corrected", "plain") for number in NUMBERS.values()]
    print("| units × periods | link | |", " | ".join(columns), "|")
    print("|---|---|---|" + "--:|" * len(columns))
    everything = []
    for panel in panels:
        truth = panel.truth(random)
        draws = range(arguments.replications)
        found = pd.DataFrame(row for _ in draws for row in replicate(panel, truth, random))
        cells = found.groupby("number").covers.agg(cell)
        print(f"| {panel} |", " | ".join(cells[columns]), "|", flush=True)
        everything.append(found)
    cells = pd.concat(everything).groupby("number").covers.agg(cell)
    print("| all | | |", " | ".join(cells[columns]), "|")


if __name__ == "__main__":
    main()
