"""What a user of Snakemake expects of any workflow: targets, rules of their own, and options."""

import shutil
import zipfile

import pytest

from workflow.projects import (
    add_copy_rule,
    append,
    contents,
    edit,
    read,
    rows_fitted,
    sample,
    snakemake,
    visible,
    write,
)

SCORES = "quantities: {effects: {type: effects}, risk: {type: scores, data: data/small.csv}}\n"
FIGURE = "figures: {gap: {type: effects}}\n"
READS_SCORES = """\
data: ../results/small/scores/risk.csv
models: {m: {outcome: main.lpm.prediction, regressors: [], estimators: [ols]}}
"""


def new_data(path, rows):
    write(path, sample(rows).to_csv(index=False))


def test_every_kind_of_output_is_a_target_that_builds_only_its_spec(project):
    append(project / "specs/small.yaml", SCORES + FIGURE)
    names = "tables/effects.tex", "figures/gap.pdf", "scores/risk.csv", "numbers.tex"
    targets = [f"results/small/{name}" for name in names]
    assert snakemake(project, *targets).work == ({"small"}, {"small"})
    assert visible(project).keys() >= set(targets)


@pytest.mark.parametrize("name", ["report.html", "tables/effects.tex"])
def test_a_users_rule_gets_a_current_output(built, name):
    add_copy_rule(built, f"results/small/{name}", "paper.txt")
    assert snakemake(built, "paper.txt").work == (set(), set())
    new_data(built / "specs/data/small.csv", 123)
    assert snakemake(built, "paper.txt").work == ({"small"}, {"small"})
    assert "123" in read(built / "paper.txt")


def test_an_old_table_is_current_after_an_edit_that_also_adds_a_table(built):
    """Snakemake has no metadata for the new output, and so compares no params."""
    edit(built / "specs/small.yaml", "Schooling", "Years at school")
    append(built / "specs/small.yaml", "  second: {quantity: coefficients}\n")
    assert snakemake(built, "results/small/tables/effects.tex").work == (set(), {"small"})
    assert "Years at school" in read(built / "results/small/tables/effects.tex")


def test_looking_changes_nothing_and_tells_the_truth(built):
    new_data(built / "specs/data/small.csv", 123)
    (built / "specs/large.yaml").rename(built / "specs/renamed.yaml")
    before = contents(built)

    reasons = snakemake(built, "--dry-run").text
    assert "Params have changed" in reasons
    assert "data specs/data/small.csv" in reasons
    summary = [line.split("\t") for line in snakemake(built, "--summary").text.splitlines()]
    plans = {line[0]: line[-1] for line in summary}
    assert plans["results/small/tables/effects.tex"] == "update pending"
    assert "render.small" in snakemake(built, "--dag").text
    assert contents(built) == before


def test_a_dry_run_with_another_config_leaves_nothing_to_do(built):
    assert snakemake(built, "-n", "--config", "formats=word").specs("Rendering")
    assert "Nothing to be done" in snakemake(built).text
    assert "update pending" not in snakemake(built, "--summary").text


def test_the_report_holds_the_tables_and_figures_and_all_output_can_be_deleted(built):
    append(built / "specs/small.yaml", SCORES + FIGURE)
    assert snakemake(built).status == 0
    assert snakemake(built, "--report", "report.zip").status == 0
    shown = {name.rpartition("/")[2] for name in zipfile.ZipFile(built / "report.zip").namelist()}
    assert shown >= {"effects.html", "gap.svg"}

    write(built / "results/small/tables/mine.tex", "mine")
    assert snakemake(built, "--delete-all-output").status == 0
    assert visible(built / "results") == {"small/tables/mine.tex": b"mine"}


def test_config_and_configfile_overrule_the_projects_config(built):
    table = built / "results/small/tables/effects.tex"
    write(built / "journal.yaml", "formats: [latex, text]\nwaves: [1, 2]\n")
    options = "--configfile", "journal.yaml", "--config", "style=aea"
    assert snakemake(built, *options).work == (set(), {"small", "large"})
    assert "***" not in read(table)
    assert table.with_suffix(".txt").exists()

    assert snakemake(built).work == (set(), {"small", "large"})
    assert "***" in read(table)
    assert not table.with_suffix(".txt").exists()


def test_a_users_rule_runs_again_when_its_inputs_change(built):
    new_data(built / "first.csv", 111)
    new_data(built / "second.csv", 222)
    (built / "specs/data/small.csv").unlink()
    add_copy_rule(built, "first.csv", "specs/data/small.csv")
    assert snakemake(built).work == ({"small"}, {"small"})
    edit(built / "Snakefile", "first.csv", "second.csv")
    assert snakemake(built).work == ({"small"}, {"small"})
    assert rows_fitted(built, "small") == 222


MAKERS = """
import os, shutil

rule relative:
    input: "raw.csv"
    output: "made/relative.csv"
    run: shutil.copyfile(input[0], output[0])

rule absolute:
    input: "raw.csv"
    output: os.path.abspath("made/absolute.csv")
    run: shutil.copyfile(input[0], output[0])

rule wildcard:
    input: "raw.csv"
    output: temp("waves/{wave}.csv")
    run: shutil.copyfile(input[0], output[0])

rule folder:
    input: "raw.csv"
    output: directory("cleaned")
    run:
        os.mkdir(output[0])
        shutil.copyfile(input[0], "cleaned/d.csv")
"""


def test_data_from_a_rule_is_made_first_however_it_is_named(project):
    shutil.rmtree(project / "specs")
    append(project / "Snakefile", MAKERS)
    files = {
        "a": (project / "made/relative.csv").as_posix(),
        "b": "../made/absolute.csv",
        "c": "../waves/first.csv",
        "d": "../cleaned/d.csv",
        "e": "../made/rel*.csv",
    }
    for name, file in files.items():
        model = "models: {m: {outcome: y, regressors: [x], estimators: [lpm]}}"
        write(project / f"specs/{name}.yaml", f"data: '{file}'\n{model}\n")
    for rows in 111, 222:
        new_data(project / "raw.csv", rows)
        assert snakemake(project).work[0] == set(files)
        assert {rows_fitted(project, name) for name in files} == {rows}
        assert "Nothing to be done" in snakemake(project).text


def test_a_file_that_leaves_a_rules_folder_leaves_the_stack(built):
    append(built / "Snakefile", MAKERS)
    new_data(built / "raw.csv", 111)
    assert snakemake(built, "cleaned").status == 0
    new_data(built / "cleaned/e.csv", 222)
    edit(built / "specs/small.yaml", "data/small.csv", "../cleaned/*.csv")
    for rows in 333, 111:
        assert snakemake(built, "results/small/estimates.csv").work[0] == {"small"}
        assert rows_fitted(built, "small") == rows
        (built / "cleaned/e.csv").unlink(missing_ok=True)


def test_a_spec_reads_anothers_scores_as_they_are_in_the_same_build(built):
    append(built / "specs/small.yaml", SCORES)
    write(built / "specs/second.yaml", READS_SCORES)
    for rows in 111, 222:
        new_data(built / "specs/data/small.csv", rows)
        assert snakemake(built, "results/second/estimates.csv").work[0] == {"small", "second"}
        assert rows_fitted(built, "second") == rows

    edit(built / "specs/small.yaml", "risk:", "renamed:")
    assert "no longer makes it" in snakemake(built).fault
    assert not visible(built / "results/second")
    assert (built / "results/small/scores/risk.csv").exists()
