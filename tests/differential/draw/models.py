"""A random model, put together from blocks of terms and from independent choices of its keys."""

from dataclasses import dataclass, field

from differential.draw.chance import happens, pick, pick_some


@dataclass(frozen=True)
class Block:
    """Terms that go together, and the values at which `at` may set their variables."""

    terms: list[str]
    values: dict[str, list] = field(default_factory=dict)
    needs_absorb: bool = False


X, Z, AGE, BOTH = [-0.5, 1.5], [1, 2.5], [55, 65], [0, 1]

# A model takes at most one block of a family, so that no two of its blocks share a variable.
FAMILIES = [
    [
        Block(["x"], {"x": X}),
        Block(["x", "x^2", "d"], {"x": X, "d": BOTH}),
        Block(["x*d"], {"x": X, "d": BOTH}),
        Block(["x", "d", "x_d"], {"x": X, "d": BOTH}),
        Block(["d*e"], {"d": BOTH, "e": BOTH}),
        Block(["d", "e", "both"], {"d": BOTH, "e": BOTH}),
        Block(["x", "mean(x, unit)"]),
    ],
    [
        Block(["log(z)"], {"z": Z}),
        Block(["z", "log_z"], {"z": Z}),
        Block(["z", "z_cubed"], {"z": Z}),
    ],
    [
        Block(["age", "agesq"], {"age": AGE}),
        Block(["age", "old"], {"age": AGE, "old": BOTH}),
        Block(["age", "age > 58"], {"age": AGE}),
        Block(["age*old"], {"age": AGE}),
    ],
    [
        Block(["g"], {"g": ["a", "c"]}),
        Block(["g*half"], {"g": ["b", "a"], "half": BOTH}),
        Block(["is_b", "is_c"], {"is_b": BOTH}),
        Block(["school", "college"], {"school": BOTH, "college": [1]}),
    ],
    [
        Block(["treat*post"], {"treat": BOTH, "post": BOTH}),
        Block(["treat_post", "treat", "post"], {"treat": BOTH, "post": BOTH}),
        Block(["treat:k"], needs_absorb=True),
        Block(["female"], {"female": BOTH}),
        Block(["factor(k)"], {"k": [0, 2]}),
    ],
    # These often separate the outcome.
    [
        Block(["h"], {"h": ["q", "r"]}),
        Block(["h"], {"h": ["p", "q"]}),
        Block(["rare"], {"rare": BOTH}),
        Block(["dose"], {"dose": [0, 1]}),
    ],
    # One cluster, or one row, identifies these.
    [Block(["law"], {"law": BOTH}), Block(["lone"])],
]
ACROSS_FAMILIES = Block(["x", "age", "old", "old_x"], {"x": X, "age": AGE})

COUNTS = ["poisson", "poisson", "negative_binomial"]
ABSORBED = [["unit"], ["unit"], ["unit", "period"], ["state"], ["shop"], ["state:k"]]
CLUSTERS = ["unit", "unit", "state", "shop", ["unit", "period"], ["state", "shop"]]


def draw_model(random, of_counts=False):
    """The model's keys, and the values that its variables may be set to."""
    if of_counts:
        model = {"outcome": "y", "estimators": [pick(random, COUNTS)]}
    else:
        model = {"outcome": "y", **_draw_estimators(random)}
    can_absorb = {"tobit", "negative_binomial"}.isdisjoint(model["estimators"])
    if can_absorb and happens(random, 0.45):
        model["absorb"] = pick(random, ABSORBED)

    blocks = _draw_blocks(random, model)
    model["regressors"] = [term for block in blocks for term in block.terms]
    if "treat:k" in model["regressors"]:
        model["absorb"] = ["unit", "k"]
    if "absorb" not in model and happens(random, 0.15):
        model["controls"] = [pick(random, ["factor(state)", "factor(unit)"])]

    is_linear = set(model["estimators"]) <= {"ols", "lpm"}
    model |= _draw_weights(random, is_linear)
    model["se"] = _draw_errors(random, model, is_linear)
    model |= _draw_rows(random)
    values = {name: points for block in blocks for name, points in block.values.items()}
    return model, values


def _draw_estimators(random):
    limits = pick(random, [{"lower": 0.5}, {"upper": 1.5}, {"lower": 0, "upper": 2}])
    options = [
        {"estimators": ["ols"]},
        {"estimators": ["lpm"]},
        {"estimators": ["lpm", "logit"]},
        {"estimators": ["logit"]},
        {"estimators": ["probit"]},
        {"estimators": ["tobit"], "limits": limits},
        {"estimators": ["tobit", pick(random, ["ols", "lpm", "probit"])], "limits": limits},
    ]
    return pick(random, options)


def _draw_blocks(random, model):
    if happens(random, 0.05):
        return [ACROSS_FAMILIES]
    blocks = []
    for family in pick_some(random, FAMILIES, random.integers(2, 4)):
        allowed = [block for block in family if "absorb" in model or not block.needs_absorb]
        blocks.append(pick(random, allowed))
    return blocks


def _draw_weights(random, is_linear):
    kinds = [{"sampling": "w"}, {"frequency": "copies"}]
    if is_linear:
        kinds.append({"analytic": "w"})
    return {"weights": pick(random, kinds)} if happens(random, 0.5) else {}


def _draw_errors(random, model, is_linear):
    if happens(random, 0.5):
        return {"cluster": pick(random, CLUSTERS)}
    rules = ["robust"]
    if "sampling" not in model.get("weights", {}):
        rules.append("classical")
    if is_linear:
        rules += ["hc2", "hc3"]
    return pick(random, rules)


def _draw_rows(random):
    keys = {}
    if happens(random, 0.2):
        keys["where"] = pick(random, ["z < 2.7", "shop != 4", "x > -1.5"])
    if happens(random, 0.15):
        keys["split"] = {"all": True, "some": pick(random, ["unit >= 5", "shop > 1"])}
    return keys
