"""A whole kind of error: `se: {blocks: firm, times: 2}`, a multiple of the plain clustered sum."""

from regbook.inference.influence import clustered_products
from regbook.inference.rules import Covariance


class Blocks(Covariance):
    kinds = ("blocks",)
    options = ("blocks", "times")

    def of(self, influence):
        given = dict(self.se.options)
        return given["times"] * clustered_products(influence, self.fit.whole, (given["blocks"],))
