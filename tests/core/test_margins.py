"""Effects and predictions by their definition: rebuild X, and differentiate numerically."""

import numpy as np
import pytest
from pytest import approx
from scipy.stats import norm

from fitted import fit, simulated
from regbook.errors import RegbookError

FRAME = simulated(400)
MODEL = {
    "outcome": "amount",
    "limits": {"lower": 0, "upper": 3},
    "regressors": ["x", "x^2", "log(z)", "d*x", "g", "g:z"],
    "weights": {"sampling": "w"},
}


def columns(v):
    b, c = v["g=b"], v["g=c"]
    x, z, d = v["x"], v["z"], v["d"]
    parts = x, x**2, np.log(z), d, d * x, b, c, (1 - b - c) * z, b * z, c * z, 1
    return np.column_stack(np.broadcast_arrays(*map(np.atleast_1d, parts)))


def tobit_scales(mu, sigma):
    a, b = (0 - mu) / sigma, (3 - mu) / sigma
    p = norm.cdf(b) - norm.cdf(a)
    inside = mu + sigma * (norm.pdf(a) - norm.pdf(b)) / p
    return {
        "probability": p,
        "conditional_mean": inside,
        "mean": p * inside + 3 * norm.sf(b),
        "index": mu,
    }


def predict(estimator, scale, theta, values):
    if estimator == "tobit":
        scales = tobit_scales(columns(values) @ theta[:-1], theta[-1])
    else:
        xb = columns(values) @ theta
        scales = {
            "index": xb,
            "probability": {"lpm": xb, "logit": 1 / (1 + np.exp(-xb)), "probit": norm.cdf(xb)}[
                estimator
            ],
        }
    p = scales["probability"]
    return (scales | {"odds": p / (1 - p), "xb * p^2": scales["index"] * p**2})[scale]


def by_definition(estimator, quantity, subject, theta):
    frame = FRAME[FRAME.d == int(subject.by[0][1])] if subject.by else FRAME
    weights = frame.w.to_numpy()
    values = {name: frame[name].to_numpy(float) for name in "xzd"} | {
        f"g={g}": 1.0 * (frame.g == g).to_numpy() for g in "bc"
    }
    if subject.at_means:
        values, weights = (
            {name: np.average(each, weights=weights) for name, each in values.items()},
            None,
        )
    values |= {name: float(value) for name, value in subject.at}
    form, name = quantity.get("form", "change"), subject.term

    def f(changes):
        level = predict(estimator, quantity["scale"], theta, values | changes)
        return level if form == "change" else np.log(level)

    if not name:
        rows = f({})
    elif name.startswith("g="):
        rows = f({"g=b": 0, "g=c": 0, name: 1}) - f({"g=b": 0, "g=c": 0})
    elif name == "d":
        rows = f({"d": 1}) - f({"d": 0})
    else:
        rows = (f({name: values[name] + 1e-4}) - f({name: values[name] - 1e-4})) / 2e-4
        rows = rows * values[name] if form == "elasticity" else rows
    return np.average(rows, weights=weights)


SHAPES = [
    {"type": "effects"},
    {"type": "effects", "at": "means", "by": "d"},
    {"type": "effects", "at": {"x": [-1, 1], "others": "means"}},
    {"type": "effects", "at": {"z": 2, "d": 1}},
    {"type": "predictions", "at": {"x": [0, 1]}, "by": "d"},
]
CASES = [
    *(
        ("tobit", {**shape, "scale": scale})
        for shape in SHAPES
        for scale in ("mean", "conditional_mean")
    ),
    *(("probit", {**shape, "scale": "probability"}) for shape in SHAPES),
    *(
        (name, {"type": "effects", "scale": s})
        for name in ("logit", "tobit")
        for s in ("probability", "odds", "index", "xb * p^2")
    ),
    *(
        ("logit", {"type": "effects", "scale": "probability", "form": form})
        for form in ("elasticity", "semi_elasticity")
    ),
    ("tobit", {"type": "effects", "scale": "mean", "form": "elasticity"}),
    ("lpm", {"type": "effects", "scale": "probability", "by": "d"}),
]


@pytest.mark.parametrize(("estimator", "quantity"), CASES, ids=str)
def test_values_and_delta_method_errors(estimator, quantity):
    found = fit(FRAME, {"q": quantity}, estimators=[estimator], **MODEL)
    theta, covariance = found.numbers(estimator)[:, 0], np.array(found.column(estimator).covariance)
    assert found.rows(estimator, "q")
    for row in found.rows(estimator, "q"):
        steps = 1e-4 * np.eye(len(theta))
        ends = [
            [by_definition(estimator, quantity, row.subject, theta + s * step) for step in steps]
            for s in (1, -1)
        ]
        gradient = np.subtract(*ends) / 2e-4
        assert row.estimate == approx(
            by_definition(estimator, quantity, row.subject, theta), rel=1e-6
        )
        assert row.se == approx(np.sqrt(gradient @ covariance @ gradient), rel=1e-5)


def test_comparisons_of_predictions():
    at = {"type": "predictions", "at": {"d": [0, 1]}}
    quantities = {
        "levels": at,
        "gap": {**at, "compare": "difference"},
        "ratio": {**at, "compare": "ratio"},
        "effect": {"type": "effects", "of": ["d"]},
    }
    found = fit(
        FRAME, quantities, outcome="y", regressors=["d"], estimators=["logit"], se="classical"
    )
    assert found.pair("logit", "gap") == approx(found.pair("logit", "effect", "d"))
    (p0, se0), (p1, se1) = found.numbers("logit", "levels")
    ratio = found.row("logit", "ratio")
    assert (ratio.estimate, ratio.se) == approx((p1 / p0, p1 / p0 * np.hypot(se0 / p0, se1 / p1)))
    assert ratio.statistic == approx(np.log(ratio.estimate) * ratio.estimate / ratio.se)
    assert (ratio.subject.at, ratio.subject.versus) == ((("d", "1"),), (("d", "0"),))


def test_a_difference_of_effects_between_groups_is_the_lpm_interaction():
    quantity = {"type": "effects", "of": ["x"], "by": "d", "compare": "difference"}
    found = fit(FRAME, {"q": quantity}, outcome="y", regressors=["d*x"], estimators=["lpm"])
    assert found.pair("lpm", "q", "x") == approx(found.pair("lpm", "coefficients", "d:x"))


def test_per_term_moves_each_column_alone():
    quantities = {
        "q": {"type": "effects", "per_term": True},
        "e": {"type": "effects", "per_term": True, "form": "elasticity"},
    }
    found = fit(FRAME, quantities, outcome="y", regressors=["x", "x^2", "g"], estimators=["logit"])
    apart = FRAME.assign(
        square=FRAME.x**2 + 1e-5 * FRAME.z, b=(FRAME.g == "b") * 1.0, c=(FRAME.g == "c") * 1.0
    )
    variables = {name: {"type": "continuous"} for name in "bc"}
    plain = {"q": {"type": "effects"}, "e": {"type": "effects", "form": "elasticity"}}
    alone = fit(
        apart,
        plain,
        variables,
        outcome="y",
        regressors=["x", "square", "b", "c"],
        estimators=["logit"],
    )
    for name in "qe":
        assert found.numbers("logit", name) == approx(alone.numbers("logit", name), rel=1e-3)


@pytest.mark.parametrize(
    ("quantity", "message"),
    [
        ({"type": "predictions", "at": {"g": "c"}}, "g is never c in the sample"),
        ({"type": "predictions", "at": {"z": 1}}, "'z' is not a regressor"),
        ({"type": "effects", "of": ["square"]}, r"'square' equals x\^2"),
        ({"type": "effects", "scale": "conditional_mean"}, "No column has 'q'"),
        ({"type": "effects", "scale": "probabilty"}, "Did you mean 'probability'"),
        ({"type": "effects", "compare": "ratio", "at": {"x": 1}}, "compare"),
    ],
)
def test_refusals(quantity, message):
    with pytest.raises(RegbookError, match=message):
        fit(
            FRAME.assign(square=FRAME.x**2),
            {"q": quantity},
            outcome="y",
            regressors=["x", "square", "g"],
            where='g != "c"',
        )


def test_tobit_check_sets_beta_over_sigma_beside_probit():
    found = fit(FRAME, outcome="amount", limits={"lower": 0}, regressors=["x"])
    (beta, _, sigma), covariance = (
        found.numbers("tobit")[:, 0],
        np.array(found.column("tobit").covariance),
    )
    gradient = np.array([1 / sigma, 0, -beta / sigma**2])
    assert found.pair("tobit", "tobit_check", "x") == approx(
        (beta / sigma, np.sqrt(gradient @ covariance @ gradient))
    )
    assert found.pair("probit", "tobit_check", "x") == found.pair("probit", "coefficients", "x")


@pytest.mark.parametrize("se", ["robust", {"bootstrap": 10}])
@pytest.mark.parametrize(("compare", "value"), [("difference", 0), ("ratio", 1)])
def test_what_the_model_fixes_gets_no_test(se, compare, value):
    quantity = {"type": "effects", "by": "g", "compare": compare}
    model = {"outcome": "y", "regressors": ["x", "d"], "weights": {"sampling": "z"}, "se": se}
    found = fit(FRAME, {"q": quantity}, **model)
    assert {(row.estimate, row.se, row.p) for row in found.rows("lpm", "q")} == {
        (value, None, None)
    }
    assert all(row.se for row in found.rows("logit", "q"))
