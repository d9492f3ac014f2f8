"""The mean of a share, by the Bernoulli quasi-likelihood (Papke and Wooldridge 1996)."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from regbook.arrays import Floats
from regbook.design.blocks import total
from regbook.design.design import Design
from regbook.design.response import Response, is_binary
from regbook.model.absorbed.groups import count_parameters
from regbook.model.binary import Link, fit_binary
from regbook.model.fit import Fit
from regbook.model.jet import Jet, RowFunction
from regbook.model.newton import Solver


def fit_fractional(link: Link, design: Design, solve: Solver) -> Fit:
    def loglik(response: Response, eta: Sequence[Floats]) -> Jet:
        event, other = link.both(eta[0])
        return event.times(response.y) + other.times(1 - response.y)

    fit = fit_binary(link, design, solve, loglik)
    return replace(
        fit,
        scales=_scales(link, design),
        statistics=lambda: {
            name: each for name, each in fit.statistics().items() if name != "lr_chi2"
        },
        dispersion=_pearson_dispersion(link, fit) if design.model.se.kind == "classical" else 1.0,
    )


def _scales(link: Link, design: Design) -> dict[str, RowFunction]:
    """The mean is a probability only if the share is an event."""
    scales = link.scales(design)
    of_event = scales if is_binary(design.model, design.sample) and not design.model.limits else {}
    return {"mean": scales["probability"], "index": scales["index"], **of_event}


def _pearson_dispersion(link: Link, fit: Fit) -> float:
    """sum (y - p)^2 / (p (1 - p)) / (N - K). A share varies less than an event, whose dispersion is 1."""
    design = fit.design

    def block_sum(rows: slice) -> list[float]:
        y, (event, other) = design.response.y[rows], link.both(fit.eta(rows)[0])
        p, q = np.exp(event.value), np.exp(other.value)
        squares = (y * q - (1 - y) * p) ** 2 / np.maximum(p * q, 1e-300)
        return [squares.sum() if design.weights is None else squares @ design.weights[rows]]

    return float(
        total(block_sum, design.regressors.matrix.blocks)[0] / (design.n - count_parameters(design))
    )
