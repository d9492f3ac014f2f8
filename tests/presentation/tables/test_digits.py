import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regbook.presentation import digits


@pytest.mark.parametrize(
    ("value", "decimals", "text"),
    [
        (-1234.5678, 2, "−1,234.57"),
        (0.0, 3, "0.000"),
        (-0.0, 3, "0.000"),
        (0.0004, 3, "0.0004"),
        (-0.00003, 3, "−0.00003"),
        (0.4, 0, "0.4"),
        (2.5e-12, 3, "2.5×10⁻¹²"),
        (-3e20, 3, "−3.0×10²⁰"),
        (float("inf"), 3, "∞"),
    ],
)
def test_fixed(value, decimals, text):
    assert digits.fixed(value, decimals) == text


@settings(derandomize=True, deadline=None)
@given(st.floats(allow_nan=False, allow_infinity=False).filter(bool), st.integers(0, 12))
def test_a_number_that_is_not_zero_keeps_a_digit_and_its_sign(value, decimals):
    text = digits.fixed(value, decimals)
    assert set(text.partition("×")[0]) & set("123456789")
    assert text.startswith("−") == (value < 0)


@pytest.mark.parametrize(
    ("p", "text"), [(0.0, "<0.001"), (0.00099, "<0.001"), (0.001, "0.001"), (0.0456, "0.046")]
)
def test_a_p_value_is_never_zero(p, text):
    assert digits.p_value(p) == text


def test_stars_need_p_strictly_below_the_level():
    assert [digits.stars(p, (0.1, 0.05, 0.01)) for p in (None, 0.1, 0.0999, 0.05, 0.009)] == [
        "",
        "",
        "*",
        "*",
        "***",
    ]


@pytest.mark.parametrize(
    ("largest", "decimals"), [(0.004, 3), (9.9, 3), (76.4, 2), (894, 2), (1122, 1), (54321, 0)]
)
def test_large_columns_lose_decimals(largest, decimals):
    assert digits.column_decimals([0.001, -largest], 3) == decimals


def test_small_estimates_gain_decimals():
    assert digits.pair_decimals(0.039, 0.007, 3) == 3
    assert digits.pair_decimals(-0.0034, 0.0015, 3) == 4
    assert digits.pair_decimals(0.5, 0.0002, 3) == 4
