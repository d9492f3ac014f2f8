import shutil
import subprocess
from pathlib import Path

import regbook

ROOT = Path(__file__).parents[3]


def test_the_example_paper_compiles_from_its_spec(pdflatex, tmp_path):
    regbook.run(ROOT / "specs" / "hours.yaml", out=tmp_path / "results" / "hours")
    shutil.copy(ROOT / "docs" / "paper.tex", tmp_path)
    for _ in range(2):
        subprocess.run(
            [pdflatex, "-interaction=nonstopmode", "paper.tex"],
            cwd=tmp_path,
            check=True,
            capture_output=True,
        )
    log = (tmp_path / "paper.log").read_text(errors="replace")
    assert "Overfull" not in log
    assert "undefined" not in log
