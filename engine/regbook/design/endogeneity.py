"""Which of a model's terms are endogenous: those that it lists, and whatever is made of them."""

from regbook.data.dataset import Dataset
from regbook.design.design import Design
from regbook.design.expansions import is_unlinked
from regbook.design.parts import bind_term
from regbook.design.sample import Sample
from regbook.errors import refusal
from regbook.expressions.tree import Name, names
from regbook.spec.study import Term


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
    sources |= _ready_made(sources, design)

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
