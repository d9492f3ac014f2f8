import numpy as np
import pandas as pd
import pyreadstat
import pytest

NAN = np.nan


@pytest.fixture
def survey(study):
    frame = pd.DataFrame(
        {
            "job": np.int8([1, 2, 3, 4]),
            "age": np.int8([100, 20, 99, 30]),
            "female": np.int8([0, 1, 1, 0]),
            "share": np.float32([0.3, 0.1, 0.5, 0.3]),
            "city": ["Bern", "", "Basel", "Bern"],
        }
    )
    labels = {
        "job": {1: "Clerk", 2: "Other", 3: "Other", 4: "Manager"},
        "age": {99: "Refused"},
        "female": {1: "Woman"},
    }
    frame.to_stata(
        study.path("data.dta"), value_labels=labels, variable_labels={"job": "Occupation"}
    )
    return study


def test_labels_decide_kinds(survey):
    dataset = survey.load(["job", "age", "female", "city"], "data.dta", where="age < 99")
    kinds = [dataset[name].kind for name in ("job", "age", "female", "city")]
    assert kinds == ["categorical", "continuous", "indicator", "categorical"]
    record = dataset.record(dataset["job"])
    assert (record.label, record.levels) == (
        "Occupation",
        {"1": "Clerk", "2": "Other", "3": "Other", "4": "Manager"},
    )
    assert dataset["city"].missing == 1
    assert "99 = Refused" in dataset.notes[0].text


def test_levels_by_label(survey):
    assert list(survey.derive('job == "Other"', "data.dta").values) == [0, 1, 1, 0]
    assert list(survey.derive('job not in ["Other", 1]', "data.dta").values) == [0, 0, 0, 1]
    assert list(survey.derive('female == "Woman"', "data.dta").values) == [0, 1, 1, 0]
    assert survey.load(["job"], "data.dta", variables={"job": {"base": "Manager"}})["job"].base == 4
    assert "2, 3" in survey.refusal(["job"], "data.dta", variables={"job": {"base": "Other"}})
    assert "Did you mean 'Clerk'" in survey.refusal(["job"], "data.dta", where='job == "Clark"')
    assert "no level '7'" in survey.refusal(["job"], "data.dta", where="job == 7")


def test_missing_by_label(survey):
    assert survey.load(["age"], "data.dta", missing={"age": ["Refused"]})["age"].missing == 1
    assert "Did you mean 'Refused'" in survey.refusal(
        ["age"], "data.dta", missing={"age": ["Refusd"]}
    )


def test_bytes_do_not_overflow(survey):
    assert survey.derive("age * age", "data.dta", missing={"age": [99]}).values[0] == 10_000


def test_single_precision_is_compared_as_stored(survey):
    assert list(survey.derive("share <= 0.3", "data.dta").values) == [1, 1, 0, 1]
    assert list(survey.derive("3 / 10 == share", "data.dta").values) == [1, 0, 0, 1]
    share = survey.load(["share"], "data.dta", missing={"share": [0.1]})["share"]
    assert survey.spelled(share) == ["0.3", None, "0.5", "0.3"]


def test_extended_missing_values(study):
    frame = pd.DataFrame({"x": pd.Series([1.0, "a", 2.0, "z"], dtype=object)})
    labels = {"x": {1: "Low", 2: "High", "a": "Refused"}}
    pyreadstat.write_dta(
        frame,
        study.path("data.dta"),
        missing_user_values={"x": ["a", "z"]},
        variable_value_labels=labels,
    )
    x = study.load(["x"], "data.dta")["x"]
    np.testing.assert_array_equal(x.values, [1, NAN, 2, NAN])
    assert (x.kind, x.missing, x.value_labels) == ("categorical", 2, {1: "Low", 2: "High"})


def test_stata_is_read_in_chunks(study, monkeypatch):
    monkeypatch.setattr("regbook.data.readers.stata.CHUNK_BYTES", 100)
    frame = pd.DataFrame({"x": [*range(99), NAN], "city": ["b"] * 60 + ["a"] * 40})
    frame.to_stata(study.path("data.dta"), version=118)
    dataset = study.load(["city", "x"], "data.dta")
    np.testing.assert_array_equal(dataset["x"].values, frame["x"])
    assert study.spelled(dataset["city"]) == list(frame["city"])


def test_old_stata_text_is_windows_text(study):
    pd.DataFrame({"pay": ["5 X", "none"]}).to_stata(study.path("data.dta"), version=114)
    study.path("data.dta").write_bytes(
        study.path("data.dta").read_bytes().replace(b"5 X", b"in\x80")
    )
    assert study.load(["pay"], "data.dta")["pay"].texts == ("in€", "none")


def test_stata_months(study):
    frame = pd.DataFrame({"month": pd.to_datetime(["2019-12-01", "2020-01-01"]), "x": [1.5, 2.5]})
    frame.to_stata(study.path("data.dta"), convert_dates={"month": "tm"})
    for date in ("2020m1", "2020-01", "2020-01-15"):
        assert list(study.derive(f'month >= "{date}"', "data.dta").values) == [0, 1]
    lagged = study.derive("lag(month, 1)", "data.dta", time="month")
    assert study.spelled(lagged) == [None, "2019m12"]


def test_spss_user_missing(study):
    frame = pd.DataFrame({"x": [1, 2, 9, -3, 2], "code": ["a", "Z", "b", "a", ""]})
    pyreadstat.write_sav(
        frame,
        study.path("data.sav"),
        missing_ranges={"x": [9, {"lo": -9, "hi": -1}], "code": ["Z"]},
        variable_value_labels={"x": {1: "No", 2: "Yes", 9: "Refused"}, "code": {"a": "Alpha"}},
    )
    dataset = study.load(["x", "code"], "data.sav", where='code == "Alpha" and x == "No"')
    assert study.spelled(dataset["x"]) == ["1", "2", None, None, "2"]
    assert study.spelled(dataset["code"]) == ["a", None, "b", "a", None]
    assert dataset["x"].value_labels == {1: "No", 2: "Yes"}
    assert list(dataset.kept) == [True, False, False, False, False]


def test_a_date_out_of_range_does_no_harm(study):
    frame = pd.DataFrame({"x": [1.5, 2.5], "when": [6.3e12, 1.3e10]})
    pyreadstat.write_sav(frame, study.path("data.sav"), variable_format={"when": "DATETIME20"})
    assert list(study.load(["x"], "data.sav", where='when < "2020-01-01"').kept) == [False, True]


def test_numbers_stored_as_text_need_a_type(study):
    pd.DataFrame({"code": ["10", "02", "9"], "y": [1.0, 2, 3]}).to_stata(study.path("data.dta"))
    assert "stored as text" in study.refusal(["code"], "data.dta")
    as_kind = {
        kind: study.load(["code"], "data.dta", variables={"code": {"type": kind}})["code"]
        for kind in ("continuous", "categorical")
    }
    assert list(as_kind["continuous"].values) == [10, 2, 9]
    assert as_kind["categorical"].texts == ("02", "9", "10")
    assert list(study.load(["y"], "data.dta", cluster="code", where='code != "02"').kept) == [
        True,
        False,
        True,
    ]


@pytest.mark.parametrize("dtype", ["int64", "uint64", "Int64", "str", "category"])
def test_long_identifiers(study, dtype):
    frame = pd.DataFrame(
        {"id": pd.Series([10**17 + 1, 10**17, 10**17 + 1]).astype(dtype), "y": [1.0, 2, 3]}
    )
    frame.to_parquet(study.path("data.parquet"))
    for source in ({"file": "data.parquet"}, {"frame": frame}):
        groups, count = study.load(["y"], cluster="id", **source)["id"].groups(slice(None))
        assert (list(groups), count) == ([1, 0, 1], 2)


def test_sheets(study):
    with pd.ExcelWriter(study.path("data.xlsx")) as writer:
        pd.DataFrame({"x": [1.234, 2]}).to_excel(writer, sheet_name="2019", index=False)
        pd.DataFrame({"x": [3, "n.a.", 4.125, "1,000"]}).to_excel(
            writer, sheet_name="2020", index=False
        )
    assert "data.sheet" in study.refusal(["x"], "data.xlsx")
    assert "no sheet" in study.refusal(["x"], "data.xlsx", sheet="2021")
    assert list(study.load(["x"], "data.xlsx", sheet="2019")["x"].values) == [1.234, 2]
    assert "data.xlsx:3:" in study.refusal(["x"], "data.xlsx", sheet="2020")
    x = study.load(["x"], "data.xlsx", sheet="2020", missing={"x": ["n.a."]}, decimal=".")["x"]
    np.testing.assert_array_equal(x.values, [3, NAN, 4.125, 1000])


def test_cells_merged_down_a_column(study):
    index = pd.MultiIndex.from_product([["a", "b"], [1, 2]], names=["firm", "year"])
    pd.DataFrame({"x": 1.5}, index).to_excel(study.path("data.xlsx"), merge_cells=True)
    assert study.spelled(study.load(["firm"], "data.xlsx")["firm"]) == ["a", "a", "b", "b"]
