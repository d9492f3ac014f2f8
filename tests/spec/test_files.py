import re
from pathlib import Path

import pytest

from regbook.spec.load import load_spec

PATH = Path(__file__).with_name("every_key.yaml")
TEXT = PATH.read_text(encoding="utf-8")
SAVED = {
    "bom": TEXT.encode("utf-8-sig"),
    "utf-16": TEXT.encode("utf-16"),
    "cp1252": TEXT.encode("cp1252"),
    "crlf": TEXT.replace("\n", "\r\n"),
    "cr": TEXT.replace("\n", "\r"),
    "tabs": re.sub(r"(?m)^(  )+", lambda gap: "\t" * (len(gap[0]) // 2), TEXT),
    "hard spaces": re.sub(r"(?m)^ +", lambda gap: "\xa0" * len(gap[0]), TEXT),
    "curly quotes": TEXT.replace("label: Has a child", "label: “Has a child”"),
    "markers": f"{TEXT}...\n---\n",
}


@pytest.mark.parametrize("form", SAVED)
def test_a_saved_spec_equals_the_clean_one(load, form):
    assert load(SAVED[form]) == load(TEXT)


@pytest.mark.parametrize(
    "title", ["≥", "β²", "€", "Größe", "Δ ln(y) × 100 — ‰", "收入", "é", "encoding: cp1252 é", "📈"]
)
def test_utf8_is_never_taken_for_another_encoding(load, title):
    assert load(f'title: "{title}"\nquantities: {{s: {{type: summary, of: x}}}}').title == title


@pytest.mark.parametrize("label", ["€", "ε", "−"])
def test_a_lone_sign_in_utf8_is_not_garbled(load, label):
    spec = load(
        f"data: a.csv\nvariables:\n  x: {label}\nmodels:\n  m: {{outcome: y, regressors: [x]}}\n"
    )
    assert spec.variables["x"].label == label


def test_a_cut_label_is_found_after_wide_characters(faults):
    [(line, message)] = faults(
        TEXT.replace("Women’s", "📈收入").replace("école  # a bare label", "école #2")
    )
    assert (line, "école #2" in message) == (8, True)


def test_anchors_and_merges(load):
    spec = load("models:\n  a: &a {outcome: y, regressors: [x], se: hc2}\n  b: {<<: *a, se: hc3}\n")
    assert [(model.outcome, model.se.kind) for model in spec.models] == [("y", "hc2"), ("y", "hc3")]


@pytest.mark.parametrize(
    ("old", "new", "refits"),
    [
        ("1975", "1976", False),
        ("(1987)", "(1988)", False),
        ("Has a child", "Mother", False),
        ("variables:\n", "variables:\n  age: Age\n", False),
        ("  short:\n", "  short: {label: Short}  # a comment\n\n", False),
        ("type: categorical, base: 0", "base: 0,   type: 'categorical'", False),
        ("Rural", "Country", False),
        ("multiply: 10", "multiply: 100", False),
        ("title: Hours", "title: Time", False),
        ("variables:\n", "variables:\n  aeg: Age\n", True),
        ("1: Urban", "1: Town", True),
        ("0: Rural, 1: Urban", "1: Urban, 0: Rural", True),
        ("0: Rural, 1: Urban", "0: Urban, 1: Rural", True),
        ("by: mother", "by: city", True),
        ("kids > 0", "kids > 1", True),
        ("    limits: null\n", "", True),
        ("hours.csv", "other.csv", True),
    ],
)
def test_digest(load, old, new, refits):
    assert old in TEXT
    assert (load(TEXT.replace(old, new)).digest != load(TEXT).digest) == refits


def test_digest_tells_no_quantities_from_the_default_ones():
    spec = {"models": {"m": {"outcome": "y", "regressors": ["x"]}}}
    assert load_spec(spec | {"quantities": {}}).digest != load_spec(spec).digest
