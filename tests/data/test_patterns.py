"""Patterns in lists of terms give what the written-out lists give."""

import numpy as np
import pandas as pd
import pytest

import regbook
from regbook.errors import RegbookError
from regbook.spec.patterns import matching


@pytest.fixture(scope="module")
def events():
    random = np.random.default_rng(2)
    names = ["lead2", "lead1", "lead_y", "age_2019", "pay_2019", "z", "a*"]
    frame = pd.DataFrame(random.normal(size=(80, 7)), columns=names)
    return frame.assign(q1=random.integers(1, 4, 80), q2=random.integers(1, 4, 80))


def run(frame, regressors, quantities=None, model=None, **spec):
    model = {"outcome": "lead_y", "regressors": regressors, "estimators": ["ols"], **(model or {})}
    return regbook.run({"models": {"m": model}, "quantities": quantities, **spec}, data=frame)


@pytest.mark.parametrize(
    ("pattern", "terms"),
    [
        ("lead*", ["lead2", "lead1"]),
        ("LEAD*", ["lead2", "lead1"]),
        ("*_2019", ["age_2019", "pay_2019"]),
        ("`p*19`", ["pay_2019"]),
        ("lead*:z", ["lead2:z", "lead1:z"]),
        ("z * lead*", ["z", "lead2", "lead1", "z:lead2", "z:lead1"]),
        ("lead*^2", ["lead2^2", "lead1^2"]),
        ("factor(q*)", ["factor(q1)", "factor(q2)"]),
        ("z*lead1", ["z", "lead1", "z:lead1"]),
    ],
)
def test_regressors(events, pattern, terms):
    pd.testing.assert_frame_equal(run(events, [pattern]).estimates, run(events, terms).estimates)


def test_derived_variables_match_and_a_real_name_is_itself(events):
    study = run(events, ["lead*", "`a*`"], variables={"lead0": {"from": "z > 0"}})
    assert set(study.coefficients["term"]) == {"lead2", "lead1", "lead0", "a*", "(intercept)"}


def test_quantities_and_controls(events):
    def estimates(leads, earlier):
        quantities = {
            "pre": {"type": "test", "terms": leads},
            "set": {"type": "test", "terms": ["earlier"]},
            "ame": {"type": "effects", "of": leads},
            "table": {"type": "summary", "of": earlier},
        }
        model = {"controls": ["earlier"]}
        study = run(events, ["lead1", "z"], quantities, model, controls={"earlier": earlier})
        return study.estimates

    # The model lacks lead2, so its tests and effects do too.
    expected = estimates(["lead1"], ["age_2019", "pay_2019"])
    pd.testing.assert_frame_equal(estimates(["lead*"], ["*_2019"]), expected)


def test_a_pattern_must_match(events):
    with pytest.raises(RegbookError, match=r"'lag\*' matches no column"):
        run(events, ["lag*"])
    with pytest.raises(RegbookError, match="no variable of the models"):
        run(events, ["z"], {"pre": {"type": "test", "terms": ["lead*"]}})


def test_the_header_is_found_by_a_pattern(study):
    study.write("Survey,of,firms\nq1,q2,other\n1,2,x\n3,4,y\n")
    assert list(study.load(["q*"]).variables) == ["q1", "q2"]


def test_many_stars_do_not_backtrack():
    assert matching("a*" * 40 + "b", ["a" * 200]) == []
