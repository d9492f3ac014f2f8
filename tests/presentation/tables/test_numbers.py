import pytest

from regbook.presentation.numbers import numbers_tex

MODELS = """
models:
  m_1:
    outcome: hours
    limits: {lower: 0}
    regressors: [nwifeinc, educ, exper, exper^2, age, kidslt6, kidsge6]
    se: classical
quantities:
  risk: {type: predictions, at: {educ: [12, 16], age: 40}}
"""


@pytest.fixture
def paper(study, settings, pdflatex):
    files = "".join(
        numbers_tex(*study(models=MODELS, name=name), settings) for name in ("mroz", "copy")
    )
    return lambda body: pdflatex(body, preamble=files)


def test_numbers_reach_the_text(paper):
    status, _, text = paper(r"""
    \section{With \result{copy/m_1.tobit/fit/n} women}
    A \result{mroz/m_1.tobit/coefficients/educ} (\result[se]{mroz/m_1.tobit/coefficients/educ}),
    $b = \result{mroz/m_1.tobit/coefficients/exper^2}$,
    \result[ptext]{mroz/m_1.tobit/coefficients/educ}.

    B \resultpercent{mroz/m_1.probit/fit/outcome_mean} and
    \result{mroz/m_1.probit/risk/educ=16,age=40}.
    """)
    assert status == 0
    assert "With 753 women" in text
    assert "A 80.65 (21.58), b = −1.86, p < 0.001." in text
    assert "B 56.84 and 0.7" in text


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (r"\result{mroz/m_1.tobit/coefficients/edu}", "There is no result"),
        (r"\result[sd]{mroz/m_1.tobit/fit/n}", "There is no field"),
        (r"\result[se]{mroz/m_1.tobit/fit/n}", "has no 'se'"),
        (r"\resultpercent{mroz/m_1.tobit/fit/n}", "There is no percent"),
    ],
)
def test_what_is_unknown_stops_the_build(paper, body, message):
    status, log, _ = paper(body)
    assert status != 0
    assert message in log.replace("\n", "")


def test_summaries_and_rescaled_rows_have_keys(study, settings):
    spec, results = study(
        """
        tables:
          a: {quantity: odds, rows: [{name: educ, multiply: 4}]}
          b: {quantity: women, cell: "{p20}"}
        """,
        models="""
        models: {m: {outcome: inlf, regressors: [educ], estimators: [logit]}}
        quantities:
          odds: {type: odds_ratios}
          women: {type: summary, of: [age, inlf], by: city, total: true}
        """,
    )
    text = numbers_tex(spec, results, settings)
    ratio = next(each.estimate for each in results.estimates if each.quantity == "odds")
    for key, value in {
        "m.logit/odds/educ/times=4": f"{ratio**4:.3f}",
        "women/n": "753",
        "women/n/city=1": "484",
        "women/inlf/count": "428",
        "women/age/median": "43.00",
        "women/age/p20/city=0": "34.00",
    }.items():
        assert f"{{result}}{{study/{key}}}{{{{{value}}}" in text
    assert "/p21" not in text
