import csv
import io
from dataclasses import replace

import numpy as np
import pytest

from regbook.results import tidy
from regbook.results.records import Contrast, Subject


def read_back(results, **changes):
    changed = replace(results, estimates=(replace(results.estimates[0], **changes),))
    [row] = csv.DictReader(io.StringIO(tidy.to_csv(changed), newline=""))
    return row


def test_the_file_has_full_precision_and_plain_counts(results):
    assert tidy.to_csv(results).splitlines() == [
        "model,outcome,sample,estimator,quantity,term,scale,contrast,at,by,estimate,se,statistic,df,p,low,high,category",
        "base,deny,,logit,coefficients,pirat,,,,,0.3333333333333333,0.1,3.3333333333333335,,0.00086,0.137,0.529,",
        "base,deny,,logit,fit,n,,,,,2380,,,,,,,",
    ]


@pytest.mark.parametrize(
    ("subject", "spelled"),
    [
        (Subject(at=(("pirat", "0.3"), ("black", "1"))), ("", "pirat=0.3;black=1", "")),
        (Subject(contrast=Contrast("slope"), at_means=True), ("dy/dx", "means", "")),
        (Subject(at=(("pirat", "0.3"),), at_means=True), ("", "pirat=0.3;others=means", "")),
        (
            Subject(
                at=(("pirat", "0.3"), ("afam", "1")), compare="difference", versus=(("afam", "0"),)
            ),
            ("afam=1 - afam=0", "pirat=0.3;afam=1", ""),
        ),
        (
            Subject(
                contrast=Contrast("slope"),
                by=(("afam", "1"),),
                compare="ratio",
                versus=(("afam", "0"),),
            ),
            ("dy/dx: afam=1 / afam=0", "", "afam=1"),
        ),
    ],
)
def test_points_and_comparisons_are_spelled_out(results, subject, spelled):
    row = read_back(results, subject=subject)
    assert (row["contrast"], row["at"], row["by"]) == spelled


@pytest.mark.parametrize("name", ["=1+1", "+A1", "-1 - 0", "@SUM(A1)", " =1", "\t=1"])
def test_text_that_looks_like_a_formula_stays_text(results, name):
    row = read_back(results, quantity=name, estimate=-1.5)
    assert (row["quantity"], row["estimate"]) == (f"'{name}", "-1.5")


@pytest.mark.parametrize("name", ['a,"b"', "two\nlines", "old\r=mac"])
def test_awkward_names_stay_in_their_cell(results, name):
    assert read_back(results, quantity=name)["quantity"] == name.replace("\r", "\n")


def test_numpy_and_infinite_numbers(results):
    row = read_back(results, estimate=np.float64(0.5), se=np.nan, high=np.inf)
    assert (row["estimate"], row["se"], row["high"]) == ("0.5", "", "")


def test_rows_for_python_keep_names_as_they_are(results):
    [row] = tidy.rows(replace(results, estimates=(replace(results.estimates[1], quantity="=x"),)))
    assert (row["quantity"], row["estimate"], row["se"]) == ("=x", 2380, None)
