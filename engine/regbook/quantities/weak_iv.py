"""Anderson and Rubin's test and confidence set, which hold however weak the instruments are."""

from dataclasses import replace

from regbook.data.dataset import Dataset
from regbook.errors import NoEstimateError, refusal
from regbook.inference.instrument_strength import InstrumentedFit
from regbook.quantities.request import Output, Request
from regbook.quantities.vocabulary import models_of
from regbook.results.records import Contrast, Subject, outer_ends
from regbook.spec.schema import WeakInstruments
from regbook.spec.study import Spec

NO_TEST = (
    "Not tested: the errors cannot measure the variance of every instrument's coefficient, as "
    "with too few clusters. Cluster at a finer level with the se key."
)
JOINT = (
    "With several endogenous regressors, the number is Anderson and Rubin’s F for all their "
    "coefficients being zero."
)


def check(spec: Spec, name: str, quantity: WeakInstruments, dataset: Dataset) -> None:
    """Some model must have instruments."""
    if not any(model.instruments for model in models_of(spec, quantity)):
        cause = f"'{name}' tests instruments, and none of its models has any."
        raise refusal(cause, "Give a model `endogenous` and `instruments`.")


def answer(request: Request, quantity: WeakInstruments) -> Output | None:
    """The 2SLS estimate, with the test that it is zero and the set of the values not rejected.

    With several endogenous regressors there is only the test that all are zero.
    """
    fit = request.fit
    if not (isinstance(fit, InstrumentedFit) and request.estimator.traits.linear):
        return None
    strength = fit.strength
    test, pieces = strength.anderson_rubin, strength.confidence_set
    if test is None:
        raise NoEstimateError(NO_TEST)

    design = strength.stages.design
    if len(design.endogenous_names) > 1:
        subject = Subject(contrast=Contrast("test", name="F"))
        row = replace(request.row("", test.value, test.df, test.p), subject=subject)
        return Output((row,), notes=(request.note(JOINT),))

    (name,), (column,) = design.endogenous_names, design.instruments.endogenous
    low, high = outer_ends(pieces or ())
    row = request.row(name, fit.coefficients[0][column], p=test.p)
    row = replace(row, statistic=test.value, low=low, high=high, pieces=pieces)
    return Output((row,), notes=(request.note("Tests and intervals are Anderson and Rubin’s."),))
