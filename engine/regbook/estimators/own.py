"""An estimator from a spec's `likelihoods`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from regbook.arrays import Floats, Numbers
from regbook.design.design import Design
from regbook.design.response import Response, is_binary
from regbook.errors import Fault, NoEstimateError, Place, RegbookError, did_you_mean, refusal
from regbook.expressions.parse import parse
from regbook.expressions.tree import Name, Node, Number, call, names, substitute
from regbook.model.estimates import AS_IS
from regbook.model.estimator import Estimator, Outcome
from regbook.model.fit import Equation, Fit, Statistics
from regbook.model.jet import Jet, RowFunction, per_row
from regbook.model.likelihood import IndexLikelihood, likelihood_statistics
from regbook.model.newton import Solver, maximize
from regbook.model.separation.finding import Problem, solve_without_separated
from regbook.model.written import LIMITS, Written, far_index, sides, starting_values
from regbook.results.records import Traits
from regbook.spec.study import Spec

FAR = 1e4  # separated rows are put this many times beyond `far_index`
FARTHER = 1e6  # times that, where a scale is tried for its limit


@dataclass(frozen=True)
class Own:
    """A likelihood that a spec defines, with its scales."""

    name: str
    loglik: Written
    scales: Mapping[str, Written]
    place: Place  # of its `loglik`

    def likelihood(self, design: Design) -> IndexLikelihood:
        """The likelihood of a design, with an index on a constant for each parameter."""
        constants = [design.constant] * len(self.loglik.parameters)
        return IndexLikelihood.on(design, self.loglik, design.regressors, *constants)

    def fit(self, whole: Design, solve: Solver) -> Fit:
        """Maximizes the likelihood, on the rows that are not predicted perfectly."""
        start = cache(partial(starting_values, self.loglik))

        def sides_at_start(design: Design) -> Floats:
            return sides(self.loglik, design, start(design))

        problem = Problem(sides_at_start, self.likelihood, start)
        try:
            solution = solve_without_separated(whole, problem, solve)
        except NoEstimateError:
            self._require_finite(whole, start(whole))  # a fault in the formula may be why
            raise
        design = solution.design
        optimum = solution.optimum

        equations = [Equation(design.regressors)]
        for parameter in self.loglik.parameters:
            equations.append(Equation.parameter(design, {f"({parameter})": AS_IS}))

        written_scales = self._scales(design)
        scales: dict[str, RowFunction] = dict(written_scales)
        separation = solution.separation
        if separation is not None:
            far = FAR * far_index(whole)
            separation = replace(separation, far=far)
            for name, scale in written_scales.items():
                scales[name] = self._with_limits(name, scale, far)

        return Fit(
            design,
            equations,
            optimum.parameters,
            optimum.information,
            scores=lambda rows: solution.likelihood.jet(optimum.parameters, rows).first,
            curvatures=lambda rows: solution.likelihood.jet(optimum.parameters, rows).second,
            scales=scales,
            statistics=lambda: self._statistics(design, optimum.loglik),
            separation=separation,
            notes=solution.notes,
        )

    def _scales(self, design: Design) -> dict[str, Written]:
        """The scales as written, then those that the likelihood implies, then the index."""
        scales = dict(self.scales)
        if self.loglik.of_event:
            # An event's likelihood at y = 1 is its probability, and so its mean.
            at_one = substitute(self.loglik.node, {"y": Number(1.0)})
            implied = replace(self.loglik, node=call("exp", at_one))
            probability = scales.get("probability", implied)
            if design.model.limits or is_binary(design.model, design.sample):
                scales["probability"] = probability
            if not design.model.limits:
                scales.setdefault("mean", probability)
        scales.setdefault("index", replace(self.loglik, node=Name("xb")))
        return scales

    def _with_limits(self, name: str, scale: Written, far: float) -> RowFunction:
        """The scale, made constant far out if it has stopped moving there."""

        def limited(response: Response, eta: Sequence[Floats]) -> Jet:
            jet = scale(response, eta)
            beyond = np.abs(eta[0]) > far / 2
            if not beyond.any():
                return jet

            scalars = [float(index[0]) for index in eta[1:]]
            side = np.sign(eta[0])
            limit = scale.value(response, side * FARTHER * far, scalars)
            further = scale.value(response, side * 2 * FARTHER * far, scalars)
            if name == "probability" and self.loglik.of_event:
                # A formula that overflows there still tends to 0 or 1.
                low, high = scale.value(Response(np.zeros(2)), np.array([0.1, 0.9]), scalars)
                tends_to_one = side * (high - low) > 0
                limit = np.where(np.isfinite(limit), limit, tends_to_one)
                further = limit
            has_stopped = beyond & np.isclose(limit, further)
            return jet.constant_where(has_stopped, limit)

        return limited

    def _statistics(self, design: Design, loglik: float) -> Statistics:
        columns = design.regressors.matrix.width
        parameters = columns + len(self.loglik.parameters)
        null = self._null_loglik(design)
        return likelihood_statistics(design, loglik, null, parameters, slopes=columns - 1)

    def _null_loglik(self, design: Design) -> float:
        """The maximum with an intercept alone; NaN if none is found."""
        y = design.response.y
        bare = replace(design, regressors=design.constant)
        if self.loglik.of_event and np.isin(y, (0, 1)).all():
            # One row with each outcome stands for all.
            share = design.mean(y)
            two_rows = bare.take(np.array([y.argmin(), y.argmax()]))
            bare = replace(two_rows, weights=design.total_weight * np.array([1 - share, share]))
        optimum = maximize(self.likelihood(bare), starting_values(self.loglik, bare))
        return optimum.loglik if optimum.converged else np.nan

    def _require_finite(self, design: Design, start: Floats) -> None:
        """Refuses a formula whose value or derivatives are not finite at the start."""
        jet = self.likelihood(design).jet(start, slice(None))
        derivatives = list(jet.first)
        for row in jet.second:
            derivatives.extend(row)
        self._require_finite_rows(design, "value", jet.value)
        self._require_finite_rows(design, "derivative", sum(derivatives))

    def _require_finite_rows(self, design: Design, what: str, values: Numbers) -> None:
        broken = ~np.isfinite(per_row(values, design.rows))
        if not broken.any():
            return
        example = design.response.y[broken][0]
        raise refusal(
            f"The log likelihood '{self.name}' has no finite {what} in "
            f"{np.count_nonzero(broken):,} rows of model '{design.model.entry}' at any start "
            f"tried, as where y is {example:g}.",
            "Look for a log of zero or less, or a division by zero; `ifelse` can set such rows "
            "apart.",
            self.place,
        )


def own_estimator(spec: Spec, name: str) -> Estimator:
    """The estimator that an entry of `likelihoods` defines. It raises that entry's faults."""
    entry = spec.likelihoods[name]
    loglik = Written(parse(entry.loglik), entry.parameters)
    scales = {}
    for scale, text in entry.scales.items():
        scales[scale] = Written(parse(text), entry.parameters)

    faults = list(_name_faults(spec, name, loglik, scales))
    faults.extend(_absent_limits(spec, name, loglik, scales))
    if faults:
        raise RegbookError(*faults)

    own = Own(name, loglik, scales, spec.place("likelihoods", name, "loglik"))
    labels = {f"({parameter})": parameter for parameter in entry.parameters}
    return Estimator(
        name=name,
        title=name,
        method=f"{name}: maximum likelihood, where a row's log likelihood is {entry.loglik}.",
        outcome=_outcome(spec, name, loglik),
        fit=own.fit,
        traits=Traits(parameters=labels),
    )


def _outcome(spec: Spec, name: str, loglik: Written) -> Outcome:
    """A likelihood for an event gets the y that probit would: with `limits`, being inside them."""
    if not loglik.of_event:
        return "amount"
    limited = any(model.limits for model in spec.models if name in model.estimators)
    return "share" if loglik.of_share and not limited else "event"


def _name_faults(
    spec: Spec, name: str, loglik: Written, scales: Mapping[str, Written]
) -> Iterator[Fault]:
    """Parameters whose name is taken, and names in the formulas that mean nothing."""
    for taken in ("intercept", *LIMITS):
        if taken in loglik.parameters:
            place = spec.place("likelihoods", name, "parameters")
            yield Fault(f"A parameter cannot be called '{taken}'.", "Rename it.", place)

    known = ("xb", *loglik.parameters, *LIMITS)
    yield from _unknown_names(spec, (name, "loglik"), loglik.node, ("y", *known))
    for key, scale in scales.items():
        yield from _unknown_names(spec, (name, "scales", key), scale.node, known)


def _unknown_names(
    spec: Spec, keys: tuple[str, ...], node: Node, known: tuple[str, ...]
) -> Iterator[Fault]:
    """`keys` leads from `likelihoods` to the formula."""
    for used in names(node):
        if used not in known:
            cause = f"likelihoods.{'.'.join(keys)} cannot use '{used}'."
            remedy = f"{did_you_mean(used, known)} A scalar to estimate belongs in `parameters`."
            yield Fault(cause, remedy, spec.place("likelihoods", *keys))


def _absent_limits(
    spec: Spec, name: str, loglik: Written, scales: Mapping[str, Written]
) -> Iterator[Fault]:
    """Models without the limits that the formulas use."""
    formulas = (loglik, *scales.values())
    if not any(formula.uses_limits for formula in formulas):
        return
    for model in spec.models:
        if name in model.estimators and not model.limits:
            cause = f"Model '{model.entry}' has no `limits`, which the likelihood '{name}' uses."
            yield Fault(cause, "Add them, as in `limits: {lower: 0}`.", model.place("estimators"))
