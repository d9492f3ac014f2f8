"""The fixed effects' part of an information matrix that is too large to write out.

    I = [[Z'WZ, Z'WD], [D'WZ, D'WD]],   P = (D'WD)^- D'WZ,   S = Z'WZ - Z'WD P.

S is the information about the slopes with the effects concentrated out, and goes wherever a dense
information does. Then I x = g has the solution

    x_z = S^-1 (g_z - P' g_d),   x_d = (D'WD)^- g_d - P x_z.
"""

from dataclasses import dataclass

import numpy as np

from regbook.arrays import Floats, Numbers
from regbook.design.absorbed.system import LevelSystem


@dataclass(frozen=True, eq=False)
class Eliminated:
    """What it takes, beside S, to solve I x = g. Vectors hold the slopes and then the levels."""

    system: LevelSystem
    projection: Floats  # P, (levels, slopes)
    further: Numbers = 0.0  # added to the effects' Newton step; it vanishes at the maximum

    @property
    def slopes(self) -> int:
        """The number of slopes."""
        return self.projection.shape[1]

    def reduce(self, right: Floats) -> Floats:
        """The right side for the slopes alone, g_z - P' g_d, from g."""
        of_slopes = right[: self.slopes]
        of_effects = right[self.slopes :]
        return of_slopes - self.projection.T @ of_effects

    def expand(self, of_slopes: Floats, right: Floats) -> Floats:
        """All of x, from x_z and g."""
        of_effects = self.system.solve(right[self.slopes :]) - self.projection @ of_slopes
        return np.concatenate([of_slopes, of_effects + self.further])

    def quadratic(self, step: Floats) -> float:
        """What x' I x has beyond x_z' S x_z."""
        of_slopes = step[: self.slopes]
        of_effects = step[self.slopes :]
        return self.system.quadratic(of_effects + self.projection @ of_slopes)


def eliminate(gram: Floats, level_sums: Floats, system: LevelSystem) -> tuple[Floats, Eliminated]:
    """S and the rest, from Z'WZ, Z'WD and the system of D'WD."""
    projection = system.solve(np.ascontiguousarray(level_sums.T))
    explained = level_sums @ projection  # symmetric, but for rounding
    concentrated = gram - (explained + explained.T) / 2
    return concentrated, Eliminated(system, projection)
