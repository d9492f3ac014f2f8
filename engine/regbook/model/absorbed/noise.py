"""Taking the noise of estimated fixed effects out of an average."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from regbook.arrays import Floats, Rows
from regbook.design.response import Response
from regbook.model.jet import Jet, RowFunction

STEP = 1e-3


@dataclass(frozen=True)
class Noise:
    """The bias b and variance v that each row's index has from its estimated effects, given the slopes."""

    bias: Floats
    variance: Floats

    def __getitem__(self, rows: Rows) -> "Noise":
        return Noise(self.bias[rows], self.variance[rows])

    def at_mean(self, weights: Floats) -> "Noise":
        """In the mean of many effects the bias stays and the variance goes."""
        return Noise(np.array([weights @ self.bias / weights.sum()]), np.zeros(1))

    def removed_from(self, scale: RowFunction) -> RowFunction:
        """f - b f' - v f'' / 2. A scale gives two derivatives, so the third and fourth are differences of f''."""

        def corrected(response: Response, eta: Sequence[Floats]) -> Jet:
            jet = scale(response, eta)
            below, above = (scale(response, [eta[0] + step]).second[0][0] for step in (-STEP, STEP))
            f = [jet.value, jet.first[0], jet.second[0][0]]
            f += [(above - below) / (2 * STEP), (above - 2 * f[2] + below) / STEP**2]
            return Jet.of_one(
                *(f[k] - self.bias * f[k + 1] - self.variance / 2 * f[k + 2] for k in range(3))
            )

        return corrected
