import pytest

from regbook.presentation.formats.layout import column_blocks
from regbook.presentation.labels import Labels
from regbook.presentation.tables.conditions import condition, condition_code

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
    assert condition_code(written, Labels(*study())) == shown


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
    variables = MOTHERS.replace("Mother", "Family, levels: {0: Childless, 1: Mother}")
    assert Labels(*study(models=LPM, variables=variables)).term("mother") == "Family: Mother"


def test_each_column_has_its_own_error_rule(table):
    models = """
    defaults: {outcome: lwage, regressors: [educ]}
    models:
      a: {estimators: [ols]}
      b: {estimators: [heckman_twostep], se: classical,
          selection: {outcome: inlf, regressors: [educ, kidslt6]}}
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


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("educ >= 12 and city", "Schooling is at least 12 and Residence is Urban"),
        ("degree in [1, 2]", "Degree is None or School"),
        ("age < 40", ""),  # it has no label
        ("log(exper) > 2", ""),
        ("degree == 3 and (educ >= 12 or not city)", ""),
    ],
)
def test_only_plain_conditions_are_put_in_words(study, written, said):
    assert condition(written, Labels(*study())) == (said and f"observations where {said}")


SUBSAMPLES = """
defaults: {outcome: inlf, regressors: [educ], estimators: [lpm]}
models:
  all: {}
  coded: {where: "log(age) < 3.8"}
  named: {where: {condition: "log(age) >= 3.8", label: older women}}
quantities:
  twice: {type: test, equations: ["educ = 2 * `(intercept)`"]}
  turn: {type: combination, of: "educ / `(intercept)`"}
  odd: {type: effects, scale: "log(p)"}
"""


def test_a_note_holds_no_code(table):
    note = table("statistics: [twice, turn, odd]", models=SUBSAMPLES).note
    assert "In column (2), the estimates are for a subsample." in note
    assert "In column (3), the sample is restricted to older women." in note
    assert not [code for code in ("log(", "`", "educ", "intercept", "=") if code in note]


def test_editing_a_wheres_label_refits_nothing(study):
    spec, _ = study(models=SUBSAMPLES)
    edited, _ = study(models=SUBSAMPLES.replace("older women", "women over 44"))
    assert spec.digest == edited.digest
    assert repr(spec.models) == repr(edited.models)
    assert study(models=SUBSAMPLES.replace(">= 3.8", ">= 3.7"))[0].digest != spec.digest


def test_a_hidden_control_goes_by_its_set(table):
    variables = """
variables: {busy: {from: hours > 3000}, twin: {from: "ifelse(age > 0, age, 0)"}}
controls: {work: [busy, age, twin]}
"""
    models = "models: {m: {outcome: inlf, regressors: [educ], controls: work, estimators: logit}}"
    note = table("", models=models, variables=variables).note
    assert "ne of the work controls" in note
    assert not [name for name in ("busy", "twin") if name in note]


def test_what_no_heading_gives_is_in_the_note(table):
    note = table("title: T, columns: [short.logit, full.probit], headings: [number]").note
    assert note.startswith("Logit estimates in column (1), and Probit estimates in column (2).")
    assert "The outcome is Hours > 0." in note


def test_the_non_events_are_named(table):
    models = "models: {m: {outcome: degree, event: College, regressors: [age], estimators: lpm}}"
    assert "The non-events are “None” and “School”." in table("", models=models).note


@pytest.mark.parametrize(
    "keys", ["statistics: [n]", "statistics: [], default_notes: false", "down: model"]
)
def test_few_clusters_are_always_counted(table, grid, keys):
    models = "models: {m: {outcome: inlf, regressors: [age], estimators: lpm, se: {cluster: educ}}}"
    built = table(keys, models=models)
    assert grid(built)["Clusters"][0] == "13"
    assert "default_notes" in keys or ("wild" in built.note and "jackknife" in built.note)


def test_a_note_says_which_rows_a_products_effect_covers(table):
    variables = MOTHERS + "  both: {from: mother * city, label: Urban mother}\n"
    models = "models: {m: {outcome: inlf, regressors: [mother, city, both], estimators: [logit]}}"
    note = table("quantity: effects", models=models, variables=variables).note
    assert "The effect of Urban mother is that of this term alone, among the observations" in note
