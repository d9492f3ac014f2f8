"""What a reader must be able to tell from a table alone: units, samples, and what is left out."""

import pandas as pd
import pytest

from regbook.resources import project_files

WORK = """
defaults: {outcome: inlf, regressors: [educ], estimators: [lpm]}
models:
  all: {label: Main, controls: [exper, age]}
  young: {label: Main, where: {condition: age < 40, label: young women}}
  old: {label: Main, where: {condition: age >= 40, label: older women}}
  bare: {regressors: [exper], controls: [age, unem]}
quantities:
  ame: {type: effects, of: [educ], models: [all]}
"""
HOURS = """
defaults: {outcome: hours, limits: {lower: 0}}
models:
  m: {regressors: [educ, exper, degree, city], estimators: [tobit]}
quantities:
  amount: {type: effects, scale: mean}
  chance: {type: effects, scale: probability}
  typical: {type: predictions, at: {exper: [5, 15], others: means}, by: city}
"""
WOMEN = "quantities: {s: {type: summary, of: [educ, inlf], by: city}}"


@pytest.fixture(scope="module")
def mroz():
    return pd.read_csv(project_files() / "specs/data/mroz.csv")


def test_a_rows_digits_leave_p_values_and_measures_of_fit_alone(table, grid):
    keys = "models: [bare], down: outcome, across: [age, {name: unem, cell: '{p}'}, r2]"
    [usual] = grid(table(keys, models=WORK)).values()
    [rounded] = grid(table(keys + ", rows: [{name: inlf, digits: 1}]", models=WORK)).values()
    assert rounded[1:] == usual[1:]
    assert rounded[0] != usual[0]


def test_beside_percentages_a_difference_and_an_error_are_in_points(table, grid, mroz):
    keys = "quantity: s, cell: '{percent} ({se})', statistics: [difference], digits: 1"
    built = table(keys + ", rows: [inlf, {name: educ, cell: '{median}'}]", models=WOMEN)
    working = (100 * mroz.inlf).groupby(mroz.city)
    share, se = working.mean(), working.sem()
    gap = f"{share[1] - share[0]:.1f}".replace("-", "−")
    assert grid(built)["inlf"] == [f"{share[at]:.1f} ({se[at]:.1f})" for at in (0, 1)] + [gap]
    assert "compared by the difference in their means or percentages" in built.note


def test_rows_with_one_label_name_their_samples_once(table, outline):
    models = table("models: [all, young, old], down: model", models=WORK)
    assert outline(models) == ["Main", "Main: young women", "Main: older women"]
    assert "women" not in models.note
    rows = "[all, {heading: A}, young, {heading: B}, old]"
    headed = table(f"down: model, rows: {rows}", models=WORK)
    assert outline(headed) == ["Main", "A", "  Main", "B", "  Main"]
    assert "some of the fits" not in headed.note


def test_a_fit_within_a_column_is_known_by_its_row(table):
    built = table("columns: [{label: Crude, models: [young, bare]}, all]", models=WORK)
    assert "For “Schooling” in column (1), the sample is restricted to young women." in built.note


def test_hidden_regressors_are_named_by_label_or_else_counted(table):
    assert "include Experience and one other variable." in table("quantity: ame", models=WORK).note
    assert "include 2 other variables." in table("models: [bare], rows: [exper]", models=WORK).note


def test_two_kinds_of_effect_of_one_term_have_different_labels(table, outline):
    built = table("statistics: [amount.educ, chance.educ]", models=HOURS)
    assert outline(built)[-2:] == [
        "Effect of Schooling on E[Hours]",
        "Effect of Schooling on Pr(Hours > 0)",
    ]
    assert "Pr(Hours > 0)” give average marginal effects." in built.note


def test_predictions_at_means_list_each_groups_means(table, outline, grid, mroz):
    built = table("quantity: typical, across: city, means: true, statistics: []", models=HOURS)
    held = [label.strip() for label in outline(built)[2:]]
    assert held == ["Held at their means", "Schooling", "Degree", "None", "School", "College"]
    schooling, college = (each.groupby(mroz.city).mean() for each in (mroz.educ, mroz.educ > 12))
    assert grid(built)["Schooling"] == [f"{mean:.2f}" for mean in schooling]
    assert grid(built)["College"] == [f"{share:.3f}" for share in college]


def test_a_set_written_as_a_pattern_is_found_in_a_model_that_lists_its_terms(table, grid):
    variables = "\ncontrols: {parents: ['*theduc']}\n"
    models = """
    defaults: {outcome: educ, estimators: [ols]}
    models:
      a: {regressors: [age], controls: [parents]}
      b: {regressors: [age, fatheduc, motheduc]}
      c: {regressors: [age, fatheduc]}
    """
    built = table("rows: [age]", models=models, variables=variables)
    assert grid(built)["Parents"] == ["Yes", "Yes", "No"]


def test_separation_is_explained_once_and_with_labels(table):
    variables = "\nvariables: {busy: {from: hours > 3000, label: Busy}, hours: Hours}\n"
    models = """
    defaults: {outcome: inlf, estimators: [logit]}
    models: {some: {regressors: [educ, busy]}, every: {regressors: [hours]}}
    """
    shown = table("", models=models, variables=variables)
    dropped, failed = sorted(footnote.text for footnote in shown.footnotes)
    assert "perfectly" in dropped and "perfectly" not in shown.note
    assert "(by Hours)" in failed and "“firth”" in failed
    hidden = table("models: [some], rows: [educ]", models=models, variables=variables)
    assert "Busy predicts the outcome perfectly in 8 observations" in hidden.note


def test_a_negative_level_has_a_true_minus(table, outline):
    variables = "\nvariables: {k: {from: kidsge6 - 2, type: categorical, base: -1}}\n"
    models = "models: {m: {outcome: educ, regressors: ['k*city'], estimators: [ols]}}"
    labels = outline(table("", models=models, variables=variables))
    assert labels[:2] == ["k (ref.: −1)", "  −2"]
    assert not any("-" in label for label in labels)
    models = "models: {m: {outcome: educ, regressors: ['factor(kidsge6 - 2)'], estimators: [ols]}}"
    assert outline(table("", models=models, variables=variables))[1] == "  −1"


def test_among_counts_an_amount_has_its_mean_and_deviation(table, grid, mroz):
    built = table("quantity: s, cell: '{n_percent}', digits: 1", models=WOMEN)
    groups = mroz.educ.groupby(mroz.city)
    assert grid(built)["Schooling"] == [f"{x.mean():.1f} ({x.std():.1f})" for _, x in groups]
    assert "mean (standard deviation) or number (percent)" in built.note
