"""Randomization inference, against refits under every assignment."""

from itertools import combinations, product

import numpy as np
import pytest

from fitted import fit, fit_spec, simulated
from regbook.errors import RegbookError
from regbook.inference.assignments import Assignments
from regbook.pipeline.estimate import estimate_part
from regbook.results.store import to_json
from regbook.spec.load import load_spec

FRAME = simulated(240).assign(village=lambda f: f.firm % 7)
FRAME = FRAME.assign(block=(FRAME.village > 3) * 1, treat=FRAME.village.isin([0, 2, 5]) * 1)
TEST = {"type": "permutation", "of": "treat", "within": "block", "cluster": "village"}


@pytest.mark.parametrize(
    ("estimator", "quantity", "keys"),
    [
        ("lpm", "coefficients", {}),
        ("lpm", "coefficients", {"absorb": ["year", "g"], "weights": {"sampling": "w"}}),
        ("lpm", "coefficients", {"regressors": ["treat*x"], "absorb": ["year"]}),
        ("logit", "ame", {"regressors": ["factor(treat)", "x"]}),
    ],
)
def test_few_assignments_are_all_taken(estimator, quantity, keys):
    model = {"outcome": "y", "regressors": ["treat", "x"], "estimators": [estimator], **keys}
    asked = {"ame": {"type": "effects"}}
    found = fit(FRAME, asked | {"ri": {**TEST, "quantity": quantity}}, **model)
    refits = []
    for first, second in product(combinations(range(4), 2), (4, 5, 6)):
        drawn = FRAME.assign(treat=FRAME.village.isin([*first, second]) * 1)
        refits.append(fit(drawn, asked, **model))
    assert len(found.rows(estimator, "ri")) == 1 + ("treat*x" in model["regressors"])
    for row in found.rows(estimator, "ri"):
        drawn = [each.row(estimator, quantity, row.subject.term).estimate for each in refits]
        assert row.p == np.mean(np.abs(drawn) >= abs(row.estimate) - 1e-12)
    assert found.column(estimator).quantity_errors["ri"].replicates == 18


def test_draws_keep_each_blocks_arms_and_are_even():
    random = np.random.default_rng(0)
    blocks, arms = random.integers(9, size=60), random.integers(3, size=60).astype(float)
    drawn = np.vstack(list(Assignments(arms, blocks, 2000, 1).among(range(2000))))
    for block in range(9):
        own = drawn[:, blocks == block]
        assert (np.sort(own) == np.sort(arms[blocks == block])).all()
        np.testing.assert_allclose(own.mean(axis=0), own.mean(), atol=0.08)


def test_every_arrangement_of_three_arms_comes_once():
    assignments = Assignments(np.array([0.0, 1, 2, 2, 0, 1]), np.array([0, 0, 0, 0, 1, 1]), 99, 0)
    listed = np.vstack(list(assignments.among(range(assignments.count))))
    assert len(np.unique(listed, axis=0)) == len(listed) == 24


def test_the_units_of_another_arm_keep_it():
    frame = FRAME.assign(treat=(FRAME.g == "a") * 1, other=(FRAME.g == "b") * 1)
    model = {"outcome": "amount", "regressors": ["treat", "other"], "estimators": ["ols"]}
    asked = {"a": {"type": "permutation", "of": "treat"}}
    found = fit(frame, asked | {"b": {**asked["a"], "within": "other"}}, **model)
    assert found.row("ols", "a", "treat").p == found.row("ols", "b", "treat").p


def test_what_cannot_be_assigned_anew_gives_no_p():
    model = {"outcome": "y", "estimators": ["lpm"]}
    found = fit(FRAME, {"ri": {**TEST, "of": "d"}}, **model, regressors=["d"])
    assert "d varies within village" in found.row("lpm", "ri").reason
    by_row = {"ri": {"type": "permutation", "of": "treat"}}
    found = fit(FRAME, by_row, **model, regressors=["treat"], se={"cluster": "village"})
    assert "never varies within village" in found.row("lpm", "ri").reason
    frame = FRAME.assign(both=FRAME.treat * FRAME.d)
    found = fit(frame, {"ri": TEST}, **model, regressors=["treat", "d", "both"])
    assert "both is made from treat" in found.row("lpm", "ri").reason
    with pytest.raises(RegbookError, match="'both' is made from 'treat'"):
        made = {"both": {"from": "treat * x"}}
        fit(FRAME, {"ri": TEST}, made, **model, regressors=["treat", "both"])


def test_threads_and_jobs_give_the_same_bytes(tmp_path, monkeypatch):
    FRAME.to_csv(tmp_path / "data.csv", index=False)
    spec = {
        "data": str(tmp_path / "data.csv"),
        "defaults": {"outcome": "y", "regressors": ["d", "x"], "estimators": ["lpm", "logit"]},
        "models": {"m": {"se": {"jackknife": "firm"}}},
        "quantities": {
            "ri": {"type": "permutation", "of": "d", "draws": 59},
            "drawn": {"type": "errors", "se": {"bootstrap": 30}},
            "wild": {"type": "errors", "se": {"wild": 999, "cluster": "firm"}},
            "holm": {"type": "adjusted_p", "terms": ["d"], "quantity": "ri"},
        },
    }
    parts = [tmp_path / f"{part}.json" for part in range(2)]
    for part, file in enumerate(parts):
        file.write_bytes(estimate_part(load_spec(spec), part, 2, threads=1))
    builds = [fit_spec(spec, threads=1), fit_spec(spec, threads=2)]
    monkeypatch.delattr("regbook.inference.replicates.Resampling.draws")  # the jobs drew them all
    monkeypatch.delattr(Assignments, "among")
    builds.append(fit_spec(spec, parts=parts))
    assert len({to_json(each.results) for each in builds}) == 1
