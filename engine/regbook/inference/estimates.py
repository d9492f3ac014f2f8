"""Numbers that are smooth functions of a fit's parameters, with their Jacobian."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from regbook.arrays import Floats
from regbook.model.fit import AS_IS, Transform
from regbook.results.records import Subject


@dataclass(frozen=True)
class Estimates:
    """Values are on the scale where they are near normal; `transforms` lead to the scale shown."""

    subjects: Sequence[Subject]
    values: Floats  # (q,), NaN for no number
    jacobian: Floats  # (q, fit.jacobian_width); in a replicate it may have no columns
    transforms: Sequence[Transform]
    reasons: Sequence[str]  # why a value is NaN

    @classmethod
    def of(
        cls,
        subjects: Sequence[Subject],
        values: Floats,
        jacobian: Floats,
        transform: Transform = AS_IS,
    ) -> "Estimates":
        return cls(subjects, values, jacobian, [transform] * len(subjects), [""] * len(subjects))

    @classmethod
    def stack(cls, parts: Sequence["Estimates"]) -> "Estimates":
        return cls(
            [subject for part in parts for subject in part.subjects],
            np.concatenate([part.values for part in parts]),
            np.vstack([part.jacobian for part in parts]),
            [transform for part in parts for transform in part.transforms],
            [reason for part in parts for reason in part.reasons],
        )

    def __getitem__(self, places: Sequence[int]) -> "Estimates":
        return Estimates(
            [self.subjects[at] for at in places],
            self.values[list(places)],
            self.jacobian[list(places)],
            [self.transforms[at] for at in places],
            [self.reasons[at] for at in places],
        )

    def as_shown(self) -> "Estimates":
        """With the transforms applied, for use in further formulas."""
        applied = [
            transform.apply(value)
            for transform, value in zip(self.transforms, self.values, strict=True)
        ]
        values, slopes = np.array(applied).reshape(-1, 2).T
        return replace(
            self,
            values=values,
            jacobian=slopes[:, None] * self.jacobian,
            transforms=[AS_IS] * len(values),
        )

    def without(self, flags: Sequence[bool], reason: str) -> "Estimates":
        """No number where flagged. A reason that is already there stays."""
        reasons = [
            old or reason if flag else old for old, flag in zip(self.reasons, flags, strict=True)
        ]
        return replace(self, values=np.where(flags, np.nan, self.values), reasons=reasons)
