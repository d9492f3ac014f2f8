"""Errors that allow any correlation within clusters."""

from regbook.arrays import Floats
from regbook.inference.influence import Influence, clustered_products
from regbook.inference.rules import Covariance


class Clustered(Covariance):
    """One-way, or two-way as V1 + V2 - V12 (Cameron, Gelbach and Miller 2011).

    Stata's factor takes the smaller number of clusters for all three.
    """

    kinds = ("cluster",)

    def of(self, influence: Influence) -> Floats:
        whole, groupings = self.fit.whole, self.se.groupings
        products = clustered_products(influence, whole, groupings[0])
        if len(groupings) == 2:
            products += clustered_products(influence, whole, groupings[1])
            products -= clustered_products(influence, whole, self.se.variables)
        return self.factor * products

    @property
    def factor(self) -> float:
        """Stata's correction for few clusters and rows."""
        count, n = min(self.clusters.values()), self.fit.design.n
        return count / (count - 1) * (n - 1) / (n - self.fit.small_sample.lost)

    @property
    def df(self) -> float | None:
        if self.fit.small_sample.df_from_clusters:
            return min(self.clusters.values()) - 1
        return self.fit.small_sample.df

    @property
    def may_be_indefinite(self) -> bool:
        return len(self.clusters) > 1
