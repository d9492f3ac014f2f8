"""Newton's method with a line search: the one solver of every likelihood."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from regbook.arrays import Floats
from regbook.errors import NoEstimateError
from regbook.model.absorbed.eliminated import Eliminated

# A step's size is its root mean square effect on a row's index, in units of that row's information.
TOLERANCE = 1e-7  # the last step is still taken, so coefficients are good to about its square
ROUGH_TOLERANCE = 1e-2
MOST_STEPS = 200
MOST_HALVINGS = 40
STALLED_GAIN = 1e-7
UNDETERMINED = "The data do not determine all the coefficients."


@dataclass(frozen=True)
class Evaluation:
    loglik: float
    gradient: Floats
    information: Floats  # minus the Hessian
    effects: Eliminated | None = (
        None  # with fixed effects, `information` is the slopes' and this holds the rest
    )


class Objective(Protocol):
    @property
    def rows(self) -> int: ...

    @property
    def total_weight(self) -> float: ...

    def __call__(self, parameters: Floats) -> Evaluation: ...

    def thinned(self) -> "Objective | None":
        """The same likelihood on a small share of the rows, if that gives a cheaper way to start."""


@dataclass(frozen=True)
class Optimum:
    parameters: Floats
    loglik: float
    information: Floats
    converged: bool
    evaluated_at: Floats  # one step short of `parameters`; `settle` rebuilds all the rest from it
    effects: Eliminated | None = None

    def required(self) -> "Optimum":
        if not self.converged:
            raise NoEstimateError("The likelihood did not converge to a maximum.")
        return self


class Solver(Protocol):
    """`maximize`, or a stand-in that starts from earlier solutions. Unless `patient`, it stops once steps diverge."""

    def __call__(
        self, objective: Objective, start: Floats, /, *, patient: bool = True
    ) -> Optimum: ...


def maximize(objective: Objective, start: Floats, /, *, patient: bool = True) -> Optimum:
    return climb(objective, _rough_start(objective, start), patient=patient)


def _rough_start(objective: Objective, start: Floats) -> Floats:
    """A subsample may be separated or short of rank; then it is no help."""
    if (thin := objective.thinned()) is None:
        return start
    rough = climb(thin, _rough_start(thin, start), patient=False, tolerance=ROUGH_TOLERANCE)
    return rough.parameters if rough.converged else start


def climb(
    objective: Objective, start: Floats, *, patient: bool, tolerance: float = TOLERANCE
) -> Optimum:
    """Steps are measured by the information at the start. The current one would vanish along a diverging direction."""
    parameters, here = start, objective(start)
    if not _is_finite(here):
        return _stopped(parameters, here)
    metric = replace(here, information=_positive_definite(here.information)[0])
    previous = np.inf
    for _ in range(MOST_STEPS):
        step, concave = _newton_step(here)
        size = float(np.sqrt(abs(_quadratic(metric, step)) / objective.total_weight))
        if size < tolerance:
            return _finished(parameters, here, step) if concave else _stopped(parameters, here)
        gain = step @ here.gradient * objective.rows / objective.total_weight
        if not patient and gain < STALLED_GAIN and size > previous / 2:
            break
        if (better := _line_search(objective, parameters, here, step)) is None:
            break
        (parameters, here), previous = better, size
    return _stopped(parameters, here)


def settle(objective: Objective, evaluated_at: Floats, converged: bool) -> Optimum:
    """An earlier optimum again, bit for bit, from one pass over the rows."""
    here = objective(evaluated_at)
    return (
        _finished(evaluated_at, here, _newton_step(here)[0])
        if converged
        else _stopped(evaluated_at, here)
    )


def _finished(parameters: Floats, here: Evaluation, step: Floats) -> Optimum:
    loglik = here.loglik + float(step @ here.gradient) / 2
    return Optimum(parameters + step, loglik, here.information, True, parameters, here.effects)


def _stopped(parameters: Floats, here: Evaluation) -> Optimum:
    return Optimum(parameters, here.loglik, here.information, False, parameters)


def _is_finite(here: Evaluation) -> bool:
    return bool(np.isfinite(here.loglik + here.gradient.sum() + here.information.sum()))


def _line_search(
    objective: Objective, parameters: Floats, here: Evaluation, step: Floats
) -> tuple[Floats, Evaluation] | None:
    rounding = 1e-12 * (abs(here.loglik) + objective.total_weight)
    for halvings in range(MOST_HALVINGS):
        trial = parameters + step / 2**halvings
        there = objective(trial)
        if _is_finite(there) and there.loglik >= here.loglik - rounding:
            return trial, there
    return None


def _newton_step(here: Evaluation) -> tuple[Floats, bool]:
    information, concave = _positive_definite(here.information)
    if here.effects is None:
        return solve_symmetric(information, here.gradient), concave
    return here.effects.expand(
        solve_symmetric(information, here.effects.reduce(here.gradient)), here.gradient
    ), concave


def _quadratic(at: Evaluation, step: Floats) -> float:
    slopes = step[: len(at.information)]
    return float(slopes @ at.information @ slopes) + (
        at.effects.quadratic(step) if at.effects else 0.0
    )


def _positive_definite(information: Floats) -> tuple[Floats, bool]:
    """The information and True; or, where the likelihood is not concave, its like with positive curvatures."""
    scale = _scale(information)
    scaled = information / np.outer(scale, scale)
    try:
        if np.linalg.cholesky(scaled).diagonal().min(initial=1) > 1e-6:
            return information, True
    except np.linalg.LinAlgError:
        pass
    curvatures, directions = np.linalg.eigh(scaled)
    directions *= scale[:, None]
    return (directions * np.maximum(np.abs(curvatures), 1e-10)) @ directions.T, False


def require_definite(matrix: Floats) -> None:
    if not _positive_definite(matrix)[1]:
        raise NoEstimateError(UNDETERMINED)


def _scale(matrix: Floats) -> Floats:
    diagonal = np.sqrt(np.abs(matrix.diagonal()))
    return np.where(diagonal > 0, diagonal, 1.0)


def solve_symmetric(matrix: Floats, right: Floats) -> Floats:
    """A^-1 b, with A scaled to a unit diagonal so that the columns' units do not matter."""
    scale = _scale(matrix)
    try:
        return (np.linalg.solve(matrix / np.outer(scale, scale), (right.T / scale).T).T / scale).T
    except np.linalg.LinAlgError:
        raise NoEstimateError(UNDETERMINED) from None
