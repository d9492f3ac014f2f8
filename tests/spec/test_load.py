from pathlib import Path

import jsonschema
import numpy as np
import pytest
import yaml

from regbook.expressions.show import show
from regbook.spec.json_schema import json_schema
from regbook.spec.load import load_spec
from regbook.spec.study import applies
from regbook.spec.uses import variable_uses

PATH = Path(__file__).with_name("every_key.yaml")


@pytest.fixture(scope="module")
def spec():
    return load_spec(PATH)


def named(spec, entry):
    return [model for model in spec.models if model.entry == entry]


def spelled(terms):
    return [":".join(show(part.node) for part in term.parts) for term in terms]


def study(**keys):
    return load_spec(
        {"defaults": {"outcome": "y", "regressors": "x"}, "models": {"m": None}} | keys
    )


def test_text_stays_text(spec):
    assert (spec.name, spec.file, spec.folder) == ("every_key", str(PATH), PATH.parent)
    assert spec.variables["city"].levels == {"0": "Rural", "1": "Urban", "010": "no"}
    assert spec.variables["educ"].label == "Années d'école"
    assert spec.data.missing == {"educ": ("-9",), "kids": ("99",)}


def test_defaults(spec):
    [short] = named(spec, "short")
    assert short.estimators == ("lpm", "logit", "probit", "tobit")
    assert (short.limits.lower, short.limits.upper, short.equations) == (0.0, "cap", ())
    assert (short.place("limits").line, short.place("se").line) == (20, 23)


def test_extension_with_outcomes_and_splits(spec):
    models = named(spec, "more")
    assert [(model.outcome, model.sample) for model in models] == [
        (outcome, sample) for outcome in ("works", "union") for sample in ("all", "women")
    ]
    assert [model.filters for model in models[:2]] == [("age > 20",), ("age > 20", 'sex == "f"')]
    first = models[0]
    assert spelled(first.terms) == ["educ", "exper^2", "mother", "lag(wage, 1)", "income", "city"]
    assert [term.control_set for term in first.terms[-3:]] == ["", "household", "household"]
    assert (first.se.kind, first.se.cluster, first.weights.variable) == ("cluster", ("firm",), "w")
    assert (first.limits, first.label, first.absorb) == (None, None, (("state", "year"),))


def test_additions_accumulate_until_regressors_are_replaced():
    models = {
        "c": {"extends": "b", "add": "w"},
        "b": {"add": "z"},
        "d": {"extends": "c", "regressors": "v"},
    }
    assert [spelled(model.terms) for model in study(models=models).models] == [
        ["x", "z", "w"],
        ["x", "z"],
        ["v"],
    ]


def test_vary(spec):
    grid = named(spec, "grid")
    assert [model.name for model in grid] == [
        "grid[]",
        "grid[household]",
        "grid[region]",
        "grid[household+region]",
    ]
    assert [len(model.terms) for model in grid] == [3, 5, 4, 6]
    assert spelled(grid[0].varied_terms) == ["income", "city", "state"]
    assert grid[0].same_sample_as == tuple(named(spec, "full"))


def test_shared_samples_are_transitive_and_match_by_outcome():
    defaults = {"outcome": ["y", "v"], "regressors": []}
    models = {"a": {"same_sample_as": "b"}, "b": {"same_sample_as": ["a", "c"]}, "c": {}}
    others = study(defaults=defaults, models=models).models[1].same_sample_as
    assert [(other.name, other.outcome, other.same_sample_as) for other in others] == [
        ("b", "v", ()),
        ("c", "v", ()),
    ]


def test_selection_has_the_same_regressors_by_default(spec):
    [two] = named(spec, "two")
    assert (two.equations[0].outcome, two.equations[0].terms) == ("works", two.terms)


@pytest.mark.parametrize(
    ("se", "kind", "cluster"),
    [
        ("robust", "cluster", ("id",)),
        ("classical", "classical", ()),
        ({"bootstrap": 9}, "bootstrap", ("id",)),
        ({"cluster": "state"}, "cluster", ("state",)),
    ],
)
def test_errors_in_a_panel(se, kind, cluster):
    [model] = study(data={"panel": "id"}, models={"m": {"se": se}}).models
    assert (model.se.kind, model.se.cluster) == (kind, cluster)


def test_default_quantities():
    spec = study(models={"m": {}, "t": {"limits": {"lower": 0}}})
    assert spec.default_quantities
    assert {
        name: (quantity.scale, quantity.models) for name, quantity in spec.quantities.items()
    } == {
        "effects": (None, None),
        "effects_mean": ("mean", ("t",)),
        "effects_conditional_mean": ("conditional_mean", ("t",)),
    }
    assert [applies(spec.quantities["effects_mean"], model, "tobit") for model in spec.models] == [
        False,
        True,
    ]
    assert (study(quantities={}).quantities, study(quantities={}).default_quantities) == ({}, False)


def test_short_forms_of_quantities_and_tables(spec):
    ame, risk = spec.quantities["ame"], spec.quantities["risk"]
    assert (ame.of, ame.at.values, ame.at.others_at_means) == (
        {"educ": None, "exper": ("5", "10")},
        {},
        True,
    )
    assert (risk.at.values, risk.at.others_at_means) == (
        {"educ": ("12", "16"), "city": ("Urban",)},
        True,
    )
    main, both = spec.tables.values()
    assert [panel.quantity for panel in (main.quantity, *both.panels)] == [
        "ame",
        "coefficients",
        "ame",
    ]
    assert [(row.name, row.multiply) for row in main.rows] == [("educ", 1), ("exper", 10)]
    assert (main.stars, both.stars, main.notes) == (False, (0.05, 0.01), ("A note.",))


def test_python_values():
    quantity = {"type": "effects", "per_term": True, "at": {"x": np.array([0.1, 2]), "z": range(2)}}
    spec = study(
        data=Path("a.csv"), variables={"z": {"levels": {0: "No"}}}, quantities={"q": quantity}
    )
    assert spec.quantities["q"].at.values == {"x": ("0.1", "2.0"), "z": ("0", "1")}
    assert (spec.quantities["q"].per_term, spec.data.file, spec.variables["z"].levels) == (
        True,
        "a.csv",
        {"0": "No"},
    )


def test_variable_uses(spec):
    uses = variable_uses(spec)
    expected = "age educ kids mother city income state hours cap exper firm w wage works union"
    expected += " year sex family treated lat lon"
    assert sorted({name for name, _ in uses}) == sorted(expected.split())
    assert [place.line for name, place in uses if name in ("wage", "sex")] == [27, 33]


def test_json_schema_takes_short_forms_and_refuses_typos():
    validator = jsonschema.Draft202012Validator(json_schema())
    validator.check_schema(validator.schema)
    validator.validate(yaml.load(PATH.read_text(encoding="utf-8"), Loader=yaml.SafeLoader))
    for wrong in (
        {"model": {}},
        {"defaults": {"se": "robst"}},
        {"quantities": {"q": {"type": "test", "of": "x"}}},
    ):
        assert not validator.is_valid(wrong)
