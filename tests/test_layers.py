"""What the import layers cannot check: who knows an estimator by name."""

import ast
import re
from pathlib import Path

import regbook
from regbook.estimators.registry import built_in

PACKAGE = Path(regbook.__file__).parent

# The spec language's own defaults and hints, and the facts of an old file format.
ALLOWED = {"spec/defaults.py", "spec/entries.py", "spec/habits.py", "results/migrations.py"}


def test_only_the_estimators_know_their_names_and_equations():
    names = {*built_in(), *(name for each in built_in().values() for name in each.traits.equations)}
    names -= {"truncated", "interval"}  # also plain words
    offenders = []
    for file in PACKAGE.rglob("*.py"):
        path = file.relative_to(PACKAGE).as_posix()
        if path.startswith("estimators/") or path in ALLOWED:
            continue
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            text = getattr(node, "attr", None) or getattr(node, "value", None)
            is_key = isinstance(text, str) and re.fullmatch(r"\w+:?", text)
            if is_key and text.rstrip(":") in names:
                offenders.append(f"{path}:{node.lineno}: {text}")
    assert offenders == []
