"""Stand-ins for the solver that use a fit's earlier solutions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from regbook.arrays import Floats
from regbook.model.newton import Objective, Optimum, climb, maximize, settle


@dataclass(frozen=True)
class Solved:
    evaluated_at: tuple[float, ...]
    converged: bool


class Remembering:
    """Solves an estimator's problems in turn. One solved before takes a single pass, and gives the same bits."""

    def __init__(self, known: Sequence[Solved] = (), hints: Sequence[Solved] = ()) -> None:
        self.known = known
        self.hints = [
            hint for hint in hints if hint.converged
        ]  # solutions on like data, to start from
        self.solved: list[Solved] = []

    def __call__(self, objective: Objective, start: Floats, /, *, patient: bool = True) -> Optimum:
        turn = len(self.solved)
        if turn < len(self.known):
            optimum = settle(
                objective, np.array(self.known[turn].evaluated_at), self.known[turn].converged
            )
        elif (hint := self._hint(len(start))) is not None:
            optimum = climb(
                objective, hint, patient=patient, tolerance=_replicate_tolerance(objective)
            )
        else:
            optimum = maximize(objective, start, patient=patient)
        self.solved.append(Solved(tuple(optimum.evaluated_at.tolist()), optimum.converged))
        return optimum

    def _hint(self, width: int) -> Floats | None:
        turn = sum(each.converged for each in self.solved)
        fits = turn < len(self.hints) and len(self.hints[turn].evaluated_at) == width
        return np.array(self.hints[turn].evaluated_at) if fits else None


def _replicate_tolerance(objective: Objective) -> float:
    """A replicate needs no Hessian, and its last step leaves an error near the square of this. The second bound is
    below the step that even one separated row causes, so divergence is still seen."""
    return min(1e-3, float(np.sqrt(0.02 / objective.rows)))
