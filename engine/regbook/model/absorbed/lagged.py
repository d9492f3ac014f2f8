"""Finding a regressor that holds the outcome of another period.

The bias of fixed effects is then of another kind, which no estimator here corrects.
"""

import numpy as np

from regbook.arrays import Ints
from regbook.design.design import Design
from regbook.design.sample import Sample
from regbook.expressions.tree import Call, Name, Node, names, walk

# A ready-made lag may miss the row before now and then, where rows between have left the sample.
LEAST_AGREEMENT = 0.9
FEWEST_CHANGES = 20


def lagged_outcome(design: Design) -> str | None:
    """The variable that is a lag or lead of the outcome, by its definition or by its values."""
    sample, specification = design.sample, design.regressors.specification
    outcome = _sources(Name(design.model.outcome), sample)
    variables = [*specification.numeric, *specification.factors]
    for name in variables:
        if outcome & _lagged_sources(Name(name), sample):
            return name

    indicators = [name for name in variables if len(sample.variable(name).observed) == 2]
    if indicators:
        earlier, later = _successive_rows(design)
        for name in indicators:
            if _repeats_outcome(design, name, earlier, later):
                return name
    return None


def _meaning(name: str, sample: Sample) -> Node | None:
    """What a derived variable, a lag or a mean stands for; None for a column of the file."""
    origin = sample.dataset.origin(name)
    if origin != Name(name):
        return origin
    return sample.variable(name).definition


def _sources(node: Node, sample: Sample) -> set[str]:
    """The file's columns from which an expression is made, leaving lags aside."""
    match node:
        case Name(name):
            meaning = _meaning(name, sample)
            return {name} if meaning is None else _sources(meaning, sample)
        case Call(function, arguments) if function != "lag":
            return set().union(*(_sources(argument, sample) for argument in arguments))
    return set()


def _lagged_sources(node: Node, sample: Sample) -> set[str]:
    """The file's columns that enter an expression from another period."""
    found: set[str] = set()
    for part in walk(node):
        if isinstance(part, Call) and part.function == "lag":
            found |= _sources(part.arguments[0], sample)
    for name in names(node):
        if (meaning := _meaning(name, sample)) is not None:
            found |= _lagged_sources(meaning, sample)
    return found


def _successive_rows(design: Design) -> tuple[Ints, Ints]:
    """The pairs of rows that follow each other in a group of the largest effect.

    The order is that of `data.time`, or else of the file.
    """
    groups = design.regressors.absorbing.dummies.effects[0].levels
    time = design.sample.dataset.spec.data.time
    if time is None:
        order = np.argsort(groups, kind="stable")
    else:
        order = np.lexsort([design.sample.values(time), groups])
    in_one_group = np.diff(groups[order]) == 0
    return order[:-1][in_one_group], order[1:][in_one_group]


def _repeats_outcome(design: Design, name: str, earlier: Ints, later: Ints) -> bool:
    """Whether an indicator has the previous outcome, both where that changes and where not."""
    y, values = design.response.y, design.sample.values(name)
    agrees = (values[later] == values.max()) == (y[earlier] == 1)
    changes = y[later] != y[earlier]
    if min(changes.sum(), (~changes).sum()) < FEWEST_CHANGES:
        return False
    shares = np.array([agrees[changes].mean(), agrees[~changes].mean()])
    # Its coding may be the outcome's opposite.
    return bool(shares.min() > LEAST_AGREEMENT or shares.max() < 1 - LEAST_AGREEMENT)
