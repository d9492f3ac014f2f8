import json
from dataclasses import replace

import numpy as np
import pytest

from regbook.errors import RegbookError
from regbook.results.store import read_results, to_json


def read_back(text, folder):
    path = folder / "results.json"
    path.write_text(text, encoding="utf-8")
    return read_results(path)


def test_every_record_and_float_round_trips(results, tmp_path):
    text = to_json(results)
    assert read_back(text, tmp_path) == results
    assert to_json(read_back(text, tmp_path)) == text


def test_random_floats_round_trip_exactly(results, tmp_path):
    values = np.random.default_rng(0).integers(0, 0x7FF0 << 48, (40, 40)).view(np.float64).tolist()
    wide = replace(
        results, columns=(replace(results.columns[0], covariance=tuple(map(tuple, values))),)
    )
    assert read_back(to_json(wide), tmp_path) == wide


def test_numbers_that_are_not_finite_become_null(results, tmp_path):
    odd = replace(
        results,
        estimates=(
            replace(
                results.estimates[0], estimate=np.float64(2), se=np.nan, df=np.int64(3), high=np.inf
            ),
        ),
        curves=(replace(results.curves[0], y=(np.nan, 1.0)),),
    )
    json.loads(to_json(odd), parse_constant=pytest.fail)
    back = read_back(to_json(odd), tmp_path)
    row = back.estimates[0]
    assert (row.estimate, row.se, row.df, row.high, back.curves[0].y) == (
        2,
        None,
        3,
        None,
        (None, 1),
    )


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:200], "damaged or cut short"),
        (lambda text: "", "damaged or cut short"),
        (lambda text: "[" * 5000, "damaged or cut short"),
        (lambda text: "[1, 2]", "not a results file"),
        (lambda text: text.replace('"se":0.1', '"se":"wide"'), "damaged at estimates.0.se"),
        (
            lambda text: text.replace('"format_version": 2', '"format_version": 99'),
            "format 99.*Upgrade",
        ),
        (lambda text: '{"format_version": 99, "cells": []}', "format 99.*Upgrade"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(results, tmp_path, damage, message):
    with pytest.raises(RegbookError, match=f"results.json.*{message}"):
        read_back(damage(to_json(results)), tmp_path)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(RegbookError, match=r"gone\.json.*can't be read"):
        read_results(tmp_path / "gone.json")
