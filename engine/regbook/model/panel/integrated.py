"""Predictions with the unit's effect integrated out: averages over units, not values at an effect of 0."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import ndtr

from regbook.arrays import Floats
from regbook.design.design import Design
from regbook.design.response import Response
from regbook.model import normal
from regbook.model.jet import Jet, RowFunction
from regbook.model.panel.quadrature import Latent


def probability(latent: Latent, eta: Floats, sigma: Floats) -> Jet:
    """P = sum_k share_k Phi(eta / s_k) with s_k^2 = sigma^2 + variance_k, as a function of (eta, sigma).

    It solves the heat equation P_sigma = sigma P_eta,eta, so four derivatives in eta give all the others.
    """
    if sigma.size and (sigma == sigma[0]).all():
        sigma = sigma[:1]
    value, d1, d2, d3, d4 = np.zeros((5, len(eta)))
    for share, variance in latent.mixture:
        precision = (sigma * sigma + variance) ** -0.5
        z = eta * precision
        slope, square = normal.density(z) * (share * precision), z * z
        bend = slope * z
        value += share * ndtr(z)
        d1 += slope
        d2 -= bend * precision
        d3 += slope * (square - 1) * precision**2
        d4 -= bend * (square - 3) * precision**3
    mixed = sigma * d3
    return Jet(
        np.minimum(value, 1), (d1, sigma * d2), ((d2, mixed), (mixed, d2 + sigma * sigma * d4))
    )


def integrated_scales(
    latent: Latent, design: Design, sigma_of: Callable[[Sequence[Floats]], Jet]
) -> dict[str, RowFunction]:
    """The link's own scales, of the integrated probability. `sigma_of` gives sigma from the indices."""

    def of_event(_: Response, eta: Sequence[Floats]) -> Jet:
        sigma = sigma_of(eta)
        return probability(latent, eta[0], np.asarray(sigma.value)).of(Jet.index(eta, 0), sigma)

    def odds(response: Response, eta: Sequence[Floats]) -> Jet:
        event, against = of_event(response, eta), 1 / of_event(response, [-eta[0], eta[1]]).value
        return Jet.of_one(event.value * against, against**2, 2 * against**3).of(event)

    integrated = {"probability": of_event, "mean": of_event, "odds": odds}
    return {name: integrated.get(name, scale) for name, scale in latent.link.scales(design).items()}
