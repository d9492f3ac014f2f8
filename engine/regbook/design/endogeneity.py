"""Which of a model's terms are endogenous: those that it lists, and whatever is made of them."""

import numpy as np

from regbook.arrays import Floats, Ints
from regbook.data.dataset import Dataset
from regbook.design.design import Design
from regbook.design.expansions import is_unlinked
from regbook.design.parts import bind_term
from regbook.design.sample import Sample
from regbook.errors import refusal
from regbook.expressions.tree import Name, names
from regbook.spec.study import Term

PROBED = 2_000  # about so many rows are searched for a product, before all rows confirm it
LEAST_EVIDENCE = 10  # rows that fit a product beyond those that it takes to find its factors
TOLERANCE = 1e-5  # the file may hold the product in single precision


def endogenous_terms(design: Design) -> tuple[list[Term], list[Term]]:
    """The regressors that the spec lists as endogenous, and those that are made from them."""
    model, sample, dataset = design.model, design.sample, design.sample.dataset
    stated = _stated(design)
    shapes = [shape_of(term, dataset) for term in stated]

    # log(price) makes price endogenous, but log(price / income) and a:b only themselves.
    sources: set[str] = set()
    for term in stated:
        variables = {name for part in bind_term(term, dataset) for name in names(part.node)}
        if len(variables) == 1:
            sources |= variables
    sources = _with_origins(sources, design)
    sources |= _ready_made(sources, design)
    sources |= _products_with_unlisted(sources, design)

    def is_endogenous(term: Term) -> bool:
        is_product = any(shape <= shape_of(term, dataset) for shape in shapes)
        return is_product or not sources.isdisjoint(_ingredients(term, sample))

    for term in model.instruments:
        # A leave-one-out mean names the regressor, in order to take each row's own value out.
        of_other_rows = any(
            dataset.origin(name) != Name(name) for name in _ingredients(term, sample)
        )
        if is_endogenous(term) and not of_other_rows:
            name = ":".join(sorted(shape_of(term, dataset)))
            cause = f"In model '{model.entry}', the instrument {name} is itself endogenous."
            remedy = "Build it from exogenous variables alone, as z:w for the regressor x:w."
            raise refusal(cause, remedy, term.place)
    return stated, [term for term in model.terms if term not in stated and is_endogenous(term)]


def shape_of(term: Term, dataset: Dataset) -> frozenset[str]:
    """The names of a term's parts: the same for `race` and `factor(race)`."""
    return frozenset(part.name for part in bind_term(term, dataset))


def _stated(design: Design) -> list[Term]:
    model, dataset = design.model, design.sample.dataset
    regressors = {shape_of(term, dataset) for term in model.terms}
    for term in model.endogenous:
        if shape_of(term, dataset) not in regressors:
            name = ":".join(sorted(shape_of(term, dataset)))
            cause = f"Model '{model.entry}' lists {name} as endogenous, but not as a regressor."
            remedy = "Add it to `regressors`, or write `endogenous: []` and `instruments: []`."
            raise refusal(cause, remedy, term.place)
    listed = {shape_of(term, dataset) for term in model.endogenous}
    return [term for term in model.terms if shape_of(term, dataset) in listed]


def _ingredients(term: Term, sample: Sample) -> set[str]:
    """A term's variables, and those that they are derived from. Lags and statistics stay whole."""
    dataset = sample.dataset
    waiting: list[str] = []
    for part in bind_term(term, dataset):
        waiting += names(part.node)
        if part.made_from:
            waiting += names(dataset.bind(part.made_from))
    found = set()
    while waiting:
        name = waiting.pop()
        variable = None if name in found else dataset.variables.get(name)
        found.add(name)
        if variable and variable.definition and not is_unlinked(name, sample):
            waiting += names(variable.definition)
    return found


def _ready_made(sources: set[str], design: Design) -> set[str]:
    """The regressors that the data show to follow these variables, exactly or nearly."""
    links = design.regressors.specification.links
    found = {name for name, formula in links.formulas.items() if sources & set(names(formula))}
    return found | {miss.column for miss in links.near_misses if miss.source in sources}


def _with_origins(sources: set[str], design: Design) -> set[str]:
    """These variables, and price for any that is an amount made of price alone, as its log is.

    A category does not lead back: take-up and assignment may both be read from one coded variable.
    """
    sample, formulas = design.sample, design.regressors.specification.links.formulas
    found, waiting = set(sources), list(sources)
    while waiting:
        variable = sample.variable(waiting.pop())
        formula = variable.definition or formulas.get(variable.name)
        if not formula or variable.kind != "continuous" or is_unlinked(variable.name, sample):
            continue
        origins = set(names(formula))
        if len(origins) == 1:
            waiting += origins - found
            found |= origins
    return found


def _products_with_unlisted(sources: set[str], design: Design) -> set[str]:
    """Ready-made products of these variables with one that is not among the regressors.

    That is an indicator, or anything that is fixed within the groups of an absorbed effect.
    """
    sample = design.sample
    found: set[str] = set()
    numeric = design.regressors.specification.numeric
    others = [name for name in numeric if name not in sources and not is_unlinked(name, sample)]
    if not others:
        return found
    groupings = []
    for variables in design.model.absorb:
        groups, count = sample.groups(*variables)
        probed = np.flatnonzero(groups <= count * PROBED // sample.size)
        groupings.append((groups, probed))

    for source in sources.intersection(numeric):
        factor, is_amount = sample.values(source), sample.variable(source).kind == "continuous"
        for name in others:
            column = sample.values(name)
            if is_amount and _is_switched(column, factor):
                found.add(name)
            for groups, rows in groupings:
                is_likely = _is_multiple(column[rows], factor[rows], groups[rows], evidence=0)
                if is_likely and _is_multiple(column, factor, groups, evidence=LEAST_EVIDENCE):
                    found.add(name)
    return found


def _is_switched(column: Floats, amount: Floats) -> bool:
    """Whether the column is the amount in some rows, and zero in the others."""
    for rows in slice(PROBED), slice(None):
        is_on = column[rows] != 0
        shown = column[rows][is_on]
        if not np.allclose(shown, amount[rows][is_on], rtol=TOLERANCE, atol=0):
            return False
    return len(shown) >= LEAST_EVIDENCE and bool(np.ptp(shown) > 0)


def _is_multiple(column: Floats, factor: Floats, groups: Ints, *, evidence: int) -> bool:
    """Whether the column is the factor times a number for each group."""
    squares = np.bincount(groups, factor**2)
    multiples = np.bincount(groups, column * factor) / np.where(squares > 0, squares, 1)
    if not np.allclose(column, multiples[groups] * factor, rtol=TOLERANCE, atol=0):
        return False
    return bool(np.count_nonzero(column) - np.count_nonzero(multiples) >= evidence)
