"""The bootstrap, the cache and threads."""

import numpy as np
import pandas as pd
import pytest

from fitted import fit, fit_spec
from regbook.model.absorbed.short_panels import ShortPanel
from regbook.results.store import to_json
from with_effects import panel

ESTIMATORS = ["lpm", "logit", "logit_bc", "probit_bc"]
MODEL = {
    "outcome": "y",
    "regressors": ["x", "d"],
    "absorb": ["unit", "year"],
    "estimators": ESTIMATORS,
}


def drawn(frame, replicate, by_unit):
    """The sample that the seed 1 gives, written out. A unit that is drawn twice becomes two."""
    count = frame.unit.nunique() if by_unit else len(frame)
    picks = np.random.default_rng(np.random.SeedSequence(1, spawn_key=(replicate,))).integers(
        count, size=count
    )
    if by_unit:
        return pd.concat(
            [frame[frame.unit == pick].assign(unit=new) for new, pick in enumerate(picks)]
        )
    return frame.iloc[picks]


@pytest.mark.parametrize("by_unit", [True, False])
@pytest.mark.parametrize("weights", [{}, {"weights": {"sampling": "w"}}], ids=str)
def test_the_bootstrap_refits_the_samples_drawn(monkeypatch, by_unit, weights):
    # A replicate follows its sample in what is withheld, and one that is fitted by hand would not.
    monkeypatch.setattr(ShortPanel, "can_be_corrected", lambda *_, **__: True)
    monkeypatch.setattr(ShortPanel, "bias_of_average", lambda *_, **__: 0.0)
    frame, se = panel(60, 8), {"bootstrap": 6, "seed": 1} | ({"cluster": "unit"} if by_unit else {})
    found = fit(frame, **MODEL, **weights, se=se)
    by_hand = [fit(drawn(frame, replicate, by_unit), **MODEL, **weights) for replicate in range(6)]
    for estimator in ESTIMATORS:
        for quantity in "coefficients", "effects":
            draws = [each.numbers(estimator, quantity)[:, 0] for each in by_hand]
            np.testing.assert_allclose(
                found.numbers(estimator, quantity)[:, 1], np.std(draws, 0, ddof=1), rtol=1e-5
            )


def test_a_replicate_fails_if_a_regressor_varies_in_none_of_its_units():
    frame = panel().assign(
        y=lambda f: np.where(f.unit == 0, f.year % 2, f.y),
        rare=lambda f: (f.unit == 0) * (f.year // 2),
    )
    model = MODEL | {"regressors": ["x", "rare"], "estimators": ["lpm", "logit"]}
    found = fit(frame, {}, **model, se={"bootstrap": 20, "seed": 1, "cluster": "unit"})
    missed = sum(not drawn(frame, replicate, True).rare.any() for replicate in range(20))
    assert 0 < missed == found.column("lpm").errors.failed == found.column("logit").errors.failed


@pytest.mark.parametrize("se", [{"cluster": "unit"}, {"bootstrap": 5, "cluster": "unit"}], ids=str)
def test_a_quantity_added_to_cached_fits_has_the_same_bits(tmp_path, se):
    panel().to_csv(tmp_path / "panel.csv", index=False)
    spec = {"data": str(tmp_path / "panel.csv"), "models": {"m": MODEL | {"se": se}}}
    fit_spec(spec | {"quantities": {}}, cache=tmp_path / "cache")
    assert to_json(fit_spec(spec, cache=tmp_path / "cache").results) == to_json(
        fit_spec(spec).results
    )


def test_threads_change_no_bit():
    spec, frame = {"models": {"m": MODEL | {"estimators": ["lpm", "logit_bc"]}}}, panel(4_000, 20)
    assert len({to_json(fit_spec(spec, frame, threads=threads).results) for threads in (1, 3)}) == 1
