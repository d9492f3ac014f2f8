"""The logit likelihood of a unit's outcomes given their sum, in which the unit's own effect cancels.

With odds w_t = exp(eta_t), let G_t(j) be the sum, over all ways to place j events in the periods from t on, of the
product of their odds. A unit with k events has the log likelihood sum_t y_t eta_t - log G_0(k), and

    G_t(j) = G_t+1(j) + w_t G_t+1(j - 1).

G itself overflows in long panels, so the recursion runs backwards on the ratios r_t(j) = G_t(j) / G_t(j - 1). It gives
the chance w_t / (w_t + r_t+1(j)) of an event in period t when j remain, and the derivatives are moments of that chain.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regbook.arrays import Floats, Ints
from regbook.design.blocks import in_order, total
from regbook.model.newton import Evaluation
from regbook.model.panel.units import UnitLikelihood, Units, batches, columns_at

CERTAIN = 100.0  # this far from its unit's threshold, a period's outcome is certain to 40 digits
LENGTH_RATIO = 1.3  # units whose lengths are this alike share a batch
STATE_CELLS = 60_000  # of one period, which stay in cache
HELD_CELLS = 2_000_000  # of all periods


@dataclass(frozen=True, eq=False)
class Batch:
    """Arrays are (periods, units). Where events are the majority, the other outcome is counted, with the sign -1."""

    rows: Ints
    signs: Floats  # 0 in the periods that pad a shorter unit
    y: Floats
    events: Ints
    weights: Floats

    @classmethod
    def of(cls, units: Units, y: Floats) -> "Batch":
        rows = np.ascontiguousarray(units.rows.T)
        present = np.arange(len(rows))[:, None] < units.lengths
        signs = np.where(2 * units.events > units.lengths, -1.0, 1.0) * present
        return cls(
            rows,
            signs,
            np.maximum(signs * (2 * y[rows] - 1), 0),
            fewer_events(units),
            units.weights,
        )

    def remaining(self) -> Iterator[tuple[int, int]]:
        """For each period, the least and most events that can be left to place, where any are."""
        least, most, periods = int(self.events.min()), int(self.events.max()), len(self.rows)
        return ((max(1, least - t), min(most, periods - t)) for t in range(periods))

    def chain(self, eta: Floats) -> tuple[Floats, Floats]:
        """The log likelihoods, (units,), and the chances of an event, (periods, 1 + most events, units)."""
        eta, units = self._from_threshold(eta), np.arange(len(self.events))
        odds, most = np.exp(np.clip(eta, -CERTAIN, CERTAIN)), int(self.events.max())
        ratios, chances = (
            np.zeros((most + 1, len(units))),
            np.empty((len(eta), most + 1, len(units))),
        )
        for t in reversed(range(len(eta))):
            top = min(most, len(eta) - t) + 1
            sums = ratios[1:top] + odds[t]
            np.divide(odds[t], sums, out=chances[t, 1:top])
            sums[1:] *= ratios[1 : top - 1] / sums[:-1]
            ratios[1:top] = sums
        counted = np.arange(1, most + 1)[:, None] <= self.events
        log_ways = np.log(np.where(counted, ratios[1:], 1)).sum(axis=0) + np.maximum(
            eta - CERTAIN, 0
        ).sum(axis=0)
        return np.where(self.y > 0, eta, 0).sum(axis=0) - log_ways, chances

    def _from_threshold(self, eta: Floats) -> Floats:
        """Shifted, which changes nothing, so that as many periods are positive as there are events."""
        eta, units = np.where(self.signs == 0, -np.inf, eta), np.arange(len(self.events))
        ranked = np.sort(eta, axis=0)
        return eta - (ranked[-self.events, units] + ranked[-self.events - 1, units]) / 2

    def moments(self, chances: Floats, x: Floats) -> tuple[Floats, Floats]:
        """E[y_t], (periods, units), and E[y_t sum_s<t y_s x_s], which has the shape of x, (p, periods, units).

        By the number of events left, the state holds its probability, and then the expected sum of x so far times that.
        """
        state = np.zeros((chances.shape[1], 1 + len(x), len(self.events)))
        state[self.events, 0, np.arange(len(self.events))] = 1
        expected = np.empty((1 + len(x), *self.rows.shape))
        for t, (least, most) in enumerate(self.remaining()):
            moving = state[least : most + 1] * chances[t, least : most + 1, None]
            expected[:, t] = moving.sum(axis=0)
            state[least : most + 1] -= moving
            if len(x):
                moving[:, 1:] += moving[:, :1] * x[:, t]
            state[least - 1 : most] += moving
        return expected[0], expected[1:]


def fewer_events(units: Units) -> Ints:
    return np.minimum(units.events, units.lengths - units.events)


@dataclass(frozen=True, eq=False)
class ConditionalLikelihood(UnitLikelihood):
    """With S = sum_t y_t z_t, a unit's gradient is S - E[S] and its information is Var(S). All outcomes must vary."""

    @cached_property
    def _batches(self) -> list[Batch]:
        units = self.units[np.argsort(fewer_events(self.units), kind="stable")]
        states, width = fewer_events(units) + 1, self.matrix.width + 1
        room = np.minimum(
            STATE_CELLS // (states * width),
            HELD_CELLS // (units.lengths * np.maximum(states, width)),
        )
        kinds = (np.log(units.lengths) / np.log(LENGTH_RATIO)).astype(np.intp)
        return [Batch.of(units[places], self.y) for places in batches(kinds, room)]

    def __call__(self, parameters: Floats) -> Evaluation:
        loglik, gradient, information = total(
            lambda batch: self._sums(parameters, batch), self._batches
        )
        return Evaluation(float(loglik), gradient, information)

    def _sums(self, parameters: Floats, batch: Batch) -> tuple[float, Floats, Floats]:
        x = columns_at(self.matrix, batch.rows) * batch.signs
        logliks, chances = batch.chain(np.tensordot(parameters, x, 1))
        expected, earlier = batch.moments(chances, x)
        weighted, mean = (
            (x * batch.weights).reshape(len(x), -1),
            np.einsum("ptu,tu->pu", x, expected),
        )
        half = weighted @ (earlier + x * (expected / 2)).reshape(len(x), -1).T
        information = half + half.T - (mean * batch.weights) @ mean.T
        return float(logliks @ batch.weights), weighted @ (batch.y - expected).ravel(), information

    def scores(self, parameters: Floats) -> Floats:
        """y - E[y | the unit's sum], (n,)."""
        eta, scores = self.matrix.dot(parameters), np.zeros(self.matrix.rows)

        def residuals(batch: Batch) -> Floats:
            chances = batch.chain(eta[batch.rows] * batch.signs)[1]
            return (
                batch.y - batch.moments(chances, np.empty((0, *batch.rows.shape)))[0]
            ) * batch.signs

        for batch, found in zip(self._batches, in_order(residuals, self._batches), strict=True):
            scores[batch.rows[batch.signs != 0]] = found[batch.signs != 0]
        return scores

    def thinned(self) -> "ConditionalLikelihood | None":
        few = self.few_units()
        return None if few is None else ConditionalLikelihood(self.matrix, self.y, self.units[few])
