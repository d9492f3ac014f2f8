"""What a release let users write and store still runs and opens. Never edit the folders here.

Each folder is named after a release, and holds what that release shipped or wrote:

    examples/   its example specs, and the names of the files that it built from them
    project/    a project from its `regbook init`; of the editors' schema, only the stamp
    built/      one more spec for that project, with the results and records of its build

The data files are those of specs/data.
"""

import csv
import io
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from regbook import run
from regbook.results.store import read_results
from regbook.results.tidy import to_csv
from workflow.projects import read, regbook, snakemake, visible

HERE = Path(__file__).parent
DATA = HERE.parents[1] / "specs/data"


@pytest.fixture(params=sorted(HERE.glob("*.*.*/")), ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture
def project(release, tmp_path):
    root = shutil.copytree(release / "project", tmp_path / "project")
    shutil.copytree(DATA, root / "specs/data")
    return root


def test_its_examples_build_in_its_project_and_keep_their_files(release, project):
    for spec in release.glob("examples/*.yaml"):
        if not (project / "specs" / spec.name).exists():
            shutil.copy(spec, project / "specs")
    outcome = snakemake(project)
    assert outcome.status == 0, outcome.text
    assert visible(project / "results").keys() >= set(
        read(release / "examples/outputs.txt").split()
    )
    assert '"properties"' in read(project / "config/spec.schema.json")


def test_a_project_that_it_built_is_rebuilt_with_the_same_numbers(release, project):
    (project / "specs/mortgages.yaml").unlink()
    shutil.copytree(release / "built", project, dirs_exist_ok=True)
    assert snakemake(project).work == ({"stored"}, {"stored"})
    assert not (project / ".regbook/edited").exists()
    old_folder = release / "built/results/stored"
    assert "Data: the same" in regbook(project, "diff", old_folder, "results/stored").text

    old = pd.read_csv(old_folder / "estimates.csv")
    new = pd.read_csv(project / "results/stored/estimates.csv")
    keys = list(old.loc[:, :"by"])
    both = old.merge(new, how="left", on=keys, suffixes=("", "_now"))
    for field in "estimate", "se":
        np.testing.assert_allclose(both[f"{field}_now"], both[field], rtol=1e-6)


def test_its_results_open_with_every_number(release):
    folder = release / "built/results/stored"
    opened = csv.DictReader(io.StringIO(to_csv(read_results(folder / "results.json"))))
    written = list(csv.DictReader(io.StringIO(read(folder / "estimates.csv"))))
    assert [{column: row[column] for column in written[0]} for row in opened] == written


def test_its_results_are_structured_as_todays_are(release, project):
    shutil.copy(release / "built/specs/stored.yaml", project / "specs")
    today = run(project / "specs/stored.yaml").results
    opened = read_results(release / "built/results/stored/results.json")
    subjects = {(row.column, row.quantity, row.subject) for row in today.estimates}
    assert {(row.column, row.quantity, row.subject) for row in opened.estimates} <= subjects
    for old, new in zip(opened.columns, today.columns, strict=True):
        assert set(old.terms) <= set(new.terms)
        assert (old.traits.linear, old.traits.at_limits) == (
            new.traits.linear,
            new.traits.at_limits,
        )
        assert [each.name for each in old.equations] == [each.name for each in new.equations]
