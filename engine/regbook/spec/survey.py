"""The keys under `data.survey`: how a survey's sample was drawn."""

from typing import Literal

from regbook.errors import refusal
from regbook.spec.fields import Distinct, Many, Section, VariableName, key


class ReplicateWeights(Section):
    """The sets of weights that a survey publishes in place of its strata and PSUs."""

    method: Literal["jackknife", "brr", "fay", "sdr", "bootstrap"] = key(
        ..., "How the survey made them."
    )
    weights: Distinct[VariableName] = key(..., "Their columns, or a pattern such as repwt*.")
    fay: float | None = key(None, "Fay's coefficient, such as 0.5.", ge=0, lt=1)
    multiplier: Many[float] = key(
        (), "In place of the method's factor on the squares: one number, or one for each column."
    )
    mse: bool = key(False, "Centre on the full sample's estimate, not on the replicates' mean.")
    df: int | None = key(None, "The degrees of freedom (default: the columns less one).", ge=1)

    def check(self) -> None:
        if not self.weights:
            raise refusal("No replicate weights are named.", "List them under 'weights'.")
        if self.method == "fay" and self.fay is None:
            remedy = "Add it from the survey's documentation, as in 'fay: 0.5'."
            raise refusal("Fay's method needs its coefficient.", remedy)
        if self.method != "fay" and self.fay is not None:
            raise refusal("'fay' is for Fay's method.", "Write 'method: fay', or remove it.")
        if min(self.multiplier, default=1) <= 0:
            raise refusal("A multiplier must be positive.", "See the survey's documentation.")


class Survey(Section):
    """A survey's design, which gives every model and summary its weights and its errors."""

    weights: VariableName | None = key(None, "The sampling weights.")
    strata: VariableName | None = key(None, "The strata.")
    psu: VariableName | None = key(None, "The primary sampling units (default: the rows).")
    fpc: VariableName | None = key(
        None, "The number of PSUs in the stratum's population, or the share that was sampled."
    )
    single_psu: Literal["certainty", "scaled", "centered"] | None = key(
        None, "What a stratum with one PSU adds to a variance, as Stata's singleunit()."
    )
    replicates: ReplicateWeights | None = key(None, "Replicate weights, in place of the design.")

    @property
    def units(self) -> tuple[str, ...]:
        """The variables that identify a PSU, whose codes count within their stratum."""
        return tuple(dict.fromkeys(filter(None, (self.strata, self.psu)))) if self.psu else ()

    @property
    def amounts(self) -> tuple[str, ...]:
        """The variables of the design that hold numbers, beside the weights."""
        if self.replicates:
            return self.replicates.weights
        return (self.fpc,) if self.fpc else ()

    def check(self) -> None:
        has_design = self.strata or self.psu or self.fpc
        if not (has_design or self.weights):
            raise refusal("The survey has no design.", "Give 'weights', 'strata' or 'psu'.")
        if self.replicates and (has_design or self.single_psu):
            cause = (
                "Replicate weights stand for the strata and PSUs, so only one of the two counts."
            )
            raise refusal(cause, "Keep 'weights' and 'replicates', or remove 'replicates'.")
        if self.replicates and not self.weights:
            raise refusal("Replicate weights need the full sample's too.", "Add 'weights'.")
