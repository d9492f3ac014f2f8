"""How strong instruments are, and what can be said however weak they are.

Each number comes from regressions on the instruments, under the model's own kind of error.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy.special import chdtrc, chdtri, fdtrc, fdtri

from regbook.arrays import Floats
from regbook.inference.infer import Inference
from regbook.inference.replicates import Resampling
from regbook.inference.uncertainty import Uncertain
from regbook.model.estimates import Estimates
from regbook.model.fit import Fit, Statistic
from regbook.model.stages import Stages, instruments_first, regress
from regbook.model.symmetric import positive_definite, solve_symmetric
from regbook.results.records import Pieces

WEAK = 10.0  # Staiger and Stock's rule for the first-stage F
LEVEL = 0.95


@dataclass(frozen=True)
class OnBasis:
    """A regression's coefficients on the orthonormal instruments, with their covariance."""

    values: Floats
    covariance: Floats
    df: float | None  # None where tests are normal

    def wald(self, directions: Floats | None = None) -> float | None:
        """The statistic of all of them, or of some combinations. None if it has no variance."""
        directions = np.eye(len(self.values)) if directions is None else directions
        values = directions.T @ self.values
        covariance = directions.T @ self.covariance @ directions
        if not (np.isfinite(covariance).all() and positive_definite(covariance)[1]):
            return None
        return float(values @ solve_symmetric(covariance, values))


class Strength:
    """The first stages of one fit with their errors, and the tests that follow."""

    def __init__(self, stages: Stages) -> None:
        self.stages = stages
        self.count = len(stages.design.instruments.excluded)

    @cached_property
    def first_stages(self) -> list[Uncertain]:
        """The coefficients of each, led by those of the excluded instruments."""
        return [self._inferred(stage) for stage in self.stages.first]

    @cached_property
    def first_stage_f(self) -> float | None:
        """Kleibergen and Paap's F, which for one endogenous column is the first stage's own."""
        stages = self.stages
        if len(stages.first) == 1:
            wald = self._on_basis(self.first_stages[0]).wald()
        else:
            _, combinations = stages.canonical
            weakest = stages.of(combinations[:, 0] @ stages.design.endogenous_values)
            others = stages.relevance @ combinations[:, 1:]
            beyond_others = np.linalg.svd(others)[0][:, others.shape[1] :]
            wald = self._on_basis(self._inferred(weakest)).wald(beyond_others)
        return None if wald is None else wald / self.count

    @property
    def is_weak(self) -> bool:
        """Whether the usual errors should not be trusted."""
        return self.first_stage_f is not None and self.first_stage_f < WEAK

    @cached_property
    def anderson_rubin(self) -> Statistic | None:
        """The F test that the endogenous regressors' coefficients are all zero."""
        wald, df = self._reduced_form.wald(), self._reduced_form.df
        if wald is None:
            return None
        p = chdtrc(self.count, wald) if df is None else fdtrc(self.count, df, wald / self.count)
        return Statistic(wald / self.count, self.count, float(p))

    @cached_property
    def confidence_set(self) -> Pieces | None:
        """Every b that the test of y - b x does not reject, for one endogenous column x."""
        stages, design = self.stages, self.stages.design
        if len(stages.first) > 1 or self.anderson_rubin is None:
            return None
        of_y, of_x = self._reduced_form, self._on_basis(self.first_stages[0])
        if stages.first[0].dispersion == 0:  # the instruments give x exactly
            of_x = OnBasis(of_x.values, np.zeros_like(of_y.covariance), of_y.df)

        # In these units of b, y and b x are alike in size, so the difference below keeps digits.
        outcome, regressor = design.response.y, design.endogenous_values[0]
        size_of_y = of_y.values @ of_y.values + np.trace(of_y.covariance)
        size_of_x = of_x.values @ of_x.values + np.trace(of_x.covariance)
        unit = float(np.sqrt(size_of_y / size_of_x))
        if not np.isfinite(unit):
            return None
        # The covariance is quadratic in b, so three regressions give it for all b.
        at_unit = self._on_basis(self._inferred(stages.of(outcome - unit * regressor)))
        square = unit**2 * of_x.covariance
        covariance = of_y.covariance, at_unit.covariance - of_y.covariance - square, square
        if not np.isfinite(covariance).all():
            return None

        if of_y.df is None:
            critical = chdtri(self.count, 1 - LEVEL)
        else:
            critical = self.count * fdtri(self.count, of_y.df, LEVEL)
        pieces = accepted(of_y.values, unit * of_x.values, covariance, float(critical))
        return tuple((_end(unit * low), _end(unit * high)) for low, high in pieces)

    @cached_property
    def _reduced_form(self) -> OnBasis:
        return self._on_basis(self._inferred(self.stages.reduced_form))

    def _inferred(self, stage: Fit) -> Uncertain:
        def measure(fit: Fit) -> Estimates:
            return instruments_first(fit, self.stages.design)

        replicate = Resampling(stage.design, regress).draws
        return Inference(stage).of({"": measure}, replicate).found[""]

    def _on_basis(self, found: Uncertain) -> OnBasis:
        change = self.stages.to_basis
        values = change @ found.estimates.values[: self.count]
        return OnBasis(values, change @ found.covariance(range(self.count)) @ change.T, found.df)


@dataclass(frozen=True, eq=False, kw_only=True)
class InstrumentedFit(Fit):
    """A fit with instruments. Its quantities share the regressions of one `Strength`."""

    strength: Strength
    first_stage: Callable[[Fit], Estimates] | None = None  # if that is among its own parameters


def accepted(
    of_y: Floats, of_x: Floats, covariance: tuple[Floats, Floats, Floats], critical: float
) -> list[tuple[float, float]]:
    """The intervals of b in which g'V^-1 g is below the critical value.

    Here g = of_y - b of_x, and V = V0 + b V1 + b^2 V2. The statistic equals the critical value c
    where c V - g g' is singular, which is a quadratic eigenvalue problem: no grid can miss a piece.
    """
    from scipy.linalg import eigvals

    scale = critical * np.trace(covariance[0] + covariance[2]) + of_y @ of_y
    constant = (critical * covariance[0] - np.outer(of_y, of_y)) / scale
    linear = (critical * covariance[1] + np.outer(of_y, of_x) + np.outer(of_x, of_y)) / scale
    square = (critical * covariance[2] - np.outer(of_x, of_x)) / scale
    zero, one = np.zeros_like(constant), np.eye(len(constant))
    left = np.block([[zero, one], [-constant, -linear]])
    roots = eigvals(left, np.block([[one, zero], [zero, square]]))
    ends = np.unique(roots.real[np.isfinite(roots) & (roots.imag == 0)]).tolist()

    def is_accepted(b: float) -> bool:
        gap = of_y - b * of_x
        variance = covariance[0] + b * covariance[1] + b * b * covariance[2]
        return bool(gap @ np.linalg.lstsq(variance, gap)[0] < critical)

    reach = 1 + 2 * max(map(abs, ends), default=0)
    pieces: list[tuple[float, float]] = []
    for low, high in pairwise([-np.inf, *ends, np.inf]):
        if not is_accepted((max(low, -reach) + min(high, reach)) / 2):
            continue
        if pieces and pieces[-1][1] == low:
            low, _ = pieces.pop()
        pieces.append((low, high))
    return pieces


def _end(value: float) -> float | None:
    return value if np.isfinite(value) else None
