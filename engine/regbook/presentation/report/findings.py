"""Which estimates get a plain sentence, and from which column."""

from collections.abc import Iterator, Sequence

from regbook.presentation.digits import count
from regbook.presentation.labels import heading
from regbook.presentation.prose import Prose, grouped
from regbook.presentation.report.passage import Item, Passage
from regbook.presentation.report.sentence import Amounts, Sentence
from regbook.results.records import Estimate
from regbook.spec.schema import Effects, Predictions

_LEADING, _LEADING_IF_NAMED, _MOST = 3, 8, 30  # sentences of one quantity: in view, and in all
_LINEAR = ("lpm", "ols")
_CAUTION = (
    "These are associations, with each model’s other regressors held fixed. "
    "Whether they are causes depends on the study’s design."
)


def findings(prose: Prose) -> tuple[Passage, ...]:
    estimates = grouped(
        (row for row in prose.results.estimates if row.estimate is not None),
        lambda row: row.quantity,
    )
    passages = [
        passage
        for name, quantity in prose.spec.quantities.items()
        if isinstance(quantity, Effects) or (isinstance(quantity, Predictions) and quantity.compare)
        for passage in _of_quantity(prose, quantity, estimates.get(name, []))
    ]
    if prose.spec.default_quantities:  # beside OLS, `effects` is on the scale of `effects_mean`
        passages = list({passage.heading: passage for passage in passages}.values())
    return (Passage(text=_CAUTION), *passages) if passages else ()


def _of_quantity(
    prose: Prose, quantity: Effects | Predictions, rows: list[Estimate]
) -> Iterator[Passage]:
    named = isinstance(quantity, Predictions) or bool(quantity.of)
    leading = _LEADING_IF_NAMED if named else _LEADING
    measures = {
        key: prose.scale(prose.columns[key[0]], key[1])
        for key in {(r.column, r.subject.scale) for r in rows}
    }
    groups = grouped(
        rows,
        lambda row: (
            measures[row.column, row.subject.scale],
            row.column.outcome,
            row.column.sample,
        ),
    )
    for (measure, _, sample), found in groups.items():
        rivals = list(
            grouped(
                found if named else _without_controls(prose, found), lambda row: row.subject
            ).values()
        )
        items = tuple(_item(prose, each) for each in rivals[:_MOST])
        title = prose.title(found)
        details = (measure if len(groups) > 1 and measure not in title else "", heading(sample))
        rest = f"estimates.csv has {count(len(rivals) - _MOST)} more."
        more = items[leading:] + (Item(rest),) * (len(rivals) > _MOST)
        yield Passage(", ".join(filter(None, (title, *details))), items=items[:leading], more=more)


def _without_controls(prose: Prose, rows: list[Estimate]) -> list[Estimate]:
    """Unless the models have nothing but controls."""
    terms = {
        term for column in prose.results.columns for term in column.terms if not term.control_set
    }
    names = {
        name for term in terms for part in term.parts for name in (*part.variables, part.expression)
    }
    names |= {term.name for term in terms}
    return [
        row for row in rows if names & {row.subject.term, row.subject.term.partition("=")[0]}
    ] or rows


def _item(prose: Prose, rivals: Sequence[Estimate]) -> Item:
    row = _preferred(prose, rivals)
    column = prose.columns[row.column]
    facts = [prose.column(column), *(f"where {text}" for text in prose.filters(column))]
    if n := prose.fit.get((row.column, "n")):
        facts.append(f"N = {count(n)}")
    if len(rivals) > 1:
        amounts, values = Amounts.of(row), [each.estimate or 0.0 for each in rivals]
        ends = dict.fromkeys(map(amounts.number, (min(values), max(values))))
        facts.append(f"{' to '.join(ends)} across {count(len(rivals))} fits")
    return Item(Sentence(prose, row).text(), aside=" · ".join(facts))


def _preferred(prose: Prose, rivals: Sequence[Estimate]) -> Estimate:
    """The spec's last model, with all its controls, by its first estimator that is not linear.

    Models with a `where` are usually checks on the main one, so they yield to those without.
    """
    models = {row.column: prose.shown(row.column).model for row in rivals}
    places = {
        entry: place
        for place, entry in enumerate(dict.fromkeys(model.entry for model in models.values()))
    }

    def rank(row: Estimate) -> tuple[int, int, int, bool]:
        model = models[row.column]
        return (
            -len(model.filters),
            places[model.entry],
            len(model.control_sets),
            row.column.estimator not in _LINEAR,
        )

    return max(rivals, key=rank)
