"""Digests of what determines a fit or a quantity, and of nothing that only presents it."""

import re

from regbook.pipeline.versions import digest, engine_digest
from regbook.results.records import DataFile
from regbook.spec.schema import VariableEntry
from regbook.spec.study import Model, Spec


def model_key(spec: Spec, file: DataFile, model: Model) -> str:
    data = spec.data.model_dump(exclude={"source", "missing"})
    text = repr(
        (model, data, [other.entry for other in model.same_sample_as])
    )  # the count of rows lost names them
    return digest(engine_digest(), file.sha256, file.catalog_sha256, with_variables(spec, text))


def fit_key(spec: Spec, of_model: str, estimator: str) -> str:
    own = spec.likelihoods.get(estimator)
    return digest(of_model, estimator, own and own.model_dump())


def with_variables(spec: Spec, text: str) -> str:
    """The text and the definition of every variable that it may mention, directly or not.

    Matching words can take in too much, which costs a refit, but never too little.
    """
    included: dict[str, VariableEntry] = {}
    while found := {
        n: e for n, e in spec.variables.items() if n not in included and _may_occur(n, text)
    }:
        included |= found
        text += repr(
            [(n, e.definition, e.type, e.base, list(e.levels)) for n, e in sorted(found.items())]
        )
    labels = [
        (name, code, label)
        for name, entry in sorted(included.items())
        for code, label in entry.levels.items()
        if _may_occur(label, text)
    ]
    missing = [
        (name, codes) for name, codes in sorted(spec.data.missing.items()) if _may_occur(name, text)
    ]
    return text + repr((labels, missing))


def _may_occur(word: str, text: str) -> bool:
    """Quoting rewrites a word that holds quotes, backslashes or unprintable characters, so such a one always counts."""
    rewritten = not word.isprintable() or any(mark in word for mark in "'\"\\`")
    word, text = word.strip().casefold(), text.casefold()
    # An escape such as \n can run into the word after it.
    return rewritten or (
        word in text and ("\\" in text or bool(re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text)))
    )
