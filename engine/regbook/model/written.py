"""A log likelihood that a user wrote, and what can be learned of it by trying values."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regbook.arrays import Floats, Numbers
from regbook.design.blocks import in_order
from regbook.design.design import Design
from regbook.design.response import Response
from regbook.expressions.evaluate import evaluate
from regbook.expressions.tree import Node, names
from regbook.model.jet import Jet, per_row
from regbook.model.linear import least_squares
from regbook.model.symbolic import Symbolic

LIMITS = ("lower", "upper")
TRIAL_ROWS = 2_000
TRIAL_INDICES = np.array([-2.1, -0.9, -0.2, 0.1, 0.4, 0.7, 1.3, 2.4])


@dataclass(frozen=True, eq=False)
class Written:
    """An expression in y, the limits, and the indices: xb, then one for each parameter."""

    node: Node
    parameters: tuple[str, ...]

    @cached_property
    def _symbolic(self) -> Symbolic:
        return Symbolic.of(self.node, ("xb", *self.parameters))

    def __call__(self, response: Response, eta: Sequence[Floats]) -> Jet:
        # A parameter's index is the same in every row, and one number is cheaper to carry.
        return self._symbolic.jet(
            self._values(response, eta[0], [float(each[:1].sum()) for each in eta[1:]])
        )

    def value(self, response: Response, xb: Numbers, scalars: Sequence[float]) -> Floats:
        return per_row(evaluate(self.node, self._values(response, xb, scalars)), len(response.y))

    def _values(
        self, response: Response, xb: Numbers, scalars: Sequence[float]
    ) -> dict[str, Numbers]:
        given = {"y": response.y, "xb": xb, "lower": response.lower, "upper": response.upper}
        return given | dict(zip(self.parameters, scalars, strict=True))

    @property
    def uses_limits(self) -> bool:
        return not set(LIMITS).isdisjoint(names(self.node))

    def _tried(self, y: float) -> Floats:
        """At a few indices, (indices,), with the parameters at a value that suits a scale, a log or a share."""
        return self.value(
            Response(np.full(len(TRIAL_INDICES), y)), TRIAL_INDICES, [0.3] * len(self.parameters)
        )

    @cached_property
    def of_event(self) -> bool:
        """Whether y = 0 and y = 1 have all the probability."""
        with np.errstate(all="ignore"):
            mass = np.exp(self._tried(0)) + np.exp(self._tried(1))
        defined = mass[np.isfinite(mass)]
        return (
            not self.uses_limits and len(defined) > 1 and np.allclose(defined, 1, rtol=0, atol=1e-9)
        )

    @cached_property
    def of_share(self) -> bool:
        """Whether it is also linear in y, and so a quasi-likelihood for a share."""
        with np.errstate(all="ignore"):
            between = 0.7 * self._tried(0) + 0.3 * self._tried(1)
        return self.of_event and np.allclose(self._tried(0.3), between, equal_nan=True)


def starting_values(loglik: Written, design: Design) -> Floats:
    """The best of some guesses. Nothing says whether xb is a mean, its log or a latent index, nor whether a parameter
    is a spread, its log or its inverse, so each reading is tried on a few rows, one parameter at a time."""
    y, matrix = design.response.y, design.regressors.matrix
    mean, unit = design.mean(y), np.eye(1, matrix.width)[0]
    slopes, spread = [mean * unit], np.sqrt(design.mean((y - mean) ** 2))
    if not loglik.of_event:
        fitted, _, residuals = least_squares(design)
        slopes, spread = [fitted, *slopes], np.sqrt(design.mean(residuals * residuals))
    slopes += [
        each * unit
        for each in (0, np.log(abs(mean)), -np.log(abs(mean)), np.log(mean / (1 - mean)), 1 / mean)
    ]
    guesses = [
        0,
        1,
        0.3,
        *(spread**power for power in (1, 2, -1, -2)),
        *(k * np.log(spread) for k in (1, 2, -1, -2)),
    ]
    rows = np.unique(
        np.r_[np.linspace(0, design.rows - 1, TRIAL_ROWS).astype(int), y.argmin(), y.argmax()]
    )
    response, block, weights = (
        design.response[rows],
        matrix[rows],
        design.weights_within(None)[rows],
    )

    def merit(guess: tuple[Floats, list[float]]) -> tuple[int, float]:
        values = loglik.value(response, block.dot(guess[0]), guess[1])
        finite = np.isfinite(values)
        return int(finite.sum()), float(weights[finite] @ values[finite])

    def refined(theta: Floats) -> tuple[Floats, list[float]]:
        best = max(((theta, [guess] * len(loglik.parameters)) for guess in guesses), key=merit)
        for at in range(len(loglik.parameters) if len(loglik.parameters) > 1 else 0):
            best = max(
                ((theta, [*best[1][:at], guess, *best[1][at + 1 :]]) for guess in guesses),
                key=merit,
            )
        return best

    candidates = [theta for theta in slopes if np.isfinite(theta).all()]
    starts = [refined(theta) if loglik.parameters else (theta, []) for theta in candidates]
    return np.append(*max(starts, key=merit))


def far_index(design: Design) -> float:
    return 50 * (1 + float(np.abs(design.response.y).max()))


def sides(loglik: Written, design: Design, start: Floats) -> Floats:
    """1 or -1 where a row's likelihood rises for ever as xb goes that way, else 0."""
    matrix, scalars = design.regressors.matrix, list(start[design.regressors.matrix.width :])
    if loglik.of_event:
        logs = loglik.value(Response(np.ones(len(TRIAL_INDICES))), TRIAL_INDICES, scalars)
        rises = np.sign(np.diff(logs))
        return np.trunc(2 * design.response.y - 1) * (rises[0] if (rises == rises[0]).all() else 0)
    far = far_index(design)

    def block_sides(rows: slice) -> Floats:
        response = design.response[rows]
        here = loglik.value(response, matrix[rows].dot(start[: matrix.width]), scalars)
        below, above = (loglik.value(response, sign * far, scalars) for sign in (-1, 1))
        return np.subtract(
            (above >= here) & (above > below), (below >= here) & (below > above), dtype=float
        )

    return np.concatenate(in_order(block_sides, matrix.blocks))
