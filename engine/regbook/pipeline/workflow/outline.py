"""What scheduling needs to know of a spec."""

from contextlib import suppress
from pathlib import Path
from typing import TypedDict

from regbook.pipeline.project import Project


class Outline(TypedDict):
    digest: str  # of the keys that determine the numbers
    data: list[str]
    others: list[str]  # the specs that its tables draw on
    fits: int
    divisible: int  # the fits that can be shared out among jobs


def outline(file: Path, project: Project) -> Outline:
    from regbook.pipeline.specs import names_drawn_on, read_fitted_spec
    from regbook.spec.digest import data_files, estimation_digest

    data = [str(path) for path in data_files(file)]
    found = Outline(digest=estimation_digest(file), data=data, others=[], fits=1, divisible=0)
    # An exception here would stop every spec's build. The spec's own job meets the fault again, and reports it.
    with suppress(Exception):
        spec = read_fitted_spec(file, project)
        found["fits"] = sum(
            len(model.estimators) * (1 + model.se.bootstrap) for model in spec.models
        )
        found["divisible"] = sum(
            len(model.estimators) * (bool(model.varied_from) + model.se.bootstrap)
            for model in spec.models
        )
        found["others"] = list(names_drawn_on(spec))
    return found
