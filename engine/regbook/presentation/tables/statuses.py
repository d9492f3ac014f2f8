"""Why a term has no coefficient, as a reader must be told it."""

from regbook.results.records import Column, TermRecord


def statuses(column: Column) -> dict[str, str]:
    """Separation drops the perfect predictors, which a note names, and the terms that their rows alone identified.

    Where a base level is a perfect predictor, the level that is lost with it is the one the others are measured from.
    """
    named = {name for note in column.notes for name in note.terms}
    found: dict[str, str] = {term.name: term.status for term in column.terms}
    lost = [
        term for term in column.terms if term.status == "separated" and not _is_named(term, named)
    ]
    found |= {term.name: "unidentified" for term in lost}
    for base in (
        term for term in column.terms if lost and term.status == "base" and _is_named(term, named)
    ):
        heirs = [term for term in lost if _category(term) == _category(base)]
        if len(base.parts) == len(heirs) == 1:
            found |= {base.name: "separated", heirs[0].name: "base"}
    return found


def _is_named(term: TermRecord, named: set[str]) -> bool:
    return term.name in named or term.name.removeprefix(f"{term.equation}:") in named


def _category(term: TermRecord) -> tuple[object, ...]:
    return term.equation, *((part.variables, part.expression) for part in term.parts)
