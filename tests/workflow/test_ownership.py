"""`snakemake` never overwrites or deletes a file that this project did not write."""

import shutil

import pytest

from regbook.pipeline.init import start_project
from workflow.projects import add_study, append, contents, edit, read, snakemake, visible, write


@pytest.mark.parametrize("options", [[], ["--delete-all-output"]])
def test_a_users_files_are_named_and_stop_the_build(project, options):
    names = "index.html", "small/report.tex", "small/tables/effects.tex", "large/estimates.csv"
    for name in names:
        write(project / "results" / name, "mine")
    message = snakemake(project, *options).fault
    assert all(f"results/{name}" in message for name in names)
    assert contents(project / "results") == dict.fromkeys(names, b"mine")


def test_a_new_table_does_not_take_the_place_of_a_users_file(built):
    mine = write(built / "results/small/tables/second.tex", "mine")
    append(built / "specs/small.yaml", "  second: {quantity: coefficients}\n")
    assert "tables/second.tex" in snakemake(built).fault
    assert read(mine) == "mine"


def test_a_file_in_a_folders_place_is_named(project):
    write(project / "results/small/tables", "mine")
    assert "results/small/tables: This is a file" in snakemake(project).fault


@pytest.mark.parametrize("options", [[], ["--no-hooks"], ["--delete-all-output"]])
def test_an_edited_output_is_kept_before_it_goes(built, options):
    table = built / "results/small/tables/effects.tex"
    before = read(table)
    write(table, "an afternoon's work")
    printed = snakemake(built, *options).text
    (kept,) = built.glob(".regbook/edited/**/effects.tex")
    assert read(kept) == "an afternoon's work"
    assert kept.relative_to(built).as_posix() in printed
    assert not table.exists() if "--delete-all-output" in options else read(table) == before


def test_a_users_handlers_run_beside_ours(built):
    append(built / "Snakefile", 'onstart: print("Starting", log)\n')
    append(built / "Snakefile", 'onerror: regbook_build.report_failures(); print("Failed")\n')
    write(built / "results/small/tables/effects.tex", "an afternoon's work")
    write(built / "specs/garbled.yaml", "models: [\n")
    printed = snakemake(built).fault
    assert [printed.count(text) for text in ("Starting", "Not built", "Failed")] == [1, 1, 1]
    (kept,) = built.glob(".regbook/edited/**/effects.tex")
    assert read(kept) == "an afternoon's work"


@pytest.mark.parametrize("data", ["../results/small/estimates.csv", "../results/*/estimates.csv"])
def test_a_spec_whose_data_is_its_own_output_is_refused(built, data):
    edit(built / "specs/small.yaml", "data/small.csv", data)
    before = contents(built / "results")
    assert "results/small/estimates.csv, would be overwritten" in snakemake(built).fault
    assert contents(built / "results") == before


def test_a_wrong_folder_of_specs_deletes_nothing(built):
    before = visible(built / "results")
    write(built / "config/config.yaml", "specs: spces\n")
    assert "no folder 'spces'" in snakemake(built).fault
    assert visible(built / "results") == before

    (built / "spces").mkdir()
    assert snakemake(built).status == 0
    assert visible(built / "results").keys() == before.keys()


def test_a_shared_folder_stays_the_first_projects_even_when_that_moves(project, tmp_path):
    (project / "specs/large.yaml").unlink()
    write(project / "config/config.yaml", "results: ../paper\n")
    assert snakemake(project).status == 0
    before = contents(tmp_path / "paper")

    copy = shutil.copytree(project, tmp_path / "copy")
    assert "another project: ../paper/small/results.json" in snakemake(copy).fault
    other = tmp_path / "other"
    add_study(other, "unrelated.yaml")
    write(other / "config/config.yaml", "results: ../paper\n")
    start_project(other)
    assert "another project: ../paper/index.html" in snakemake(other).fault
    assert contents(tmp_path / "paper") == before

    moved = project.rename(tmp_path / "moved")
    edit(moved / "specs/small.yaml", "Schooling", "School years")
    assert snakemake(moved).work == (set(), {"small"})


def test_another_projects_own_results_folder_is_not_taken(built, project):
    write(project / "config/config.yaml", f'results: "{built.as_posix()}/results"\n')
    assert "another project" in snakemake(project).fault
