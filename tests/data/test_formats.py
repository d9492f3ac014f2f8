"""What is particular to one format: R, Arrow, transport files, workbooks and Stata's encodings."""

import shutil
import uuid
from datetime import datetime, time, timedelta
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
import xlsxwriter
from pyarrow import parquet

from regbook.data.starter import starter_spec

FILES = Path(__file__).parent / "files"


@pytest.mark.parametrize("file", ["workers.rds", "workers.RData"])
def test_r_data_frames(study, file):
    shutil.copy(FILES / file, study.folder)
    expected = {
        "pay": ["1.5", None, "3"],
        "kids": ["2", None, "0"],
        "union": ["1", None, "0"],
        "city": ["Łódź", None, "NA"],
        "grade": ["low", None, "high"],
        "hired": ["2020-03-01", None, "1959-12-31"],
        "seen": ["2020-03-01 23:30:00", None, "2020-07-01"],
        "id": ["1", "2", "3"],
        "trust": ["1", None, "2"],
        "z": ["-1", "0", "1"],
    }
    dataset = study.load(expected, file)
    assert {name: study.spelled(dataset[name]) for name in expected} == expected
    assert dataset["grade"].texts == ("low", "high")
    trust = dataset.record(dataset["trust"])
    assert (trust.label, trust.levels) == ("Trust in others", {"1": "Low", "2": "High"})
    assert "is a list" in study.refusal(["visits"], file)
    assert "hired" in starter_spec(study.path(file), file)


def test_one_of_several_data_frames(study):
    shutil.copy(FILES / "workers.RData", study.folder)
    assert study.load(["sales"], "workers.RData").rows == 2
    assert "several data frames" in study.refusal(["id"], "workers.RData")
    assert study.load(["id"], "workers.RData", sheet="workers").rows == 3


@pytest.mark.parametrize("version", [5, 8])
def test_data_sets_of_one_transport_file(study, version):
    members = {"FIRMS": {"id": [1.0, 2], "sales": [7.0, 8]}, "STAFF": {"id": [3.0, 4, 5]}}
    parts = []
    for name, columns in members.items():
        path = study.path("part.xpt")
        pyreadstat.write_xport(
            pd.DataFrame(columns), path, table_name=name, file_format_version=version
        )
        parts.append(path.read_bytes())
    study.path("all.xpt").write_bytes(parts[0] + parts[1][3 * 80 :])
    assert list(study.load(["sales"], "all.xpt")["sales"].values) == [7, 8]
    assert "FIRMS, STAFF" in study.refusal(["id"], "all.xpt")
    assert list(study.load(["id"], "all.xpt", sheet="STAFF")["id"].values) == [3, 4, 5]


def test_spark_timestamps_far_away(study):
    table = pa.table({"end": pa.array([datetime(9999, 12, 31), datetime(1, 1, 1)])})
    options = {"use_deprecated_int96_timestamps": True, "store_schema": False}
    parquet.write_table(table, study.path("data.parquet"), **options)
    assert study.spelled(study.load(["end"], "data.parquet")["end"]) == ["9999-12-31", "0001-01-01"]


@pytest.mark.parametrize("writer", ["parquet", "feather"])
@pytest.mark.parametrize("is_registered", [True, False])
def test_pandas_periods_are_dates(study, writer, is_registered, request):
    frame = pd.DataFrame({"t": pd.PeriodIndex(["2019Q4", "2020Q1", None, "2020Q2"], freq="Q")})
    getattr(frame, f"to_{writer}")(study.path(f"data.{writer}"))
    if not is_registered:  # as in a process that has written no such file
        kind = pa.array(frame["t"]).type
        pa.unregister_extension_type("pandas.period")
        request.addfinalizer(lambda: pa.register_extension_type(kind))
    dataset = study.load(["t"], f"data.{writer}", where='t >= "2020Q1"')
    assert study.spelled(dataset["t"]) == ["2019-10-01", "2020-01-01", None, "2020-04-01"]
    assert list(dataset.kept) == [False, True, False, True]


def test_arrows_odd_types(study):
    columns = {
        "x": [1.5, 2.5, 3.5],
        "id": pa.array(
            [uuid.UUID(int=number << 120).bytes for number in (255, 254, 255)], pa.uuid()
        ),
        "worked": [timedelta(hours=36), None, timedelta(hours=6)],
        "nested": [[1], [2, 3], []],
    }
    parquet.write_table(pa.table(columns), study.path("data.parquet"))
    dataset = study.load(["worked"], "data.parquet", cluster="id")
    assert study.spelled(dataset["worked"]) == ["1.5", None, "0.25"]
    assert dataset["id"].observed.size == 2
    assert "of type list" in study.refusal(["nested"], "data.parquet")
    assert "nested" not in starter_spec(study.path("data.parquet"), "data.parquet")


def workbook(study, rows, change=lambda book: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    change(book)
    book.save(study.path("data.xlsx"))
    return "data.xlsx"


def test_durations_and_times_in_a_workbook(study):
    rows = [["worked", "start"], [timedelta(hours=30), time(6)], [timedelta(hours=6), time(18)]]
    file = workbook(study, rows)
    assert list(study.load(["worked"], file)["worked"].values) == [1.25, 0.25]
    assert "durations or times of day" in study.refusal(["start"], file)
    for kind, expected in (
        ("continuous", ["0.25", "0.75"]),
        ("categorical", ["06:00:00", "18:00:00"]),
    ):
        dataset = study.load(["start"], file, variables={"start": {"type": kind}})
        assert study.spelled(dataset["start"]) == expected


def test_formulas_without_a_value(study):
    file = workbook(study, [["x", "twice"], [1, 2], [2, "=A3*2"], [3, "=A4*2"]])
    assert "data.xlsx:3: 'twice' has a formula" in study.refusal(["twice"], file)
    assert list(study.load(["x"], file)["x"].values) == [1, 2, 3]


@pytest.mark.parametrize("stored", [[0, 0], [0, 4]])
def test_the_zeros_that_xlsxwriter_stores_for_formulas(study, stored):
    with xlsxwriter.Workbook(study.path("data.xlsx")) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["x", "twice"])
        for row, value in enumerate(stored, 1):
            sheet.write(row, 0, 2 * row - 2)
            sheet.write_formula(row, 1, f"=A{row + 1}*2", None, value)
    if any(stored):
        assert list(study.load(["twice"], "data.xlsx")["twice"].values) == stored
    else:
        assert "has a formula" in study.refusal(["twice"], "data.xlsx")


def test_far_cells_are_not_filled_in(study):
    """The sheets span 17 billion cells each."""

    def scatter(book):
        book.active.merge_cells("A2:A3")
        book.active["XFD1048576"] = "stray"
        notes = book.create_sheet("notes")
        notes["A1"] = notes["XFD1048576"] = "stray"

    dataset = study.load(["g", "x"], workbook(study, [["g", "x"], [7, 1.5], [None, 2.5]], scatter))
    assert (list(dataset["g"].values), list(dataset["x"].values)) == ([7, 7], [1.5, 2.5])


def stata(study, version, text, label):
    frame = pd.DataFrame({"x": [1.5, 2.5], "job": [1, 2], "city": ["Brno", "T" * len(text)]})
    labels = {"job": {1: "Clerk", 2: "L" * len(label)}}
    frame.to_stata(study.path("data.dta"), version=version, value_labels=labels)
    content = study.path("data.dta").read_bytes()
    content = content.replace(b"T" * len(text), text).replace(b"L" * len(label), label)
    study.path("data.dta").write_bytes(content)
    return "data.dta"


@pytest.mark.parametrize(
    ("version", "written", "stated"),
    [
        (117, "utf-8", None),
        (114, "cp1250", "cp1250"),
        (118, "cp1250", "cp1250"),
        (118, "utf-8", "utf-8"),
    ],
)
def test_the_encodings_of_stata_files(study, version, written, stated):
    file = stata(study, version, "Łódź".encode(written), "Šéf “kuchař”".encode(written))
    dataset = study.load(["job", "city"], file, encoding=stated)
    assert (dataset["city"].texts[1], dataset["job"].value_labels[2]) == ("Łódź", "Šéf “kuchař”")


def test_a_label_in_another_encoding_matters_only_if_used(study):
    file = stata(study, 118, b"Graz", "Šéf kuchař".encode("cp1250"))
    np.testing.assert_array_equal(study.load(["x"], file)["x"].values, [1.5, 2.5])
    assert "data.encoding" in study.refusal(["job"], file)


def test_statas_format_120_is_named(study):
    path = study.path(stata(study, 118, b"Graz", b"Cook"))
    path.write_bytes(path.read_bytes().replace(b"<release>118", b"<release>120"))
    assert "Stata's format 120" in study.refusal(["x"], "data.dta")
