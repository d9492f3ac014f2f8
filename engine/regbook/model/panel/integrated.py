"""Predictions with the unit's effect integrated out.

They are averages over units, not values at an effect of 0.
"""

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
    """The chance of an event over all units, as a function of (eta, sigma).

    The row's error is a mixture of normals, so with s_k^2 = sigma^2 + variance_k,

        P = sum_k share_k Phi(eta / s_k).

    It solves the heat equation P_sigma = sigma P_eta,eta, so four derivatives in eta give all the
    others.
    """
    if sigma.size and (sigma == sigma[0]).all():
        sigma = sigma[:1]  # one number is cheaper to carry

    # P and its first four derivatives in eta.
    value, first, second, third, fourth = np.zeros((5, len(eta)))
    for share, variance in latent.mixture:
        precision = (sigma * sigma + variance) ** -0.5
        z = eta * precision
        square = z * z
        slope = normal.density(z) * (share * precision)
        bend = slope * z
        value += share * ndtr(z)
        first += slope
        second -= bend * precision
        third += slope * (square - 1) * precision**2
        fourth -= bend * (square - 3) * precision**3

    in_sigma = sigma * second
    eta_sigma = sigma * third
    sigma_sigma = second + sigma * sigma * fourth
    return Jet(
        np.minimum(value, 1),  # the shares add up to 1 only within rounding
        (first, in_sigma),
        ((second, eta_sigma), (eta_sigma, sigma_sigma)),
    )


def integrated_scales(
    latent: Latent, design: Design, sigma_of: Callable[[Sequence[Floats]], Jet]
) -> dict[str, RowFunction]:
    """The link's own scales by name, with the integrated probability in place of the link's.

    `sigma_of` gives sigma from the indices.
    """

    def of_event(_: Response, eta: Sequence[Floats]) -> Jet:
        index = Jet.index(eta, 0)
        sigma = sigma_of(eta)
        chance = probability(latent, eta[0], np.asarray(sigma.value))
        return chance.of(index, sigma)

    def odds(response: Response, eta: Sequence[Floats]) -> Jet:
        event = of_event(response, eta)
        # 1 - P(eta) is P(-eta), which keeps its digits where P is near 1.
        no_event = of_event(response, [-eta[0], eta[1]])
        inverse = 1 / no_event.value
        odds_in_p = Jet.of_one(event.value * inverse, inverse**2, 2 * inverse**3)
        return odds_in_p.of(event)

    integrated = {"probability": of_event, "mean": of_event, "odds": odds}
    scales: dict[str, RowFunction] = {}
    for name, of_link in latent.link.scales(design).items():
        scales[name] = integrated.get(name, of_link)
    return scales
