"""Why a term has no coefficient, as a reader must be told it."""

from regbook.results.records import Column, TermRecord

DROPPED = {
    "collinear": "Dropped: collinear with other terms.",
    "empty": "Dropped: it does not occur in this sample.",
    "separated": (
        "Dropped: it predicts the outcome perfectly. "
        "Those observations are left out of the fit, but not of any averages."
    ),
    "unidentified": "Dropped: not identified once the perfectly predicted rows are left out.",
    "absorbed": "Dropped: absorbed by the fixed effects.",
}


def statuses(column: Column) -> dict[str, str]:
    """Each term's status, by name.

    Separation drops the perfect predictors, which a note names, and the terms that their rows alone
    identified. Where a base level is a perfect predictor, the level that is lost with it is the one
    that the others are measured from.
    """
    named = {name for note in column.notes for name in note.terms}
    found: dict[str, str] = {term.name: term.status for term in column.terms}
    lost = []
    for term in column.terms:
        if term.status == "separated" and not _is_named(term, named):
            found[term.name] = "unidentified"
            lost.append(term)
    for base in column.terms:
        if base.status == "base" and len(base.parts) == 1 and _is_named(base, named):
            heirs = [term for term in lost if _category(term) == _category(base)]
            if len(heirs) == 1:
                found[base.name] = "separated"
                found[heirs[0].name] = "base"
    return found


def _is_named(term: TermRecord, named: set[str]) -> bool:
    return term.name in named or term.name.removeprefix(f"{term.equation}:") in named


def _category(term: TermRecord) -> tuple[object, ...]:
    return term.equation, *((part.variables, part.expression) for part in term.parts)
