"""Finding a spec's faults against its data, without fitting."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from regbook.data.dataset import Dataset, load_dataset
from regbook.design.blocks import threads
from regbook.design.designer import Designer
from regbook.errors import Faults, did_you_mean
from regbook.estimators.registry import available
from regbook.model.estimator import Estimator
from regbook.model.outcomes import prepare
from regbook.quantities.registry import module_for, needs_fits
from regbook.results.records import Loss, VariableRecord
from regbook.spec.study import Model, Spec

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True)
class Checked:
    variables: dict[str, VariableRecord]
    rows: int
    samples: tuple[tuple[Model, int, tuple[Loss, ...]], ...]


def check(spec: Spec, frame: "DataFrame | None" = None) -> Checked:
    estimators, dataset = load_checked(spec, frame)
    spec = dataset.spec  # with its patterns expanded
    designer, faults = Designer(dataset, spec.data.panel), Faults()
    samples = []
    with threads():
        for model in spec.models:
            with faults.gathering(model.place()):
                design = designer.design(model)
                samples.append((model, design.rows, design.sample.losses))
                for name in model.estimators:
                    prepare(estimators[name], design)
    faults.raise_any()
    return Checked(dataset.records(), dataset.rows, tuple(samples))


def load_checked(spec: Spec, frame: "DataFrame | None") -> tuple[Mapping[str, Estimator], Dataset]:
    """The spec's estimators and data, once all that needs no design has been checked."""
    faults = Faults()
    estimators = available(spec)
    for model in spec.models:
        _check_estimators(spec, model, estimators, faults)
    dataset = None
    with faults.gathering():
        dataset = load_dataset(spec, frame)
        spec = dataset.spec  # with its patterns expanded
    figures = {name: figure for name, figure in spec.figures.items() if needs_fits(figure)}
    for section, entries in (
        (("quantities", spec.quantities), ("figures", figures)) if dataset else ()
    ):
        for name, entry in entries.items():
            with faults.gathering(spec.place(section, name)):
                module_for(entry).check(spec, name, entry, dataset)
    faults.raise_any()
    assert dataset
    return estimators, dataset


def _check_estimators(
    spec: Spec, model: Model, estimators: Mapping[str, Estimator], faults: Faults
) -> None:
    for name in model.estimators:
        if name in estimators:
            faults.found.extend(estimators[name].faults(model, spec.data.panel))
        else:
            faults.add(
                f"There is no estimator '{name}'.",
                did_you_mean(name, estimators),
                model.place("estimators"),
            )
    if model.selection and not any(
        estimators[name].selects for name in model.estimators if name in estimators
    ):
        takers = ", ".join(name for name, estimator in estimators.items() if estimator.selects)
        cause = f"No estimator of model '{model.entry}' has a first equation."
        faults.add(cause, f"Remove `selection`, or add one of {takers}.", model.place("selection"))
