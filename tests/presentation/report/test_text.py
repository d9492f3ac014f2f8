"""The report's sentences, mostly on eight rows whose least-squares answers can be worked out by hand."""

import pandas as pd
import pytest

from regbook.presentation.prose import Prose
from regbook.presentation.report.findings import findings
from regbook.presentation.report.methods import diagnostics, methods
from regbook.presentation.report.sample import data_and_samples

# The event's share is 25% in the first group and 75% in the second, and spending averages 20 and 10.
FRAME = pd.DataFrame(
    {
        "won": [1, 0, 0, 0, 1, 1, 1, 0],
        "treat": [0, 0, 0, 0, 1, 1, 1, 1],
        "dose": [1, 1, 1, 1, 3, 3, 3, 3],
        "age": ["18 - 24"] * 4 + ["25 - 64"] * 4,
        "spent": [19, 21, 18, 22, 9, 11, 8, 12],
        "noise": [1, 0, 1, 0, 1, 0, 0, 0],
        "twin": [0, 0, 1, 1, 0, 0, 1, 1],
    }
)
MANY = pd.concat([FRAME] * 50, ignore_index=True)


def said(passages):
    return [
        f"{item.lead}: {item.text}" if item.lead else item.text
        for passage in passages
        for item in passage.items
    ]


def prose_of(fitted):
    return Prose(fitted.spec, fitted.results)


@pytest.fixture
def sentence(study):
    def first(
        regressor, quantities="q: {type: effects}", outcome="won", estimator="lpm", frame=MANY
    ):
        model = f"{{outcome: {outcome}, regressors: [{regressor}], estimators: [{estimator}]}}"
        return said(
            findings(
                prose_of(study("", f"models: {{m: {model}}}\nquantities: {{{quantities}}}", frame))
            )
        )[0]

    return first


def test_a_change_in_probability_is_in_points_and_its_share_of_the_baseline_in_percent(sentence):
    # The error is the root of 2 x 0.25 x 0.75 / 199, and t(398) has 1.966.
    assert sentence("treat") == (
        "“treat” being “Yes” rather than “No” is associated with a higher probability of “won”: "
        "+50.0 percentage points, on average (95% interval 41.5 to 58.5). "
        "That is 100% of the baseline of 50.0%, the sample mean."
    )


def test_the_specs_own_mean_is_the_baseline(sentence):
    text = sentence("treat", "q: {type: effects}, control: {type: outcome_mean, where: treat == 0}")
    assert text.endswith("That is 200% of the baseline of 25.0%, the mean where treat = No.")
    unrelated = sentence(
        "treat", "q: {type: effects}, twins: {type: outcome_mean, where: twin == 1}"
    )
    assert unrelated.endswith("50.0%, the sample mean.")


def test_an_amount_is_in_the_outcomes_units(sentence):
    text = sentence("dose", outcome="spent", estimator="ols")
    assert "a lower expected value of “spent”: −5.00 units of the outcome per extra unit" in text
    assert text.endswith("The baseline is 15.0, the sample mean.")


@pytest.mark.parametrize(
    ("regressor", "options", "words"),
    [
        (
            "dose",
            "",
            "A higher “dose” is associated with a higher probability of “won”: +25.0 percentage points per",
        ),
        ("age", "", "“age” being “25 - 64” rather than “18 - 24” is associated with a higher"),
        (
            "dose",
            "of: {dose: [3, 2]}",
            "“dose” being 2 rather than 3 is associated with a lower probability",
        ),
        # At dose 2 the probability is 0.5 and its slope 0.25.
        (
            "dose",
            "form: elasticity, at: means",
            "+1.0% per 1% increase, with all variables at their means",
        ),
        ("dose", "form: semi_elasticity, at: {dose: 2}", "+50.0% per extra unit, when “dose” is 2"),
        ("treat", "form: semi_elasticity", "+109.9 log points"),  # 100 log 3, which is +200%
        ("dose", "by: [twin]", "on average over the rows where “twin” is “No”"),
    ],
)
def test_each_form_names_its_units_and_its_point(sentence, regressor, options, words):
    assert words in sentence(regressor, f"q: {{type: effects, {options}}}")


@pytest.mark.parametrize(
    ("compare", "words"),
    [
        (
            "ratio",
            "When “treat” is “Yes”, the predicted probability of “won” is 3.00 times that when “treat” is “No”",
        ),
        ("difference", "the predicted probability of “won” differs by +50.0 percentage points"),
    ],
)
def test_comparisons(sentence, compare, words):
    assert words in sentence(
        "treat", f"q: {{type: predictions, at: {{treat: [0, 1]}}, compare: {compare}}}"
    )


def test_odds_are_not_percentage_points(sentence):
    text = sentence("treat", "q: {type: effects, scale: odds}", estimator="logit")
    assert "higher odds of “won”: +2.7, on average" in text  # 3 - 1/3
    assert "baseline" not in text


def test_an_interval_that_includes_zero_claims_no_association(sentence):
    text = sentence("noise", frame=FRAME)
    assert "has no clear association" in text
    assert "which includes 0" in text


def test_tobits_probability_does_not_take_the_mean_of_hours_as_its_baseline(study):
    text = (
        "models: {m: {outcome: hours, limits: {lower: 0}, regressors: [educ], estimators: [tobit]}}"
    )
    event, mean, positive = said(findings(prose_of(study("mroz", text))))
    assert "probability of “hours > 0”" in event
    assert "expected value of “hours” given “hours > 0”" in positive
    assert ["baseline" in each for each in (event, mean, positive)] == [False, True, False]
    assert "The baseline is 741" in mean


def test_the_headline_comes_from_the_last_model_on_the_whole_sample(study):
    text = """
    controls: {others: [pirat]}
    defaults: {outcome: deny, regressors: [afam]}
    models: {short: {}, full: {controls: [others]}, part: {where: pirat < 1, estimators: [lpm]}}
    """
    [item] = findings(prose_of(study("hmda", text)))[1].items
    assert item.aside.startswith("Full, Logit · N = 2,380 · ")
    assert item.aside.endswith("across 7 fits")


def test_the_sample_flow_adds_up(study):
    text = "data: {where: age < 50}\nmodels: {m: {outcome: wage, regressors: [educ], estimators: [ols]}}"
    fitted = study("mroz", text)
    counts = [
        int(rows.replace("−", "-")) for _, rows in data_and_samples(prose_of(fitted))[1].grid.rows
    ]
    [n] = [row.estimate for row in fitted.results.estimates if row.subject.term == "n"]
    assert (counts[:2], sum(counts[:-1]), counts[-1]) == ([753, -165], n, n)


def test_statements_name_the_columns_that_they_are_true_of(study):
    text = """
    defaults: {outcome: inlf, regressors: [exper, expersq]}
    models: {plain: {}, grouped: {se: {cluster: age}}, broken: {regressors: [hours]}}
    """
    prose = prose_of(study("mroz", text))
    stated = "\n".join(said(methods(prose)))
    assert "Grouped: Standard errors are clustered by age, over 31 clusters" in stated
    assert "Plain, Grouped: expersq equals exper^2" in stated
    assert "LPM: Tests and intervals use the t distribution." in stated
    assert said(diagnostics(prose, ()))[0].startswith("Broken (Logit, Probit): ")
