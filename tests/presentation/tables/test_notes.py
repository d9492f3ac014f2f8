import pytest

from regbook.presentation.formats.layout import column_blocks
from regbook.presentation.labels import Labels
from regbook.presentation.tables.conditions import condition_code as condition

MOTHERS = "\nvariables:\n  mother: {from: kidslt6 > 0, label: Mother}\n"
LPM = "models: {m: {outcome: inlf, regressors: [educ, mother], estimators: [lpm]}}\n"


def test_a_note_repeats_no_heading(table):
    note = table("models: [short], panels: [coefficients, effects]").note
    assert "Panel" not in note
    assert "Hours" not in note


def test_a_panels_own_title_leaves_the_note_to_name_its_quantity(table):
    note = table(
        "models: [short], panels: [coefficients, {quantity: effects, title: Effects}]"
    ).note
    assert "Panel B shows average marginal effects on Pr(Hours > 0)." in note


def test_default_titles_differ(tables):
    asked = "quantities: {a: {type: classification}, b: {type: classification, threshold: 0.3}}"
    built = tables(asked, models=LPM, variables=MOTHERS)
    assert [built[name].title for name in "ab"] == [
        "Classification for inlf (a)",
        "Classification for inlf (b)",
    ]


def test_an_indicator_is_yes_or_no(tables):
    built = tables(
        "quantities: {p: {type: predictions, by: mother}}", models=LPM, variables=MOTHERS
    )["p"]
    assert [row.label for row in built.panels[0].rows] == ["Mother = No", "Mother = Yes"]
    assert "Tests use" not in built.note


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        (
            "degree == 3 and (educ >= 12 or not city)",
            "Degree = College and (Schooling ≥ 12 or Residence = Rural)",
        ),
        ("degree in [1, 2]", "Degree in {None, School}"),
        ("not (educ < 9 or log(exper) > 2)", "not (Schooling < 9 or log(Experience) > 2)"),
    ],
)
def test_conditions_use_labels(study, written, shown):
    assert condition(written, Labels(*study())) == shown


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("household", "Household controls"),
        ("credit_ratings", "Credit ratings"),
        ("status", "Status controls"),
    ],
)
def test_a_plural_control_set_stands_alone(study, name, shown):
    assert Labels(*study()).control_set(name) == shown


def test_an_indicator_labelled_by_its_topic_names_its_level(study):
    variables = "\nvariables:\n  mother: {from: kidslt6 > 0, label: Family, levels: {0: Childless, 1: Mother}}\n"
    assert Labels(*study(models=LPM, variables=variables)).term("mother") == "Family: Mother"


def test_each_column_has_its_own_error_rule(table):
    models = """
    defaults: {outcome: lwage, regressors: [educ]}
    models:
      a: {estimators: [ols]}
      b: {estimators: [heckman_twostep], se: classical, selection: {outcome: inlf, regressors: [educ, kidslt6]}}
    """
    note = table("", models=models).note
    assert "robust in column (1), and corrected for the first step" in note
    assert "The selection equation’s outcome is inlf." in note


def test_a_separated_base_level_hands_over_to_the_level_that_replaces_it(table, grid):
    variables = """
variables:
  band:
    from: "ifelse(hours > 3000, 1, ifelse(age < 40, 2, 3))"
    levels: {1: Long, 2: Young, 3: Old}
"""
    models = "models: {m: {outcome: inlf, regressors: [band], estimators: [lpm, logit]}}"
    cells = grid(table("", models=models, variables=variables))
    assert cells["Long"] == ["ref.", "—"]
    assert cells["Old"][1] == "ref."


def test_a_dropped_term_is_explained_once(table):
    models = "models: {m: {outcome: inlf, regressors: [educ, kidslt6, again], estimators: [lpm]}}"
    assert "collinear" not in table("", models=models).note
    assert "collinear" in table("rows: [educ]", models=models).note


def test_a_block_of_columns_has_no_empty_line_of_headings(table):
    models = """
    defaults: {outcome: inlf, regressors: [educ], estimators: [lpm]}
    models: {a: {split: {young: age < 40, old: age >= 40}}, b: {estimators: [lpm, logit]}}
    """
    first, second = column_blocks(table("", models=models), 2)
    assert len(second.headers) == len(first.headers) - 1


def test_the_note_says_what_a_bottom_row_leaves_open(table):
    models = """
    defaults: {outcome: hours, limits: {lower: 0}}
    models: {m: {regressors: [educ], estimators: probit, se: {cluster: [age, exper]}}}
    quantities: {t: {type: test, terms: [educ]}}
    """
    built = table("statistics: [t, clusters], labels: {t: No effect}", models=models)
    assert built.title == "Coefficients for Hours > 0"
    assert "the smaller number of clusters" in built.note
    assert "“No effect” gives the χ² statistic." in built.note
