"""Which tables a spec gets, and which specs they draw on.

Snakemake must know every output before anything is fitted, so all this follows from the spec alone.
"""

from regbook.spec.selection import applies
from regbook.spec.study import Model, Spec


def table_names(spec: Spec) -> list[str]:
    """Every table of the spec, in order. Each is written, even if no column has numbers for it."""
    names = _default_tables(spec) if spec.tables is None else list(spec.tables)
    names += [f"{model.varied_from}_specifications" for model in spec.models if model.varied_from]
    return list(dict.fromkeys(names))


def _default_tables(spec: Spec) -> list[str]:
    # The subsets of `vary` have a table of their own, and join another only where it names them.
    models = [model for model in spec.models if not model.varied_from]
    names = []
    if models and spec.default_quantities:
        names.append("main")
    if models:
        names.append("coefficients")
    fits = [(model, estimator) for model in models for estimator in model.estimators]
    for name, quantity in spec.quantities.items():
        has_columns = any(applies(quantity, model, estimator) for model, estimator in fits)
        if quantity.type == "summary" or (has_columns and quantity.type != "scores"):
            names.append(name)
    if any(has_tobit_check(model) for model in models):
        names.append("tobit_check")
    return names


def has_tobit_check(model: Model) -> bool:
    """Whether the model's Tobit can be set beside its probit.

    Between two limits, or with limits that vary, being inside is no probit in the same regressors.
    """
    if model.varied_from or not model.limits or not {"probit", "tobit"} <= set(model.estimators):
        return False
    limits = [limit for limit in (model.limits.lower, model.limits.upper) if limit is not None]
    return len(limits) == 1 and not isinstance(limits[0], str)


def other_specs(spec: Spec) -> list[str]:
    """The specs that its tables take columns from: `wages` for the column `wages/full.probit`."""
    names = []
    for table in (spec.tables or {}).values():
        names += [reference.rpartition("/")[0] for reference in table.references]
    return [name for name in dict.fromkeys(names) if name not in ("", spec.name)]
