"""The keys `se` and `weights`, which models and summaries share."""

import re
from typing import Annotated, Any, Literal, get_args

from regbook.errors import did_you_mean, refusal
from regbook.spec.fields import Distinct, Section, Seed, VariableName, key, written_as

MAX_REPLICATES = 100_000

NamedErrors = Literal["robust", "classical", "hc2", "hc3"]
_OTHER_NAMES = {
    "cluster": "Write {cluster: firm}.",
    "clustered": "Write {cluster: firm}.",
    "bootstrap": "Write {bootstrap: 999}.",
    "hc1": "Write 'robust', which is HC1 in linear models.",
    "iid": "Write 'classical'.",
}


class StandardErrors(Section):
    """`robust`, `classical`, `hc2` and `hc3` set `kind`; a mapping gives clusters, a bootstrap or both."""

    kind: Literal["robust", "classical", "hc2", "hc3", "cluster", "bootstrap"] = "robust"
    cluster: tuple[str, ...] = ()
    bootstrap: int = 0
    seed: int = 0

    def in_panel(self, unit: str | None) -> "StandardErrors":
        """A unit's rows are not independent, so robust errors cluster by unit and a bootstrap draws whole units."""
        if unit is None or self.cluster or self.kind not in ("robust", "bootstrap"):
            return self
        return self.model_copy(
            update={"kind": "cluster" if self.kind == "robust" else self.kind, "cluster": (unit,)}
        )


class Weights(Section):
    kind: Literal["sampling", "frequency", "analytic"]
    variable: str


class ClustersOrBootstrap(Section):
    cluster: Distinct[VariableName] = key((), "One variable to cluster by, or two.")
    bootstrap: int = key(0, "The number of replicates.", ge=2, le=MAX_REPLICATES)
    seed: Seed = key(0, "Fixes the bootstrap's draws.")


class WeightVariable(Section):
    sampling: VariableName | None = key(
        None, "Inverse probabilities of being sampled: Stata's pweights."
    )
    frequency: VariableName | None = key(
        None, "How many observations each row stands for: Stata's fweights."
    )
    analytic: VariableName | None = key(
        None, "Inverse variances, for linear models: Stata's aweights."
    )


def _standard_errors(value: Any) -> StandardErrors:
    if isinstance(value, str):
        if value not in get_args(NamedErrors):
            remedy = _OTHER_NAMES.get(re.split(r"[\s(:]", value.lower())[0]) or did_you_mean(
                value, get_args(NamedErrors)
            )
            raise refusal(f"'{value}' is no kind of standard error.", remedy)
        return StandardErrors.model_validate({"kind": value})
    written = ClustersOrBootstrap.model_validate(value)
    if not (written.cluster or written.bootstrap):
        raise refusal(
            "Neither clusters nor a bootstrap is given.",
            "Write {cluster: firm} or {bootstrap: 999}.",
        )
    if len(written.cluster) > 2:
        raise refusal("Errors can be clustered by at most two variables.", "Keep one or two.")
    if written.bootstrap and len(written.cluster) > 1:
        raise refusal(
            "A bootstrap draws the clusters of one variable only.",
            "Keep one, or remove 'bootstrap'.",
        )
    if "seed" in written.model_fields_set and not written.bootstrap:
        raise refusal(
            "A seed has no use without a bootstrap.", "Add 'bootstrap: 999', or remove 'seed'."
        )
    return StandardErrors(kind="bootstrap" if written.bootstrap else "cluster", **dict(written))


def _weights(value: Any) -> Weights:
    given = (
        {}
        if isinstance(value, str)
        else WeightVariable.model_validate(value).model_dump(exclude_none=True)
    )
    if len(given) != 1:
        raise refusal(
            "Weights need exactly one kind.",
            "Write {sampling: w}, {frequency: n} or {analytic: w}.",
        )
    [(kind, variable)] = given.items()
    return Weights.model_validate({"kind": kind, "variable": variable})


def check_weighted_errors(se: StandardErrors, weights: Weights | None) -> None:
    if weights and weights.kind == "sampling" and se.kind == "classical":
        remedy = "Use 'se: robust', or {analytic: ...} if the weights are inverse variances."
        raise refusal("Classical standard errors are not valid with sampling weights.", remedy)


WrittenErrors = Annotated[
    StandardErrors, written_as(NamedErrors | ClustersOrBootstrap, _standard_errors)
]
WrittenWeights = Annotated[Weights, written_as(WeightVariable, _weights)]
