import shutil

import pytest
from click.testing import CliRunner

import regbook
from regbook.cli.commands import commands
from regbook.errors import RegbookError
from regbook.pipeline.fitting.fits import Fitter
from regbook.presentation.tables.vetting import vet_tables
from regbook.resources import project_files

SPEC = """\
data: mroz.csv
variables: {city: {type: categorical, levels: {0: Rural, 1: Urban}}}
controls: {household: [age]}
models: {m: {outcome: inlf, regressors: [educ, city], controls: [household]}}
"""
TYPOS = """\
tables:
  t:
    columns: [m.probt]
    rows: [edu, city=Urbn, "educ:age"]
    statistics: [r2_p, effects.edu]
    labels: {househld: Family}
    style: aer
"""


@pytest.fixture
def written(tmp_path):
    shutil.copy(project_files() / "specs/data/mroz.csv", tmp_path)

    def write(text):
        (tmp_path / "s.yaml").write_text(text)
        return tmp_path / "s.yaml"

    return write


def checked(path):
    result = CliRunner().invoke(commands, ["check", str(path)])
    assert result.exit_code == 1
    return result.output


def test_check_finds_every_misnamed_part_at_once(written):
    output = checked(written(SPEC + TYPOS))
    for meant in (
        "m.probit",
        "educ",
        "city=Urban",
        "pseudo_r2",
        "effects.educ",
        "household",
        "aea",
    ):
        assert f"Did you mean '{meant}'?" in output
    assert "s.yaml:8: No row of table 't' is named 'educ:age'" in output


def test_a_typo_costs_no_fit(written, monkeypatch):
    monkeypatch.setattr(Fitter, "fit", lambda *_: pytest.fail("a model was fitted"))
    with pytest.raises(RegbookError, match=r"m\.probt"):
        regbook.run(written(SPEC + TYPOS))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            SPEC + "quantities: {s: {type: scores, data: new.csv}}",
            "s.yaml:5: The data file 'new.csv' does not exist",
        ),
        (SPEC.replace("[household]", "[houshold]"), "Did you mean the control set 'household'?"),
        (SPEC.replace("[educ,", "[household,"), "It is a control set"),
    ],
)
def test_check_finds_other_slips(written, text, message):
    assert message in checked(written(text))


def test_no_name_that_a_fit_gives_is_refused(study, settings):
    models = """
    models:
      m:
        outcome: hours
        limits: {lower: 0}
        estimators: [tobit, hurdle]
        regressors: ["log(age + 1)*city", "(exper > 3):kidslt6", "factor(educ > 10)",
                     "degree:exper", faminc/100]
    """
    _, results = study(models=models)
    terms = {term.name for column in results.columns for term in column.terms}
    terms |= {found.subject.term for found in results.estimates if found.quantity == "effects"}
    fit = {found.subject.term for found in results.estimates if found.quantity == "fit"}
    assert {"(sigma)", "selection:city", "degree=2:exper"} <= terms
    spec, _ = study(
        f"tables: {{t: {{rows: {sorted(terms)}, statistics: {sorted(fit)}}}}}", models=models
    )
    traits = {column.key.estimator: column.traits for column in results.columns}
    vet_tables(spec, results.variables, settings, {}, lambda _, name: traits[name])


def test_a_study_whose_only_column_fails_has_empty_frames_and_a_table_that_says_why(written):
    study = regbook.run(
        written(
            "data: mroz.csv\nmodels: {m: {outcome: inlf, regressors: [hours], estimators: logit}}"
        )
    )
    assert study.coefficients.empty
    assert "No estimates." in study.tables["coefficients"].text


SHAPES = """\
data: mroz.csv
models: {m: {outcome: inlf, regressors: [educ, city]}, k: {extends: m, add: [age]}}
quantities:
  p: {type: predictions, at: {educ: [8, 12], city: [0, 1]}}
  s: {type: summary, of: [age], by: [city, inlf]}
  odds: {type: odds_ratios, models: [k]}
tables:
  t:
    title: A table
"""


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("down: outcomes", "Did you mean 'outcome'?"),
        ("quantity: p; down: edu", "Did you mean 'educ'?"),
        ("quantity: p; down: educ; across: cty", "There is no statistic 'cty'"),
        ("across: [n, r2]", "Add `down`"),
        ("down: model; across: [coefficients.edu]", "Did you mean 'coefficients.educ'?"),
        ("down: model; across: [{name: n, estimator: logt}]", "Did you mean 'logit'?"),
        ("down: model; across: [educ, {name: odds, model: m}]", "has 'odds'"),
        ("down: model; across: [{label: A, values: [a, b, c]}, n]", "3 values for 2 rows"),
        ("down: model; rows: [m, kk]", "Did you mean 'k'?"),
        ("statistics: [{name: n, model: m}]", "has no key 'model'"),
        ("statistics: [{label: A, values: [a, b]}]", "2 values for 6 columns"),
        ("quantity: p; statistics: [{label: A, values: [a, b]}]", "2 values for 6 columns"),
        ("statistics: [{name: n, units: points}]", "no percentage points"),
        ("units: points", "for m.logit"),
        ("columns: [{label: A, models: [m, kk]}]", "No column is named 'kk'"),
        ("panels: [{quantity: pp}]", "Did you mean 'p'?"),
        ("panels: [{models: [m]}, {models: [m], rows: [age]}]", "is named 'age'"),
        ("panels: [{quantity: odds, models: [m]}]", "has no columns"),
        ("quantity: fit; units: points", "no percentage points"),
        ("rows: ['lead*']", "is named 'lead*'"),
        ("rows: [{terms: [educ, age]}]", "Add 'label'"),
        ("rows: [{label: A, terms: [educ, agee]}]", "Did you mean 'age'?"),
        ("headings: [modle]", "Did you mean 'model'?"),
        ("uncertainty: [se, wild.p]", "There is no quantity 'wild'"),
        ("uncertainty: [se, none]", "cannot be joined"),
        ("cell: '{estimat}'", "Did you mean 'estimate'?"),
        ("cell: '{estimate:.2f}'", "`digits` sets the decimals"),
        ("cell: '{estimate'", "braces do not match"),
        ("means: true", "needs a panel of effects or predictions"),
        ("quantity: s; cell: '{p100}'", "no field 'p100'"),
        ("quantity: s; rows: [{name: age, cell: '{n_percent}'}]", "neither an indicator"),
        ("quantity: s; cell: '{mean}'; statistics: [sd]", "Put it in the cell"),
        ("quantity: s; across: city", "all of its `by`"),
    ],
)
def test_a_bad_key_is_refused_at_its_line_before_any_fit(written, monkeypatch, keys, message):
    monkeypatch.setattr(Fitter, "fit", lambda *_: pytest.fail("a model was fitted"))
    text = SHAPES + "\n".join(f"    {key}" for key in keys.split("; "))
    with pytest.raises(RegbookError) as caught:
        regbook.run(written(text))
    [fault] = caught.value.faults
    assert message in str(fault)
    assert fault.place.line == len(text.splitlines())
