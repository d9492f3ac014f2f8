"""`compare`: each evaluation point or group against the first."""

from dataclasses import replace

import numpy as np

from regbook.inference.estimates import Estimates
from regbook.model.fit import AS_IS, Fit
from regbook.spec.schema import Margin

RATIO = replace(AS_IS, null=1.0)


def compared(
    estimates: Estimates, fit: Fit, quantity: Margin, shape: tuple[int, int, int]
) -> Estimates:
    """Along the points if there are several, else along the groups."""
    along_points = shape[1] > 1
    places = np.arange(len(estimates.values)).reshape(shape)
    others, firsts = np.broadcast_arrays(
        *((places[:, 1:], places[:, :1]) if along_points else (places[1:], places[:1]))
    )
    this, first = estimates[list(others.ravel())], estimates[list(firsts.ravel())]
    subjects = [
        replace(
            subject, compare=quantity.compare or "", versus=base.at if along_points else base.by
        )
        for subject, base in zip(this.subjects, first.subjects, strict=True)
    ]
    if quantity.compare == "difference":
        values, jacobian, transform = (
            this.values - first.values,
            this.jacobian - first.jacobian,
            AS_IS,
        )
    else:
        values, transform = this.values / first.values, RATIO
        jacobian = (this.jacobian - values[:, None] * first.jacobian) / first.values[:, None]
    if not fit.values_only:
        # A linear model's effect is the same in all groups. What rounding leaves of the gap must not earn stars.
        scale = np.ones(fit.jacobian_width)
        scale[: len(fit.parameters)] = np.concatenate(
            [index.regressors.spreads for index in fit.indices]
        )
        gaps, sizes = (
            np.abs(each / scale).max(axis=1)
            for each in (this.jacobian - first.jacobian, first.jacobian)
        )
        same = (gaps < 1e-12 * sizes) & np.isfinite(values)
        values[same], jacobian[same] = transform.null, 0
    reasons = [own or other for own, other in zip(this.reasons, first.reasons, strict=True)]
    return Estimates(subjects, values, jacobian, [transform] * len(values), reasons)
