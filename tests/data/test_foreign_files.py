"""Formats that Python cannot write: files/ has made-up rows, saved by LibreOffice and by R."""

import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pyreadstat
import pytest

from regbook.data import cells
from regbook.spec.files import data_paths

FILES = Path(__file__).parent / "files"


@pytest.mark.parametrize("name", ["workers.xls", "workers.sas7bdat"])
def test_numbers_gaps_and_dates(study, name):
    data = study.load(["wage", "hired"], FILES / name)
    np.testing.assert_array_equal(data["wage"].values, [12.5, np.nan, 7.25])
    assert study.spelled(data["hired"]) == ["2020-03-01", "2021-12-31", "1999-01-15"]


def test_a_catalog_labels_a_sas_file_and_counts_as_its_data(study, monkeypatch):
    """No library writes catalogs, so their reader's answer is given here."""
    answer = SimpleNamespace(value_labels={"JOBS.": {1.0: "Clerk", 2.0: "Baker", "A": "Refused"}})
    monkeypatch.setattr(pyreadstat, "read_sas7bcat", lambda *_, **__: (None, answer))
    shutil.copy(FILES / "workers.sas7bdat", study.folder)
    study.write("formats", "f.sas7bcat")
    data = study.load(["job", "wage"], "workers.sas7bdat", catalog=str(study.path("f.sas7bcat")))
    assert (data["job"].kind, data["job"].value_labels) == ("categorical", {1: "Clerk", 2: "Baker"})
    assert (data["wage"].kind, data["wage"].label) == ("continuous", "Hourly wage")
    assert len(data.file.catalog_sha256) == 64
    paths = data_paths(study.folder, data.spec.data)
    assert [path.name for path in paths] == ["workers.sas7bdat", "f.sas7bcat"]


def test_a_catalog_that_is_none_is_refused(study):
    message = study.refusal(["job"], FILES / "workers.sas7bdat", catalog=str(FILES / "workers.xls"))
    assert "workers.xls' cannot be read" in message


@pytest.mark.parametrize("odd", ["", "NA", "unknown", " P7 ", "é", "12"])
def test_many_identifiers_are_coded_as_few_are(study, monkeypatch, odd):
    ids = [*(f"P{number}" for number in np.random.default_rng(0).permutation(1200)), odd, "P5"]
    study.write("id,x\n" + "".join(f"{each},1\n" for each in ids))
    many = study.load(["id"], missing={"id": ["unknown"]})["id"]
    monkeypatch.setattr(cells, "MANY_CELLS", 10**9)
    few = study.load(["id"], missing={"id": ["unknown"]})["id"]
    assert many.texts == few.texts
    np.testing.assert_array_equal(many.values, few.values)
