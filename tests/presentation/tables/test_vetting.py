import shutil

import pytest
from click.testing import CliRunner

import regbook
from regbook.cli.commands import commands
from regbook.errors import RegbookError
from regbook.pipeline.fitting.columns import Fitter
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
    monkeypatch.setattr(Fitter, "columns", lambda *_: pytest.fail("a model was fitted"))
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
        regressors: ["log(age + 1)*city", "(exper > 3):kidslt6", "factor(educ > 10)", "degree:exper", faminc/100]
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
    vet_tables(spec, results.variables, settings, {}, traits)


def test_a_study_whose_only_column_fails_has_empty_frames_and_a_table_that_says_why(written):
    study = regbook.run(
        written(
            "data: mroz.csv\nmodels: {m: {outcome: inlf, regressors: [hours], estimators: logit}}"
        )
    )
    assert study.coefficients.empty
    assert "No estimates." in study.tables["coefficients"].text
