import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, log_ndtr, ndtr

from regbook.expressions.derivative import derivative
from regbook.expressions.evaluate import evaluate
from regbook.expressions.parse import parse
from regbook.expressions.show import show
from regbook.expressions.tree import Call, Number

X, Z = np.random.default_rng(1).uniform(0.2, 2.5, (2, 40))


def with_derivatives(text):
    first = derivative(parse(text), "x")
    return parse(text), first, derivative(first, "x")


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("x^3 / (1 + x * z) - sqrt(x)", X**3 / (1 + X * Z) - np.sqrt(X)),
        ("x^z + z^x + x^x", X**Z + Z**X + X**X),
        ("abs(x - 1) * exp(-x)", abs(X - 1) * np.exp(-X)),
        (
            "min(x^2, z, 2 - x) + max(x^3, z)",
            np.min([X**2, Z, 2 - X], axis=0) + np.maximum(X**3, Z),
        ),
        ("ifelse(x > 1, log(x - 1), x^2)", np.where(X > 1, np.log(abs(X - 1)), X**2)),
        ("normal_cdf(x * z) + logistic(x)", ndtr(X * Z) + expit(X)),
        ("log(1 - normal_cdf(x - z))", np.log(1 - ndtr(X - Z))),
        (
            "log(1 - logistic(x)) + log(1 + exp(x * z))",
            np.log(1 - expit(X)) + np.log(1 + np.exp(X * Z)),
        ),
        (
            "log(normal_pdf(z / x) / x)",
            np.log(np.exp(-((Z / X) ** 2) / 2) / np.sqrt(2 * np.pi) / X),
        ),
        ("log(1 - exp(-exp(x - 1)))", np.log(1 - np.exp(-np.exp(X - 1)))),
        ("log(normal_cdf(z - x + 1) - normal_cdf(z - x))", np.log(ndtr(Z - X + 1) - ndtr(Z - X))),
        ("log(ifelse(z > 1, logistic(x), x))", np.log(np.where(Z > 1, expit(X), X))),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_three_orders_against_central_differences(text, plain):
    node = parse(text)
    assert_allclose(evaluate(node, {"x": X, "z": Z}), plain, rtol=1e-12, atol=1e-14)
    for _ in range(3):
        numerical = (
            evaluate(node, {"x": X + 1e-6, "z": Z}) - evaluate(node, {"x": X - 1e-6, "z": Z})
        ) / 2e-6
        node = derivative(node, "x")
        assert_allclose(evaluate(node, {"x": X, "z": Z}), numerical, rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize(
    "text", ["z^2", "x > 0", "z * (x in [1, 2])", "ifelse(x > 0, 1, z)", "lag(x, 1)", "0 * x"]
)
def test_no_smooth_dependence_is_exactly_zero(text):
    assert derivative(parse(text), "x") == Number(0.0)


@pytest.mark.parametrize(
    ("text", "slope"), [("x^2", "2 * x"), ("x * z + 1", "z"), ("log(x)", "1 / x"), ("x/4", "0.25")]
)
def test_simplified(text, slope):
    assert show(derivative(parse(text), "x")) == slope


def test_normal_tail_follows_its_asymptotic_series():
    t = np.array([45, 55, 1e3, 1e6, 1e12])
    value, first, second = (
        evaluate(node, {"x": -t}) for node in with_derivatives("log(normal_cdf(x))")
    )
    assert_allclose(value, log_ndtr(-t))
    assert_allclose(first, t + 1 / t - 2 / t**3 + 10 / t**5, rtol=1e-11)
    assert_allclose(second, -1 + 1 / t**2 - 6 / t**4 + 50 / t**6, rtol=1e-10)
    assert [evaluate(node, {"x": 1e6}) for node in with_derivatives("log(normal_cdf(x))")] == [
        0,
        0,
        0,
    ]


def test_logistic_tails():
    x = np.array([-5000.0, -100, 100, 5000])
    value, first, second = (
        evaluate(node, {"x": x}) for node in with_derivatives("log(logistic(x))")
    )
    tiny = np.exp(-100)
    assert_allclose(value, [-5000, -100, -tiny, 0])
    assert_allclose(first, [1, 1, tiny, 0])
    assert_allclose(second, [0, -tiny, -tiny, 0])


def test_an_interval_far_in_either_tail():
    node = parse("log(normal_cdf(x + 1) - normal_cdf(x))")
    assert_allclose(evaluate(node, {"x": np.array([-61.0, 60.0])}), log_ndtr(-60))


def test_a_power_of_zero_has_a_slope_in_its_exponent():
    assert [evaluate(node, {"x": 2.0, "z": 0.0}) for node in with_derivatives("z^x")] == [0, 0, 0]


def test_deep_second_derivatives_stay_small():
    *_, second = with_derivatives("normal_pdf(x / " * 15 + "x" + ")" * 15)
    distinct, pending = set(), [second]
    while pending:
        if isinstance(node := pending.pop(), Call) and id(node) not in distinct:
            distinct.add(id(node))
            pending += node.arguments
    assert len(distinct) < 1000
    assert np.isfinite(evaluate(second, {"x": 0.01}))
