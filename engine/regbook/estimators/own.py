"""An estimator from a spec's `likelihoods`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from regbook.arrays import Floats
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


@dataclass(frozen=True)
class Own:
    name: str
    loglik: Written
    scales: Mapping[str, Written]
    place: Place

    def likelihood(self, design: Design) -> IndexLikelihood:
        constants = [design.constant] * len(self.loglik.parameters)
        return IndexLikelihood.on(design, self.loglik, design.regressors, *constants)

    def fit(self, whole: Design, solve: Solver) -> Fit:
        start = cache(lambda design: starting_values(self.loglik, design))
        problem = Problem(
            lambda design: sides(self.loglik, design, start(design)), self.likelihood, start
        )
        try:
            solution = solve_without_separated(whole, problem, solve)
        except NoEstimateError:
            self._require_finite(whole, start(whole))
            raise
        design, optimum = solution.design, solution.optimum
        scalars = (
            Equation.parameter(design, {f"({name})": AS_IS}) for name in self.loglik.parameters
        )
        fit = Fit(
            design,
            [Equation(design.regressors), *scalars],
            optimum.parameters,
            optimum.information,
            scores=lambda rows: solution.likelihood.jet(optimum.parameters, rows).first,
            scales=self._scales(design),
            statistics=lambda: self._statistics(design, optimum.loglik),
            notes=solution.notes,
        )
        if solution.separation is None:
            return fit
        far = 1e4 * far_index(whole)
        scales = {
            name: self._with_limits(name, scale, far)
            for name, scale in self._scales(design).items()
        }
        return replace(fit, scales=scales, separation=replace(solution.separation, far=far))

    def _scales(self, design: Design) -> dict[str, Written]:
        """An event's likelihood implies its probability, and so its mean."""
        scales = dict(self.scales)
        if self.loglik.of_event:
            implied = replace(
                self.loglik, node=call("exp", substitute(self.loglik.node, {"y": Number(1.0)}))
            )
            of_event = design.model.limits or is_binary(design.model, design.sample)
            mean = (
                scales.setdefault("probability", implied)
                if of_event
                else scales.get("probability", implied)
            )
            scales |= {} if design.model.limits or "mean" in scales else {"mean": mean}
        return {**scales, "index": scales.get("index", replace(self.loglik, node=Name("xb")))}

    def _with_limits(self, name: str, scale: Written, far: float) -> RowFunction:
        """The scale, made constant far out if it has stopped moving there."""

        def function(response: Response, eta: Sequence[Floats]) -> Jet:
            jet, beyond = scale(response, eta), np.abs(eta[0]) > far / 2
            if not beyond.any():
                return jet
            scalars = [float(each[0]) for each in eta[1:]]
            side = np.sign(eta[0])
            limit, further = (scale.value(response, side * k * 1e6 * far, scalars) for k in (1, 2))
            if name == "probability" and self.loglik.of_event:
                # A formula that overflows there still tends to 0 or 1.
                rises = np.diff(scale.value(Response(np.zeros(2)), np.array([0.1, 0.9]), scalars))
                limit = further = np.where(np.isfinite(limit), limit, side * rises > 0)
            return jet.constant_where(beyond & np.isclose(limit, further), limit)

        return function

    def _statistics(self, design: Design, loglik: float) -> Statistics:
        bare = replace(design, regressors=design.constant)
        if self.loglik.of_event and np.isin(design.response.y, (0, 1)).all():
            share, rows = (
                design.mean(design.response.y),
                np.r_[design.response.y.argmin(), design.response.y.argmax()],
            )
            bare = replace(
                bare.take(rows), weights=design.total_weight * np.array([1 - share, share])
            )
        null = maximize(self.likelihood(bare), starting_values(self.loglik, bare))
        columns = design.regressors.matrix.width
        width = columns + len(self.loglik.parameters)
        return likelihood_statistics(
            design, loglik, null.loglik if null.converged else np.nan, width, columns - 1
        )

    def _require_finite(self, design: Design, start: Floats) -> None:
        jet = self.likelihood(design).jet(start, slice(None))
        for what, parts in (
            ("value", [jet.value]),
            ("derivative", [*jet.first, *(a for r in jet.second for a in r)]),
        ):
            if (broken := ~np.isfinite(per_row(sum(parts), design.rows))).any():
                raise refusal(
                    f"The log likelihood '{self.name}' has no finite {what} in {np.count_nonzero(broken):,} rows of "
                    f"model '{design.model.entry}' at any start tried, as where y is {design.response.y[broken][0]:g}.",
                    "Look for a log of zero or less, or a division by zero; `ifelse` can set such rows apart.",
                    self.place,
                )


def own_estimator(spec: Spec, name: str) -> Estimator:
    entry, place = spec.likelihoods[name], spec.place("likelihoods", name, "loglik")
    loglik = Written(parse(entry.loglik), entry.parameters)
    scales = {scale: Written(parse(text), entry.parameters) for scale, text in entry.scales.items()}
    if faults := [
        *_unknown_names(spec, name, loglik, scales),
        *_absent_limits(spec, name, loglik, scales),
    ]:
        raise RegbookError(*faults)
    method = f"{name}: maximum likelihood, where a row's log likelihood is {entry.loglik}."
    traits = Traits(parameters={f"({each})": each for each in entry.parameters})
    fit = Own(name, loglik, scales, place).fit
    return Estimator(name, name, method, _outcome(spec, name, loglik), fit, traits)


def _outcome(spec: Spec, name: str, loglik: Written) -> Outcome:
    """A likelihood for an event gets the y that probit would: with `limits`, being inside them."""
    if not loglik.of_event:
        return "amount"
    limited = any(model.limits for model in spec.models if name in model.estimators)
    return "share" if loglik.of_share and not limited else "event"


def _unknown_names(
    spec: Spec, name: str, loglik: Written, scales: Mapping[str, Written]
) -> Iterator[Fault]:
    for taken in sorted({*LIMITS, "intercept"}.intersection(loglik.parameters)):
        yield Fault(
            f"A parameter cannot be called '{taken}'.",
            "Rename it.",
            spec.place("likelihoods", name, "parameters"),
        )
    known = ("xb", *loglik.parameters, *LIMITS)
    written: list[tuple[tuple[str, ...], Node, tuple[str, ...]]] = [
        (("loglik",), loglik.node, ("y", *known))
    ]
    written += [(("scales", key), scale.node, known) for key, scale in scales.items()]
    for keys, node, allowed in written:
        for unknown in (each for each in names(node) if each not in allowed):
            cause = f"likelihoods.{name}.{'.'.join(keys)} cannot use '{unknown}'."
            remedy = (
                f"{did_you_mean(unknown, allowed)} A scalar to estimate belongs in `parameters`."
            )
            yield Fault(cause, remedy, spec.place("likelihoods", name, *keys))


def _absent_limits(
    spec: Spec, name: str, loglik: Written, scales: Mapping[str, Written]
) -> Iterator[Fault]:
    if any(each.uses_limits for each in (loglik, *scales.values())):
        for model in (
            model for model in spec.models if name in model.estimators and not model.limits
        ):
            cause = f"Model '{model.entry}' has no `limits`, which the likelihood '{name}' uses."
            yield Fault(cause, "Add them, as in `limits: {lower: 0}`.", model.place("estimators"))
