"""How often 95% intervals cover the truth, for every estimator, kind of error and kind of average.

    python benchmarks/interval_coverage.py [--datasets 150] [--only logit] [--detail]

An average with `population` errors is set against its value in the population, and any other
against its value in the rows drawn. A cell of the table is the least coverage among the numbers of
its kind, in the data sets that gave them an interval. The exit status is 1 if a cell is
significantly below 90%.
"""

import argparse
import sys
import zlib
from collections import defaultdict

import numpy as np
import pandas as pd
from coverage_causal import causal_studies
from coverage_designs import COEFFICIENTS, Study, studies
from scipy.stats import binom

import regbook

TARGET = 0.90
SIGNIFICANCE = 0.01
DOUBTFUL = 0.90  # a study with a cell below this gets more data sets
MORE = 3  # times as many, in all
POPULATION_ROWS = 400_000

QUANTITIES = {
    "effects": {"type": "effects", "of": ["x", "d"]},
    "predictions": {"type": "predictions", "at": {"d": [0, 1]}},
    "groups": {"type": "predictions", "by": ["female"]},
    "gap": {"type": "predictions", "by": ["female"], "compare": "difference"},
    "ratio": {"type": "predictions", "at": {"d": [0, 1]}, "compare": "ratio"},
    "population": {"type": "predictions", "at": {"d": [1]}, "population": True},
}
KINDS = ["coefficients", *QUANTITIES]

Truth = dict[str, list[float]]  # by kind, in the order of the results' rows


def true_values(study: Study, data: pd.DataFrame) -> Truth:
    """What each number estimates, if these rows are all there are."""
    if study.has_fixed_effects:
        data = data[data.groupby("unit").unit.transform("size") > 1]
    weights = data.weight.to_numpy() if "weights" in study.keys else np.ones(len(data))
    columns = {name: data[name].to_numpy() for name in [*COEFFICIENTS, "effect"]}

    def mean(among: np.ndarray | bool = True, **values: np.ndarray | float) -> float:
        by_row = study.family.mean(study.index(columns | values))
        return np.average(by_row, weights=weights * among)

    step = 1e-5
    slope = (mean(x=columns["x"] + step) - mean(x=columns["x"] - step)) / (2 * step)
    untreated, treated = mean(d=0), mean(d=1)
    men, women = mean(columns["female"] == 0), mean(columns["female"] == 1)
    return {
        "coefficients": [study.family.slope * COEFFICIENTS[name] for name in study.regressors],
        "effects": [slope, treated - untreated],
        "predictions": [untreated, treated],
        "groups": [men, women],
        "gap": [women - men],
        "ratio": [treated / untreated],
        "population": [treated],
    }


def spec_of(study: Study, seed: int) -> dict:
    model = {"outcome": "y", "regressors": study.regressors, "estimators": [study.estimator]}
    model |= study.family.keys | study.keys
    errors = model.get("se")
    if isinstance(errors, dict) and "bootstrap" in errors:
        model["se"] = errors | {"seed": seed}

    quantities = {name: keys | {"scale": study.family.scale} for name, keys in QUANTITIES.items()}
    if errors == "classical":
        del quantities["population"]
    if study.estimator in ("ols", "interval", "heckman", "heckman_twostep"):
        del quantities["ratio"]  # the mean is near zero
    spec = {"models": {"m": model}, "quantities": quantities if study.family.scale else {}}
    needs_panel = study.unit_effects and not study.keys
    return spec | {"data": {"panel": "unit"}} if needs_panel else spec


class Tally:
    """For each number of a study, whether each interval that was given held the truth."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self.random = np.random.default_rng(zlib.crc32(f"{study.estimator} {study.label}".encode()))
        times = POPULATION_ROWS // (study.units * study.periods)
        self.population = true_values(study, study.draw(self.random, times))
        self.hits: dict[tuple[str, int], list[bool]] = defaultdict(list)
        self.datasets = 0

    def add(self, datasets: int) -> None:
        for _ in range(datasets):
            self.datasets += 1
            data = self.study.draw(self.random)
            found = regbook.run(spec_of(self.study, self.datasets), data=data, threads=1)
            for kind, values in self._truth(data).items():
                rows = self._rows(found.results.estimates, kind)
                for place, (row, true) in enumerate(zip(rows, values, strict=False)):
                    hits = self.hits[kind, place]
                    if row.low is not None:
                        hits.append(row.low <= true <= row.high)

    def judged(self) -> list[list[bool]]:
        """The plain fixed-effects logit's and probit's coefficients are known to be biased."""
        is_biased = self.study.has_fixed_effects and self.study.estimator in ("logit", "probit")
        return [
            hits
            for (kind, _), hits in self.hits.items()
            if hits and not (is_biased and kind == "coefficients")
        ]

    def cell(self, kind: str, in_detail: bool) -> str:
        numbers = [hits for (name, _), hits in self.hits.items() if name == kind]
        given = [hits for hits in numbers if hits]
        if not given:
            return "withheld" if numbers else ""
        shown = given if in_detail else [min(given, key=np.mean)]
        text = " ".join(f"{100 * np.mean(hits):.0f}" for hits in shown)
        share = min(map(len, numbers)) / self.datasets
        return text if share > 0.95 else f"{text} ({share:.0%} given)"

    def _truth(self, data: pd.DataFrame) -> Truth:
        """Averages over fixed effects, and a cluster bootstrap's, count the sampling of units."""
        if self.study.has_fixed_effects or "bootstrap" in self.study.label:
            return self.population
        return true_values(self.study, data) | {"population": self.population["population"]}

    def _rows(self, estimates: tuple, kind: str) -> list:
        categories = ("", self.study.family.category)
        rows = [row for row in estimates if row.quantity == kind]
        rows = [row for row in rows if row.subject.category in categories]
        if kind == "coefficients":
            return [row for row in rows if row.subject.term in self.study.regressors]
        return rows


def causal_table(datasets: int, only: str) -> list[str]:
    """Prints the studies with instruments or a treatment, and names those that fail."""
    print("\n| estimator | study | data sets | coverage |\n|---|---|--:|---|")
    failed = []
    for study in causal_studies():
        name = f"`{study.estimator}` | {study.label}"
        if only not in name:
            continue
        hits = study.hits(np.random.default_rng(zlib.crc32(name.encode())), datasets)
        cells = [f"{kind} {100 * np.mean(each):.0f}" for kind, each in hits.items()]
        print(f"| {name} | {datasets} | {', '.join(cells)} |", flush=True)
        if any(binom.cdf(sum(each), len(each), TARGET) < SIGNIFICANCE for each in hits.values()):
            failed.append(name)
    return failed


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--datasets", type=int, default=150)
    parser.add_argument("--only", default="", help="the studies whose row holds this text")
    parser.add_argument("--detail", action="store_true", help="every number, not the least")
    arguments = parser.parse_args()

    print("| estimator | study | data sets |", " | ".join(KINDS), "|")
    print("|---|---|--:|" + "--:|" * len(KINDS))
    failed = []
    for study in studies():
        name = f"`{study.estimator}` | {study.label}"
        if arguments.only not in name:
            continue
        tally = Tally(study)
        tally.add(arguments.datasets)
        if any(np.mean(hits) < DOUBTFUL for hits in tally.judged()):
            tally.add((MORE - 1) * arguments.datasets)
        cells = [tally.cell(kind, arguments.detail) for kind in KINDS]
        print(f"| {name} | {tally.datasets} |", " | ".join(cells), "|", flush=True)
        if any(binom.cdf(sum(hits), len(hits), TARGET) < SIGNIFICANCE for hits in tally.judged()):
            failed.append(name)

    failed += causal_table(arguments.datasets, arguments.only)
    for name in failed:
        print(f"Below {TARGET:.0%}: {name}")
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
