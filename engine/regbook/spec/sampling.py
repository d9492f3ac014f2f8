"""The keys `se` and `weights`, which models and summaries share."""

import re
from difflib import get_close_matches
from typing import Annotated, Any, Literal, get_args

from regbook.errors import did_you_mean, refusal
from regbook.spec.fields import (
    Distinct,
    Section,
    Seed,
    VariableName,
    checked,
    key,
    unticked,
    written_as,
)

MAX_REPLICATES = 100_000

NamedErrors = Literal["robust", "classical", "hc2", "hc3"]
_OTHER_NAMES = {
    "cluster": "Write {cluster: firm}.",
    "clustered": "Write {cluster: firm}.",
    "bootstrap": "Write {bootstrap: 999}.",
    "hc1": "Write 'robust', which is HC1 in linear models.",
    "iid": "Write 'classical'.",
}


def crossed_variables(text: str) -> tuple[str, ...]:
    """The variables of `firm`, or of `state:year`, which stands for each combination of two."""
    names = tuple(unticked(name.strip()) for name in re.findall(r"(?:`[^`]*`|[^:])+", text))
    if not names or not all(names) or text.strip(": ") != text.strip():
        remedy = "Write a variable, or state:year for each combination of two."
        raise refusal(f"'{text}' names no groups.", remedy)
    return names


class StandardErrors(Section):
    """A kind of error with its keys. `inference.rules` knows the kinds, and checks them."""

    kind: str = "robust"
    cluster: tuple[str, ...] = ()  # one or two, each as `firm` or `state:year`
    bootstrap: int = 0
    seed: int = 0
    options: tuple[tuple[str, str | float], ...] = ()  # the keys of any other kind

    @property
    def groupings(self) -> tuple[tuple[str, ...], ...]:
        """For each way of clustering, its variables."""
        return tuple(map(crossed_variables, self.cluster))

    @property
    def variables(self) -> tuple[str, ...]:
        """All that the errors read from the data."""
        of_clusters = [name for grouping in self.groupings for name in grouping]
        of_options = [value for _, value in self.options if isinstance(value, str)]
        return tuple(dict.fromkeys(of_clusters + of_options))

    def in_panel(self, unit: str | None) -> "StandardErrors":
        """A unit's rows are not independent, so robust errors cluster by unit and a bootstrap draws whole units."""
        if unit is None or self.cluster or self.kind not in ("robust", "bootstrap"):
            return self
        return self.model_copy(
            update={
                "kind": "cluster" if self.kind == "robust" else self.kind,
                "cluster": (_as_cluster((unit,)),),
            }
        )


class Weights(Section):
    kind: Literal["sampling", "frequency", "analytic"]
    variable: str


class ClustersOrBootstrap(Section):
    cluster: Distinct[Annotated[str, checked(crossed_variables)]] = key(
        (), "One variable to cluster by, or two. Each may be a combination, as state:year."
    )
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
    if _is_other_kind(value):
        return _other_kind(value)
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
    cluster = tuple(_as_cluster(crossed_variables(each)) for each in written.cluster)
    kind = "bootstrap" if written.bootstrap else "cluster"
    return StandardErrors(
        kind=kind, cluster=cluster, bootstrap=written.bootstrap, seed=written.seed
    )


def _is_other_kind(value: Any) -> bool:
    """Whether a mapping starts with a key that is none of these, nor a misspelling of one."""
    if not isinstance(value, dict) or not value:
        return False
    first = str(next(iter(value)))
    return not get_close_matches(first.lower(), ClustersOrBootstrap.model_fields, cutoff=0.5)


def _other_kind(written: dict[str, Any]) -> StandardErrors:
    """Its first key names it, as in {conley: 100, latitude: lat, longitude: lon}."""
    options: list[tuple[str, str | float]] = []
    for name, value in written.items():
        if not isinstance(value, str | int | float):
            raise refusal(f"'{name}' takes one number or one variable.", "Remove the others.")
        try:
            options.append((name, float(value)))
        except ValueError:
            options.append((name, unticked(str(value))))
    return StandardErrors(kind=options[0][0], options=tuple(options))


def _as_cluster(variables: tuple[str, ...]) -> str:
    return ":".join(f"`{name}`" if ":" in name else name for name in variables)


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
