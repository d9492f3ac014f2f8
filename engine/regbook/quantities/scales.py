"""The scale on which a column's predictions are taken."""

from collections.abc import Sequence
from dataclasses import dataclass

from regbook.arrays import Floats
from regbook.design.response import Response
from regbook.expressions.parse import parse
from regbook.expressions.tree import names
from regbook.model.fit import Fit
from regbook.model.jet import Jet, RowFunction, is_zero
from regbook.model.symbolic import Symbolic
from regbook.spec.references import SCALES
from regbook.spec.study import Model, Spec

HECKMAN = ("heckman", "heckman_twostep")
INGREDIENTS = {"p": "probability", "xb": "index"}


@dataclass(frozen=True)
class Scale:
    """Found anew in each fit, so that it serves bootstrap replicates too."""

    name: str
    logged: bool = False

    def function(self, fit: Fit) -> RowFunction:
        plain = fit.scales[self.name] if self.name in fit.scales else _custom(self.name, fit)
        return (lambda response, eta: _log(plain(response, eta))) if self.logged else plain

    def predicting(self, fit: Fit, *, stay_certain: bool = True) -> Fit:
        """The fit on the rows that have this prediction. A row that is sure to be selected has a mean that moves with
        its regressors, unless the values that a quantity sets take that certainty away."""
        has_mean = stay_certain and self.name in ("mean", "conditional_mean")
        if fit.design.response.certain is not None and not has_mean and 1 in self.indices(fit):
            fit = fit.certain_as_separated
        return (
            fit
            if fit.design.complete is None or 0 not in self.indices(fit)
            else fit.on_complete_rows
        )

    def indices(self, fit: Fit) -> list[int]:
        """Those that it depends on: the probability of being selected ignores the outcome's equation."""
        if not any(index.equation for index in fit.indices):
            return list(range(len(fit.indices)))
        jet = self.function(fit)(fit.design.response[:1], fit.eta(slice(1)))
        return [m for m, slope in enumerate(jet.first) if not is_zero(slope)]

    def limits(self, fit: Fit) -> Floats | None:
        """The predictions of the rows lost to separation, where those are finite."""
        return fit.separated.limits.get(self.name) if fit.separated and not self.logged else None


def default_scale(model: Model) -> str:
    """A Heckman model is about its outcome, unless it stands beside others that model being inside the limits."""
    heckman = [name in HECKMAN for name in model.estimators]
    return (
        "mean"
        if "ols" in model.estimators or (all if model.limits else any)(heckman)
        else "probability"
    )


def choose_scale(wanted: str | None, model: Model, fit: Fit, spec: Spec) -> Scale | None:
    """None if this fit does not have the scale."""
    if wanted is None:
        own = (name for name in fit.scales if name != "index")
        wanted = default_scale(model) if default_scale(model) in fit.scales else next(own, None)
    if wanted is None or wanted in fit.scales:
        return Scale(wanted) if wanted else None
    if wanted in _known(spec):
        return None
    return (
        Scale(wanted)
        if all(INGREDIENTS[name] in fit.scales for name in names(parse(wanted)))
        else None
    )


def _known(spec: Spec) -> tuple[str, ...]:
    return (
        *SCALES,
        *(name for likelihood in spec.likelihoods.values() for name in likelihood.scales),
    )


def _custom(expression: str, fit: Fit) -> RowFunction:
    node = parse(expression)
    arguments = names(node)
    symbolic = Symbolic.of(node, arguments)

    def scale(response: Response, eta: Sequence[Floats]) -> Jet:
        inner = {name: fit.scales[INGREDIENTS[name]](response, eta) for name in arguments}
        return symbolic.jet({name: jet.value for name, jet in inner.items()}).of(*inner.values())

    return scale


def _log(jet: Jet) -> Jet:
    """A negative prediction has no log, and so no elasticity: 0 x NaN passes that on to the slope."""
    logged = jet.log()
    first = [slope if is_zero(slope) else slope + 0 * logged.value for slope in logged.first]
    return Jet(logged.value, first, logged.second)
