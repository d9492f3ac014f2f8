"""Errors that take the model at its word."""

from regbook.arrays import Floats
from regbook.inference.influence import Influence
from regbook.inference.rules import Covariance


class Classical(Covariance):
    """The inverse information, times the residual variance in least squares."""

    kinds = ("classical",)
    trusts_model = True

    def of(self, influence: Influence) -> Floats:
        return influence.classical()
