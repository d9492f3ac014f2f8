import re

import pandas as pd
import pytest

import regbook
from fitted import DATA, simulated
from regbook.pipeline import figure_cache


@pytest.mark.parametrize(
    ("edit", "redrawn"),
    [
        ({"variables": {"afam": "Black"}}, 0),
        ({"tables": {"only": {"quantity": "effects"}}}, 0),
        ({"variables": {"pirat": "Payments"}}, 1),
        ({"variables": {"deny": "Denied"}}, 1),
        ({"defaults": {"se": "classical"}}, 1),
    ],
)
def test_a_figure_is_drawn_again_only_if_it_would_differ(edit, redrawn, tmp_path, monkeypatch):
    spec = {
        "data": str(DATA / "hmda.csv"),
        "models": {
            "m": {"outcome": "deny", "regressors": ["pirat", "afam"], "estimators": ["logit"]}
        },
        "figures": {"shape": {"type": "curve", "of": "pirat"}},
    }
    regbook.run(spec, out=tmp_path / "cached", cache=tmp_path / "cache")
    drawings, draw = [], figure_cache.draw_figure
    monkeypatch.setattr(
        figure_cache, "draw_figure", lambda *given: drawings.append(given) or draw(*given)
    )
    regbook.run(spec | edit, out=tmp_path / "cached", cache=tmp_path / "cache")
    regbook.run(spec | edit, out=tmp_path / "fresh")
    assert len(drawings) == redrawn
    for name in "figures/shape.svg", "figures/shape.pdf", "report.html":
        assert (tmp_path / "cached" / name).read_bytes() == (tmp_path / "fresh" / name).read_bytes()


def test_a_curve_along_a_date_is_marked_in_years(tmp_path):
    frame = simulated().assign(
        day=lambda f: pd.Timestamp("2001-06-01") + pd.to_timedelta(f.firm * 60, "D")
    )
    spec = {
        "models": {"m": {"outcome": "y", "regressors": ["day"]}},
        "figures": {"f": {"type": "curve", "of": "day"}},
    }
    regbook.run(spec, data=frame, out=tmp_path)
    assert {"2002", "2006"} <= set(
        re.findall(r">(\d+)</text>", (tmp_path / "figures" / "f.svg").read_text())
    )
