"""Several files, stacked."""

import hashlib
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from regbook.data.dataset import load_dataset
from regbook.errors import RegbookError
from regbook.spec.files import data_paths


@pytest.fixture
def load(study):
    def load(files, names="x", more=""):
        summary = f"quantities: {{s: {{type: summary, of: [{names}]}}}}"
        return load_dataset(study.spec(f"data: {files}\n{summary}\n{more}"))

    return load


def refusal(load, *arguments):
    with pytest.raises(RegbookError) as caught:
        load(*arguments)
    return str(caught.value)


def test_lists_keep_their_order_and_patterns_count(study, load):
    for wave in (1, 2, 10):
        study.write(f"x\n{wave}\n", f"wave{wave}.csv")
    study.write("x\n", "wave3.csv")
    assert list(load("wave*.csv")["x"].values) == [1, 2, 10]
    assert list(load("[wave10.csv, wave*.csv]")["x"].values) == [10, 1, 2]
    assert "No file matches 'round*.csv'" in refusal(load, "round*.csv")


def test_the_digest_covers_every_name_and_byte(study, load):
    study.write("x\n1\n", "a.csv")
    study.write("x\n2\n", "b.csv")
    sums = [hashlib.sha256(text).hexdigest() for text in (b"x\n1\n", b"x\n2\n")]
    listing = f"{sums[0]}  a.csv\n{sums[1]}  b.csv\n"
    file = load("'*.csv'").file
    assert (file.path, file.rows) == ("*.csv", 2)
    assert file.sha256 == hashlib.sha256(listing.encode()).hexdigest()


def test_formats_mix_and_columns_match_by_name(study, load):
    study.write("city;X;day\nGraz;1,5;01.02.2020\n", "a.csv")
    study.write('x,day,city\n"1,250",2020-02-02,Linz\n', "b.csv")
    frame = pd.DataFrame({"x": np.float32([0.3]), "city": "Graz", "day": pd.Timestamp(2020, 2, 3)})
    frame.to_stata(study.path("c.dta"), convert_dates={"day": "td"})
    dataset = load("[a.csv, b.csv, c.dta]", "x, city, day")
    assert list(dataset["x"].values) == [1.5, 1250, 0.3]
    assert study.spelled(dataset["city"]) == ["Graz", "Linz", "Graz"]
    assert study.spelled(dataset["day"]) == ["2020-02-01", "2020-02-02", "2020-02-03"]


def test_a_parquet_folder_has_its_partitions_as_columns(study, load):
    frame = pd.DataFrame({"x": [1.5, 2.5, 3.5], "year": [2019, 2020, 2020]})
    frame["city"] = ["São Paulo", "a/b", None]
    frame.to_parquet(study.path("set"), partition_cols=["year", "city"])
    study.write("", "set/_SUCCESS")
    dataset = load("set", "x, year, city")
    rows = zip(*(study.spelled(dataset[name]) for name in frame), strict=True)
    assert sorted(rows) == [
        ("1.5", "2019", "São Paulo"),
        ("2.5", "2020", "a/b"),
        ("3.5", "2020", None),
    ]
    assert len(data_paths(study.folder, dataset.spec.data)) == 3
    study.path("set/_delta_log").mkdir()
    assert "Delta table" in refusal(load, "set")


def test_spellings_count_within_one_file_only(study, load):
    declared = "variables: {x: {type: categorical}}"
    study.write("x\n07\n8\n", "a.csv")
    study.write("x\n7.0\n8.0\n", "b.csv")
    study.write("x\n07\n7\n", "c.csv")
    assert study.spelled(load("[a.csv, b.csv]", "x", declared)["x"]) == ["7", "8", "7", "8"]
    assert study.spelled(load("[a.csv, c.csv]", "x", declared)["x"]) == ["07", "8", "07", "7"]


def test_a_column_that_one_file_lacks(study, load):
    study.write("x,z\n1,2\n", "a.csv")
    study.write("z\n3\n", "b.csv")
    assert "no variable 'x' in 'b.csv'" in refusal(load, "[a.csv, b.csv]")
    assert study.spelled(load("{file: [a.csv, b.csv], missing: {x: []}}")["x"]) == ["1", None]


def test_files_that_disagree(study, load):
    study.write("x\n1\n2\n", "a.csv")
    study.write("x\n1\n2\n", "copy.csv")
    study.write("x\nMale\nFemale\n", "words.csv")
    study.write("x\n3\n4\nabc\n", "stray.csv")
    assert "'copy.csv' is a copy of 'a.csv'" in refusal(load, "[a.csv, copy.csv]")
    assert "numbers in 'a.csv', and text in 'words.csv'" in refusal(load, "[a.csv, words.csv]")
    study.write("x\nyes\nno\n", "truths.csv")
    study.write("x\nMale\n9\n", "mixed.csv")
    assert "and yes and no in 'truths.csv'" in refusal(load, "[a.csv, truths.csv]")
    assert load("[words.csv, mixed.csv]")["x"].texts == ("9", "Female", "Male")
    assert "stray.csv:4:" in refusal(load, "[a.csv, stray.csv]")
    for name, regions in ("a", ["East", "West"]), ("b", ["North", "West"]):
        pd.DataFrame({"x": pd.Categorical(regions)}).to_stata(study.path(f"{name}.dta"))
    assert "0 is 'North' in 'b.dta' and 'East'" in refusal(load, "[a.dta, b.dta]")


def test_the_home_folder(study, load, monkeypatch):
    study.path("home").mkdir()
    study.write("x\n7\n", "home/a.csv")
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(study.path("home")))
    assert [load(name)["x"].values[0] for name in ("~/a.csv", "~/*.csv")] == [7, 7]


def test_listing_the_files_imports_nothing_heavy():
    script = "import sys, regbook.spec.files; print(*{'numpy', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script]).strip() == b""
