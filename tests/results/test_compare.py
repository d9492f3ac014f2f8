from dataclasses import replace

import pytest

from regbook.errors import RegbookError
from regbook.results.compare import compare
from regbook.results.records import DataFile
from regbook.results.store import to_json


def save(results, folder):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "results.json").write_text(to_json(results), encoding="utf-8")
    return folder


@pytest.fixture
def against(results, tmp_path):
    def run(new, tolerance=1e-6, old=results):
        return compare(
            save(old, tmp_path / "old"), save(new, tmp_path / "new") / "results.json", tolerance
        )

    return run


def with_row(results, index, **changes):
    rows = list(results.estimates)
    rows[index] = replace(rows[index], **changes)
    return replace(results, estimates=tuple(rows))


def test_equal_results_agree_exactly(results, against):
    found = against(results, tolerance=0)
    assert not found.moved
    assert (
        "Spec: the same\nData: the same\nSoftware: the same\nNumbers: all 2 rows agree"
        in found.text
    )


def test_a_move_counts_only_past_the_tolerance(results, against):
    nudged = with_row(results, 0, estimate=1 / 3 + 1e-9)
    assert not against(nudged).moved
    found = against(nudged, tolerance=1e-10)
    assert found.moved
    assert (
        "base | deny | logit | coefficients | pirat: estimate 0.333333333 -> 0.333333334"
        in found.text
    )


def test_noise_around_zero_is_judged_against_the_error(results, against):
    assert not against(
        with_row(results, 0, estimate=-2e-17), old=with_row(results, 0, estimate=1e-17)
    ).moved


def test_tiny_estimates_move_like_any_other(results, against):
    old, new = (with_row(results, 0, estimate=size, se=1e-15) for size in (1e-14, 2e-14))
    assert against(new, old=old).moved


def test_counts_must_match_whatever_the_tolerance(results, against):
    assert (
        "n: estimate 2380 -> 2379"
        in against(with_row(results, 1, estimate=2379.0), tolerance=0.01).text
    )


def test_lost_errors_rows_and_moved_curves_count(results, against):
    fewer = replace(results, estimates=results.estimates[:1])
    bent = replace(results, curves=(replace(results.curves[0], y=(0.25, 0.8)),))
    for found, words in [
        (against(with_row(results, 0, se=None)), "se 0.1 -> empty"),
        (against(fewer), "removed  base | deny | logit | fit | n"),
        (against(results, old=fewer), "added    base | deny | logit | fit | n"),
        (against(bent), "shape | prediction curve"),
    ]:
        assert found.moved
        assert words in found.text


def test_causes_are_named_but_are_no_move(results, against):
    changes = {
        "data": (DataFile("hmda.csv", "b" * 64, 9),),
        "software": {"regbook": "1.0", "numpy": "2.2"},
    }
    found = against(
        replace(results, provenance=replace(results.provenance, spec_digest="other", **changes))
    )
    assert not found.moved
    assert all(
        words in found.text
        for words in ("Spec: changed", "(9 rows, bbbbbbbbbbbb)", "(numpy 2.1 -> 2.2)")
    )


def test_folders_are_matched_by_spec(results, tmp_path):
    for name in ("old/a", "old/robust/b", "new/a"):
        save(results, tmp_path / name)
    found = compare(tmp_path / "old", tmp_path / "new", 1e-6)
    assert found.moved
    assert "robust/b\n  Only in the old results." in found.text


@pytest.mark.parametrize(
    ("new", "tolerance", "message"),
    [
        ("empty", 0, "holds no results.json"),
        ("gone", 0, "no such file"),
        ("all", 0, "folder of specs"),
        ("all/a", float("nan"), "tolerance"),
    ],
)
def test_nothing_to_compare_is_no_agreement(results, tmp_path, new, tolerance, message):
    (tmp_path / "empty").mkdir()
    with pytest.raises(RegbookError, match=message):
        compare(save(results, tmp_path / "all/a"), tmp_path / new, tolerance)


def test_a_changed_catalog_is_changed_data(against, results):
    data = (
        replace(results.provenance.data[0], catalog_sha256="c" * 64),
        *results.provenance.data[1:],
    )
    text = against(replace(results, provenance=replace(results.provenance, data=data))).text
    assert "Data: changed" in text
    assert "catalog cccccccccccc" in text
