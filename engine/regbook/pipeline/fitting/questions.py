"""The quantities and figures that a spec asks of one column."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from regbook.errors import NoEstimateError, Place, located
from regbook.pipeline.fitting.keys import with_variables
from regbook.pipeline.versions import digest
from regbook.quantities import fit_statistics, tobit_check
from regbook.quantities.coefficients import coefficients
from regbook.quantities.registry import module_for, needs_fits
from regbook.quantities.request import THIS_COLUMN, Answer, Output, Request
from regbook.quantities.scales import default_scale
from regbook.results.records import Estimate, Subject
from regbook.spec.display import FigureEntry
from regbook.spec.schema import AnyQuantity, Hypothesis, Scores, Summary
from regbook.spec.selection import applies
from regbook.spec.study import Model, Spec

COEFFICIENTS = "coefficients"


@dataclass(frozen=True)
class Question:
    name: str
    key: str  # with the fit's own, this determines the answer
    ask: Callable[[Request], Answer]
    place: Place | None = None
    cacheable: bool = True
    required: bool = False  # it is a fault if no column has it

    def answer(self, request: Request) -> Answer:
        try:
            with located(self.place):
                return self.ask(request.named(self.name))
        except NoEstimateError as reason:
            return Output((Estimate(THIS_COLUMN, self.name, Subject(), reason=str(reason)),))


BUILT_IN = (
    Question(COEFFICIENTS, COEFFICIENTS, lambda request: request.rows(coefficients)),
    Question("fit", "fit", fit_statistics.answer),
)
TOBIT_CHECK = Question("tobit_check", "tobit_check", tobit_check.answer)


def entries(spec: Spec) -> Iterator[tuple[str, str, AnyQuantity | FigureEntry]]:
    """The section, name and content of all that needs fits."""
    yield from (
        ("quantities", name, each)
        for name, each in spec.quantities.items()
        if not isinstance(each, Summary)
    )
    yield from (("figures", name, each) for name, each in spec.figures.items() if needs_fits(each))


def questions(
    spec: Spec, model: Model, estimator: str, key_of: Callable[[Model], str]
) -> list[Question]:
    asked = [*BUILT_IN, *([TOBIT_CHECK] if tobit_check.applies(model, estimator) else [])]
    for section, name, entry in entries(spec):
        # Hundreds of varied fits join a figure only when it names them.
        if applies(entry, model, estimator) and not (
            section == "figures" and model.varied_from and not entry.models
        ):
            content: list[object] = [
                entry.model_dump(exclude={"label", "title", "models", "estimators"})
            ]
            if isinstance(entry, Hypothesis):
                content += [
                    spec.controls,
                    [key_of(other) for other in spec.models if other.name == entry.against],
                ]
            key = digest(section, name, default_scale(model), with_variables(spec, repr(content)))
            ask = partial(_ask, entry=entry)
            required = not spec.default_quantities or section == "figures"
            asked.append(
                Question(
                    name,
                    key,
                    ask,
                    spec.place(section, name),
                    not isinstance(entry, Scores),
                    required,
                )
            )
    return asked


def _ask(request: Request, entry: AnyQuantity | FigureEntry) -> Answer:
    return module_for(entry).answer(request, entry)
