"""The rows of a model."""

import numpy as np

from differential.brute.expressions import evaluate, names_in


def select_rows(case, condition):
    """The complete rows of a subsample, without singletons. A frequency weight repeats its row."""
    model = case.spec["models"]["m"]
    data = case.data.copy()
    for name, variable in case.spec["variables"].items():
        if "from" in variable:
            data[name] = evaluate(variable["from"], data)

    for kept in model.get("where", True), condition:
        if kept is not True:
            data = data[evaluate(kept, data) == 1]
    data = data.dropna(subset=_needed(model))

    weights = model.get("weights", {})
    if "frequency" in weights:
        data = data.loc[data.index.repeat(data[weights["frequency"]])]
    return _without_singletons(data.reset_index(drop=True), model.get("absorb", []))


def cluster_names(model):
    rule = model["se"]
    return list(np.atleast_1d(rule["cluster"])) if isinstance(rule, dict) else []


def group_codes(data, written):
    """A number for each row's group, where `written` is a name or `a:b`."""
    return data.groupby(written.split(":")).ngroup().to_numpy()


def _needed(model):
    terms = [*model["regressors"], *model.get("controls", []), *model.get("absorb", [])]
    names = [name for term in terms for name in names_in(term)]
    return [model["outcome"], *names, *model.get("weights", {}).values(), *cluster_names(model)]


def _without_singletons(data, effects):
    for effect in effects:
        codes = group_codes(data, effect)
        is_alone = np.bincount(codes)[codes] == 1
        if is_alone.any():
            return _without_singletons(data[~is_alone], effects)
    return data.reset_index(drop=True)
