"""Finds the module that computes each type of quantity, and loads it only when a spec asks for that type."""

from importlib import import_module
from typing import Any, Protocol, cast

from regbook.data.dataset import Dataset
from regbook.quantities.request import Answer, Request
from regbook.spec.display import FigureEntry
from regbook.spec.schema import AnyQuantity
from regbook.spec.study import Spec

_MODULES = {"test": "hypothesis", "curve": "curves"} | dict.fromkeys(
    ("roc", "precision_recall", "calibration"), "classifier_curves"
)


class QuantityModule(Protocol):
    def check(self, spec: Spec, name: str, entry: Any, dataset: Dataset) -> None:
        """Refuse what is wrong whatever the fits turn out to be."""

    def answer(self, request: Request, entry: Any) -> Answer: ...


def needs_fits(figure: FigureEntry) -> bool:
    """Other figures are drawn from a quantity's results."""
    return figure.type == "curve" or (figure.type in _MODULES and figure.quantity is None)


def module_for(entry: AnyQuantity | FigureEntry) -> QuantityModule:
    return cast(
        QuantityModule, import_module(f"regbook.quantities.{_MODULES.get(entry.type, entry.type)}")
    )
