"""regbook against brute force, on random specs. `compare.py` says how to run more of them."""

import ast
from pathlib import Path

import pytest

from differential.compare import disagreements
from differential.draw import FIRST_OF_COUNTS, draw_case

SPECS = 120
SPECS_OF_COUNTS = 30


@pytest.mark.parametrize(
    "seed", [*range(SPECS), *range(FIRST_OF_COUNTS, FIRST_OF_COUNTS + SPECS_OF_COUNTS)]
)
def test_regbook_agrees_with_brute_force(seed):
    assert disagreements(draw_case(seed)) == []


def test_brute_force_shares_no_code_with_regbook():
    for path in (Path(__file__).parent / "brute").glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert "regbook" not in ast.unparse(node), path.name
