"""The bootstrap against a plain loop that resamples the frame."""

import numpy as np
import pytest
from pytest import approx

from fitted import FOUR, fit, fit_spec, simulated
from regbook.pipeline.estimate import estimate_part
from regbook.results.store import to_json
from regbook.spec.load import load_spec

FRAME = simulated(300)
MODEL = {"outcome": "amount", "limits": {"lower": 0}, "regressors": ["x", "d"]}
QUANTITIES = {
    "effects": {"type": "effects", "by": "g"},
    "ratio": {"type": "predictions", "at": {"d": [0, 1]}, "compare": "ratio"},
}


def resampled(number, cluster):
    generator = np.random.default_rng(np.random.SeedSequence(7, spawn_key=(number,)))
    if not cluster:
        return FRAME.iloc[generator.integers(len(FRAME), size=len(FRAME))]
    firms = np.sort(FRAME.firm.unique())
    return FRAME.set_index("firm").loc[firms[generator.integers(len(firms), size=len(firms))]]


@pytest.mark.parametrize("cluster", [{}, {"cluster": "firm"}])
@pytest.mark.parametrize("weights", [{}, {"weights": {"sampling": "w"}}])
def test_errors_are_the_spread_of_refits(cluster, weights):
    found = fit(FRAME, QUANTITIES, se={"bootstrap": 12, "seed": 7, **cluster}, **MODEL, **weights)
    loop = [fit(resampled(number, cluster), QUANTITIES, **MODEL, **weights) for number in range(12)]
    plain = fit(FRAME, QUANTITIES, **MODEL, **weights)
    for estimator in FOUR:
        for quantity in "coefficients", "effects", "ratio":
            shown = (
                slice(3) if quantity == "coefficients" else slice(None)
            )  # sigma is drawn on the log scale
            draws = [each.numbers(estimator, quantity)[shown, 0] for each in loop]
            estimates, errors = found.numbers(estimator, quantity)[shown].T
            assert estimates == approx(plain.numbers(estimator, quantity)[shown, 0])
            assert errors == approx(np.std(draws, axis=0, ddof=1), rel=1e-4)


def test_frequency_weights_resample_observations():
    model = {
        "outcome": "amount",
        "regressors": ["x"],
        "estimators": ["ols"],
        "weights": {"frequency": "many"},
    }
    frame = FRAME.assign(many=25)
    assert fit(frame, se={"bootstrap": 400}, **model).numbers("ols") == approx(
        fit(frame, **model).numbers("ols"), rel=0.12
    )


@pytest.mark.parametrize("regressors", [["x", "rare"], ["x", "d", "marked", "d:marked"]])
def test_replicates_that_lose_a_term_are_counted_as_failed(regressors):
    rare = [FRAME.index[(FRAME.y == y) & (FRAME.d == 1)][0] for y in (0, 1)]
    frame = FRAME.assign(
        rare=FRAME.index.isin(rare),
        marked=FRAME.index.isin(rare) | ((FRAME.d == 0) & (FRAME.w == 1)),
    )
    found = fit(frame, outcome="y", regressors=regressors, se={"bootstrap": 40, "seed": 7})
    drawn = np.array([np.isin(rare, resampled(number, {}).index) for number in range(40)])
    assert found.column("lpm").errors.failed == (~drawn.any(axis=1)).sum() > 0
    assert found.column("logit").errors.failed == (~drawn.all(axis=1)).sum()


def test_threads_processes_and_parts_give_the_same_bytes(tmp_path):
    FRAME.to_csv(tmp_path / "data.csv", index=False)
    spec = {
        "data": str(tmp_path / "data.csv"),
        "controls": {name: [name] for name in ("z", "g", "w", "year")},
        "defaults": MODEL,
        "models": {
            "drawn": {"se": {"bootstrap": 50}},
            "grid": {"vary": {"controls": ["z", "g", "w", "year"]}},
        },
    }
    parts = [tmp_path / f"{part}.json" for part in range(3)]
    for part, file in enumerate(parts):
        file.write_bytes(estimate_part(load_spec(spec), part, 3, threads=2))
    builds = fit_spec(spec, threads=1), fit_spec(spec, threads=2), fit_spec(spec, parts=parts)
    assert len({to_json(each.results) for each in builds}) == 1


@pytest.mark.parametrize("unit", [1, 1e-9])
def test_a_number_that_only_rounding_moves_has_no_error(unit):
    frame = FRAME.assign(y=FRAME.y * (FRAME.g == "b") * unit)
    asked = {"cells": {"type": "predictions", "by": "g"}}
    found = fit(
        frame, asked, outcome="y", regressors=["g"], estimators=["ols"], se={"bootstrap": 20}
    )
    assert [row.se is None for row in found.rows("ols", "cells")] == [True, False, True]
    assert [row.p is None for row in found.rows("ols")] == [False, True, True]


@pytest.mark.parametrize("rare_is_base", [False, True])
@pytest.mark.parametrize(("events", "has_error"), [(1, False), (6, True)])
def test_no_error_for_what_is_infinite_in_many_replicates(events, has_error, rare_is_base):
    is_rare = np.arange(len(FRAME)) < 20
    y = np.where(is_rare, np.arange(len(FRAME)) < events, FRAME.y)
    frame = FRAME.assign(y=y, rare=is_rare ^ rare_is_base)
    model = {"outcome": "y", "regressors": ["x", "rare"], "estimators": ["logit", "lpm"]}
    found = fit(frame, se={"bootstrap": 40, "seed": 1}, **model)
    for quantity in ("coefficients", "effects"):
        row = found.row("logit", quantity, "rare")
        assert (row.se is not None) == has_error
        assert has_error or "over a tenth of the replicates" in row.reason
        assert found.row("logit", quantity, "x").se
        assert found.row("lpm", quantity, "rare").se


def test_replicates_that_only_lack_a_level_leave_the_other_errors():
    frame = FRAME.assign(lone=FRAME.firm == FRAME.firm[FRAME.amount > 0].mode()[0])
    model = MODEL | {"regressors": ["x", "lone"], "estimators": ["hurdle"]}
    found = fit(frame, {}, se={"bootstrap": 10, "cluster": "firm", "seed": 1}, **model)
    assert found.column("hurdle").errors.failed > 1
    assert found.row("hurdle", "coefficients", "x").se


def test_no_errors_where_many_replicates_are_separated_completely():
    frame = FRAME[:30].assign(x=np.arange(30), y=[0] * 14 + [1, 0] + [1] * 14)
    model = {"outcome": "y", "regressors": ["x"], "estimators": ["logit"]}
    found = fit(frame, se={"bootstrap": 20, "seed": 1}, **model)
    assert "over a tenth of the replicates" in found.row("logit", "coefficients", "x").reason
