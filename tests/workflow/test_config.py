"""A project's config, beside the user's own keys."""

from pathlib import Path

import pytest

from regbook.errors import RegbookError
from regbook.pipeline.project import Project, our_overrides
from workflow.projects import write


@pytest.mark.parametrize(
    "line",
    [
        "waves: [1, 2]",
        "species: {cat: 1}",
        "results_raw: raw",
        "seed: 1",
        "df: 3",
        "2020: first wave",
        "base: &base {a: 1}\nmore: {<<: *base, b: null}",
    ],
)
def test_the_users_own_keys_are_left_alone(tmp_path, line):
    write(tmp_path / "config/config.yaml", f"style: aea\n{line}\n")
    assert Project(tmp_path).settings.style == "aea"


@pytest.mark.parametrize(
    ("key", "meant"),
    [
        ("stlye", "style"),
        ("Style", "style"),
        ("format", "formats"),
        ("result", "results"),
        ("spec", "specs"),
        ("pfd", "pdf"),
        ("fits-per-job", "fits_per_job"),
        ("fitsperjob", "fits_per_job"),
    ],
)
def test_a_misspelling_of_our_keys_is_caught(tmp_path, key, meant):
    write(tmp_path / "config/config.yaml", f"waves: 2\n{key}: 1\n")
    with pytest.raises(RegbookError, match=f"config.yaml:2: .*'{meant}'"):
        _ = Project(tmp_path).settings
    with pytest.raises(RegbookError, match=f"--config.*'{meant}'"):
        our_overrides({key: 1})


def test_overrides_are_checked_like_the_file(tmp_path):
    given = our_overrides({"results": 2024, "pdf": True, "formats": "word", "mine": object()})
    settings = Project(tmp_path, given).settings
    assert (settings.results, settings.pdf, settings.formats) == ("2024", True, ("word",))
    with pytest.raises(RegbookError, match=r"--config.*no style 'aae'"):
        _ = Project(tmp_path, our_overrides({"style": "aae"})).settings


def test_a_tilde_is_the_home_folder(tmp_path):
    write(tmp_path / "config/config.yaml", "specs: ~/studies\nresults: ~/paper\n")
    project = Project(tmp_path)
    assert (project.specs, project.results) == (Path.home() / "studies", Path.home() / "paper")
