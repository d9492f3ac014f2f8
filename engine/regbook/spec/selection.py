"""Which columns a quantity, table or figure is for."""

from regbook.spec.schema import Selective
from regbook.spec.study import Model


def applies(selective: Selective, model: Model, estimator: str) -> bool:
    """A model with `vary` is named as a whole by its entry, or one subset at a time as `name[a+b]`."""
    named = (
        selective.models is None
        or model.entry in selective.models
        or model.name in selective.models
    )
    return named and (selective.estimators is None or estimator in selective.estimators)
