"""A smooth function of a column's coefficients."""

from regbook.data.dataset import Dataset
from regbook.errors import NoEstimateError, located, refusal
from regbook.expressions.parse import parse
from regbook.expressions.tree import names
from regbook.inference.infer import NOT_ESTIMABLE
from regbook.quantities.formulas import check_formula, formula_in, measure
from regbook.quantities.request import Measured, Request
from regbook.spec.schema import Combination
from regbook.spec.study import Spec


def check(spec: Spec, name: str, quantity: Combination, dataset: Dataset) -> None:
    """Refuses a formula that is not one in the models' coefficients."""
    with located(spec.place("quantities", name, "of")):
        if not names(parse(quantity.of)):
            cause = f"'{quantity.of}' uses no coefficient."
            raise refusal(cause, "Write it as in -exper / (2 * expersq).")
        check_formula(spec, quantity, quantity.of, dataset)


def answer(request: Request, quantity: Combination) -> Measured | None:
    """The formula's value in one column; None if that lacks one of its coefficients."""
    formula = formula_in(request, quantity.of)
    if formula is None:
        return None
    if formula.dropped:
        raise NoEstimateError(NOT_ESTIMABLE)
    return request.rows(lambda fit: measure([formula], fit))
