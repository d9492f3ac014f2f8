"""Random effects, predictions and tests of a model."""

from differential.draw.chance import happens, pick, pick_some

SCALES = {
    "ols": ["mean"],
    "lpm": ["probability"],
    "logit": ["probability", "probability", "probability", "index", "odds"],
    "probit": ["probability", "probability", "probability", "index"],
    "tobit": ["probability", "mean", "mean", "conditional_mean", "index"],
    "poisson": ["mean", "mean", "mean", "index"],
    "negative_binomial": ["mean", "mean", "probability"],
}
GROUPS = ["female", "team", "e", "g", "k"]


def draw_quantities(random, model, values):
    """`values` holds the points at which each variable may be set."""
    quantities = {"ame": {"type": "effects", **_draw_scale(random, model)}}
    if "controls" in model:
        del quantities["ame"]  # it would have a row for each unit
    for name in "first", "second", "third":
        draw = pick(random, [_draw_effects, _draw_predictions]) if values else _draw_predictions
        quantities[name] = draw(random, model, values)
    if happens(random, 0.3):
        quantities["joint"] = {"type": "test", "terms": pick_some(random, model["regressors"], 2)}
    return quantities


def _draw_effects(random, model, values):
    of, *others = pick_some(random, list(values), 2)
    quantity = {"type": "effects", "of": [of]}
    if of in ("x", "z", "age") and happens(random, 0.4):
        quantity["of"] = {of: values[of]}
    products = {"d*e": "d:e", "treat*post": "treat:post"}
    for written, product in products.items():
        if written in model["regressors"] and happens(random, 0.3):
            return {"type": "effects", "of": [product], **_draw_scale(random, model)}

    # A step is not set beside its source: the two would contradict each other.
    free = {name: values[name] for name in others if {name, of} != {"age", "old"}}
    return quantity | _draw_average(random, model, free)


def _draw_predictions(random, model, values):
    chosen = pick_some(random, list(values), pick(random, [0, 1, 1, 1, 2]))
    if set(chosen) in ({"age", "old"}, {"school", "college"}):
        chosen.pop()
    free = {name: values[name] for name in chosen}
    return {"type": "predictions"} | _draw_average(random, model, free)


def _draw_average(random, model, free):
    """The keys that effects and predictions share."""
    keys = _draw_scale(random, model)
    at = dict(free) if happens(random, 0.8) else {}
    points = max(map(len, at.values()), default=1)
    if happens(random, 0.2):
        at = at | {"others": "means"} if at else "means"
    if at:
        keys["at"] = at
    if happens(random, 0.35):
        keys["by"] = [pick(random, [name for name in GROUPS if name not in free])]
    if (points > 1 or "by" in keys) and happens(random, 0.5):
        keys["compare"] = pick(random, ["difference", "difference", "ratio"])
    if model["se"] != "classical" and happens(random, 0.25):
        keys["population"] = happens(random, 0.75)
    return keys


def _draw_scale(random, model):
    scale = pick(random, SCALES[pick(random, model["estimators"])])
    estimators = [name for name in model["estimators"] if scale in SCALES[name]]
    return {"scale": scale, "estimators": estimators}
