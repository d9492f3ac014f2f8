"""The random-effects likelihood over all units, and the choice of how many nodes each one gets."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from regbook.arrays import Floats, Ints
from regbook.design.blocks import in_order, total
from regbook.model.newton import Evaluation
from regbook.model.panel.quadrature import Integral, Latent
from regbook.model.panel.units import UnitLikelihood, Units, batches, columns_at

FEWEST_NODES, MOST_NODES = 12, 1_536
STABLE = 1e-6  # a unit's log likelihood moves less than this when its nodes double, and the error left is far smaller
ADRIFT = 1e-3  # the mean defect at which a rule no longer serves the solver
BATCH_CELLS = 60_000


@dataclass(frozen=True, eq=False)
class RandomEffectLikelihood(UnitLikelihood):
    """The parameters are theta and then sigma. The likelihood is even in sigma, so zero is no edge for the solver."""

    latent: Latent
    nodes: Ints  # by unit: those whose outcome never varies need the most
    near_optimum: bool = False  # then a subsample would only spoil the start

    @cached_property
    def _batches(self) -> list[tuple[Ints, Units]]:
        lengths = self.units.lengths
        room = BATCH_CELLS // (np.maximum(lengths, self.matrix.width // 8) * self.nodes)
        return [
            (places, self.units[places])
            for places in batches(lengths * (MOST_NODES + 1) + self.nodes, room)
        ]

    def _integral(self, eta: Floats, sigma: float, batch: tuple[Ints, Units]) -> Integral:
        places, units = batch
        return Integral(
            self.latent, self.y[units.rows], eta[units.rows], sigma, int(self.nodes[places[0]])
        )

    def __call__(self, parameters: Floats) -> Evaluation:
        eta = self.matrix.dot(parameters[:-1])

        def sums(batch: tuple[Ints, Units]) -> tuple[float, Floats, Floats, float]:
            integral, weights = self._integral(eta, parameters[-1], batch), batch[1].weights
            z, (in_eta, in_sigma) = columns_at(self.matrix, batch[1].rows), integral.scores()
            gradient = np.append(
                z.reshape(len(z), -1) @ (in_eta * weights[:, None]).ravel(),
                (weights @ in_sigma).sum(),
            )
            information = integral.information(z, weights)
            return (
                float(integral.logliks @ weights),
                gradient,
                information,
                float(integral.defects @ weights),
            )

        loglik, gradient, information, defect = total(sums, self._batches)
        if defect > ADRIFT * self.units.weights.sum():
            # The solver would climb the rule's errors. On flat ground it stops, and the nodes can be doubled.
            return Evaluation(float(loglik), np.zeros_like(gradient), np.zeros_like(information))
        return Evaluation(float(loglik), gradient, information)

    def _each(
        self, parameters: Floats, read: Callable[[Integral], Floats]
    ) -> list[tuple[Ints, Units, Floats]]:
        eta = self.matrix.dot(parameters[:-1])
        return in_order(
            lambda batch: (*batch, read(self._integral(eta, parameters[-1], batch))), self._batches
        )

    def logliks(self, parameters: Floats) -> Floats:
        """By unit."""
        return self._with_defects(parameters)[0]

    def _with_defects(self, parameters: Floats) -> Floats:
        both = np.empty((2, len(self.units)))
        for places, _, found in self._each(
            parameters, lambda integral: np.array([integral.logliks, integral.defects])
        ):
            both[:, places] = found
        return both

    def scores(self, parameters: Floats) -> Floats:
        """In eta and in sigma, (2, n)."""
        scores = np.empty((2, self.matrix.rows))
        for _, units, found in self._each(parameters, lambda integral: np.array(integral.scores())):
            scores[:, units.rows] = found
        return scores

    def changes(self, parameters: Floats, coarse: Floats | None = None) -> tuple[Floats, Floats]:
        """Each unit's log likelihood, and how far that is from `coarse`, the one with half the nodes.

        Two rules may agree by chance, so the change counts as no less than this rule's defect.
        """
        coarse = (
            replace(self, nodes=self.nodes // 2).logliks(parameters) if coarse is None else coarse
        )
        logliks, defects = self._with_defects(parameters)
        return logliks, np.maximum(np.abs(logliks - coarse), defects)

    def refined(
        self, parameters: Floats, logliks: Floats, changes: Floats
    ) -> "RandomEffectLikelihood":
        """With each unit's nodes doubled until its log likelihood is stable."""
        nodes, places = self.nodes.copy(), np.arange(len(self.units))
        while (unsettled := (changes > STABLE) & (nodes[places] < MOST_NODES)).any():
            places, coarse = places[unsettled], logliks[unsettled]
            nodes[places] *= 2
            logliks, changes = replace(self, units=self.units[places], nodes=nodes[places]).changes(
                parameters, coarse
            )
        return replace(self, nodes=nodes)

    def in_the_limit(self, parameters: Floats) -> float:
        """The log likelihood once all parameters are scaled up without bound, and the unit's effect alone decides.

        It must then lift the index above zero in just the rows with events, so this is finite only if each unit's
        events have its highest indices.
        """
        z = self.matrix.dot(parameters[:-1] / abs(parameters[-1]))[self.units.order]
        events, starts = self.y[self.units.order] == 1, self.units.starts
        low = np.maximum.reduceat(np.where(events, -np.inf, z), starts)
        high = np.minimum.reduceat(np.where(events, z, np.inf), starts)
        if not (low < high).all():
            return -np.inf
        return float(
            self.units.weights @ np.log(ndtr(np.minimum(high, -low)) - ndtr(np.minimum(low, -high)))
        )

    def thinned(self) -> "RandomEffectLikelihood | None":
        few = None if self.near_optimum else self.few_units()
        return None if few is None else replace(self, units=self.units[few], nodes=self.nodes[few])
