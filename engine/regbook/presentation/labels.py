"""What readers see in place of names and codes: the spec's label, else the data file's, else the name."""

import re
from collections.abc import Mapping

from regbook.presentation.symbols import RAISED
from regbook.results.records import Column, Note, Results, Settings, TermPart, TermRecord
from regbook.spec.study import Spec

PARAMETERS = {
    "(intercept)": "Constant",
    "(sigma)": "σ",
    "(sigma_u)": "σᵤ",
    "(rho)": "ρ",
    "(lambda)": "λ",
}
_SPELLED_OUT = {
    "LPM": "Linear probability",
    "OLS": "Least squares",
    "RE": "Random-effects",
    "FE": "Fixed-effects",
    "BC": "bias-corrected",
    "ML": "maximum likelihood",
}
_TRUTHS = {"0": "No", "1": "Yes"}
_NAMES_CONTROLS = re.compile(r"control|(?<![a-z])fe$|(?<![siu])s$", re.IGNORECASE)
_NAME = re.compile(r"`([^`]+)`|(?<![\w.])([^\W\d]\w*)\b(?!\()")


class Labels:
    def __init__(
        self, spec: Spec, results: Results, renamed: Mapping[str, str] | None = None
    ) -> None:
        """`renamed` holds one table's own labels."""
        self.spec = spec
        self.renamed = renamed or {}
        self.variables = results.variables
        self.records = {term.name: term for column in results.columns for term in column.terms}
        self.models = {model.name: model for model in spec.models}

    def variable(self, name: str) -> str:
        entry, record = self.spec.variables.get(name), self.variables.get(name)
        return (
            self.renamed.get(name) or (entry and entry.label) or (record and record.label) or name
        )

    def level(self, variable: str, code: str) -> str:
        """The code itself if it has no label, as for a value of a continuous variable."""
        entry, record = self.spec.variables.get(variable), self.variables.get(variable)
        known = record.levels if record else {}
        code = _as_in_file(code, known)
        in_file = known.get(code, code)
        for written, label in entry.levels.items() if entry else ():
            if _as_in_file(written, known) in (in_file, code) or same_code(written, code):
                return label
        return in_file

    def value(self, variable: str, code: str) -> str:
        """As `level`, but Yes or No for an indicator without labels."""
        record, label = self.variables.get(variable), self.level(variable, code)
        return _TRUTHS.get(label, label) if record and record.kind == "indicator" else label

    def expression(self, text: str) -> str:
        """`Experience²` for `exper^2`, `log(Income)` for `log(income)`."""
        power = re.fullmatch(r"(\w+|`[^`]+`|\w+\([^()]*\))\^(\d+)", text)
        labelled = _NAME.sub(
            lambda name: self.variable(name[1] or name[2]), power[1] if power else text
        )
        return labelled + "".join(map(RAISED.__getitem__, power[2])) if power else labelled

    def name(self, name: str) -> str:
        """A variable, or an expression in variables."""
        return self.variable(name) if name in self.variables else self.expression(name)

    def part(self, part: TermPart, sign: str = ": ") -> str:
        name = (
            self.expression(part.expression)
            if part.expression
            else self.variable(part.variables[0])
        )
        if part.expression:
            return name if part.level is None else f"{name}{sign}{part.level}"
        level = (
            self._one(part.variables[0])
            if part.level is None
            else self.level(part.variables[0], part.level)
        )
        return f"{name}{sign}{level}" if level else name

    def _one(self, variable: str) -> str:
        """An indicator's label for 1, where the variable's own label does not say it: `Foreign` for `Car type`."""
        record = self.variables.get(variable)
        if not record or record.kind != "indicator" or variable in self.renamed:
            return ""
        one = self.level(variable, "1")
        said = {"1", "y", "yes", "true", *re.findall(r"\w+", self.variable(variable).casefold())}
        return "" if said.issuperset(re.findall(r"\w+", one.casefold())) else one

    def record(self, name: str) -> TermRecord:
        """The parts of a coefficient's name, or of an effect's: `educ`, `race=w`."""
        if name in self.records:
            return self.records[name]
        variable, equals, level = name.partition("=")
        if name not in self.variables and equals and variable in self.variables:
            return TermRecord(name, (TermPart((variable,), level),))
        return TermRecord(name, (TermPart((name,)),) if name in self.variables else ())

    def term(self, name: str, sign: str = ": ") -> str:
        """A coefficient, effect or variable, without its equation: `Race: White`, `South × Year`, `Constant`."""
        if name in self.renamed:
            return self.renamed[name]
        record = self.record(name)
        if record.parts:
            return " × ".join(self.part(part, sign) for part in record.parts)
        bare = name.removeprefix(f"{record.equation}:")
        if bare in PARAMETERS:
            return PARAMETERS[bare]
        return bare[1:-1] if re.fullmatch(r"\(\w+\)", bare) else self.expression(bare)

    def settings(self, settings: Settings) -> str:
        """`P/I ratio = 0.3, Race = White`."""
        return ", ".join(f"{self.name(name)} = {self.value(name, code)}" for name, code in settings)

    def note(self, note: Note) -> str:
        def label(slot: re.Match[str]) -> str:
            return (
                self.term(note.terms[int(slot[1])], " = ")
                if int(slot[1]) < len(note.terms)
                else slot[0]
            )

        return re.sub(r"\{(\d+)\}", label, typeset(note.text))

    def model(self, name: str) -> str:
        model = self.models.get(name)
        return model.label if model and model.label else heading(name)

    def estimator(self, column: Column, abbreviate: bool = True) -> str:
        if own := self.spec.likelihoods.get(column.key.estimator):
            return own.label or heading(column.key.estimator)
        return (
            column.title
            if abbreviate
            else re.sub(r"\w+", lambda w: _SPELLED_OUT.get(w[0], w[0]), column.title)
        )

    def outcome(self, column: Column) -> str:
        """What the column fits: `Hours` for Tobit, `Hours > 0` for the probit beside it."""
        name = self.name(column.key.outcome)
        if not (column.binary and column.event):
            return self.term(column.key.outcome, " = ") if column.binary else name
        if column.event.startswith("= "):
            return f"{name} = {self.level(column.key.outcome, column.event[2:])}"
        return f"{name} {column.event}"

    def quantity(self, name: str) -> str:
        quantity = self.spec.quantities.get(name)
        return self.renamed.get(name) or (quantity and quantity.label) or heading(name)

    def control_set(self, name: str) -> str:
        """`Household controls`, but `Demographics` and `Year dummies`: a plural stands alone."""
        if name in self.renamed:
            return self.renamed[name]
        return heading(name) if _NAMES_CONTROLS.search(name) else f"{heading(name)} controls"

    def absorbed(self, name: str) -> str:
        return " × ".join(map(self.name, [name] if name in self.variables else name.split(":")))


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def heading(name: str) -> str:
    """`Control mean` for `control_mean`."""
    return name[:1].upper() + name[1:].replace("_", " ")


def typeset(sentence: str) -> str:
    """One of the engine's own sentences, with a reader's apostrophes and without the marks around code."""
    return re.sub(r"(?<=[a-z])'(?=s\b| own\b)", "’", sentence).replace("`", "")


def _as_in_file(level: str, levels: Mapping[str, str]) -> str:
    """A spec may write a level in another letter case than the file."""
    if level in levels or level in levels.values():
        return level
    return next(
        (text for pair in levels.items() for text in pair if text.casefold() == level.casefold()),
        level,
    )


def same_code(written: str, code: str) -> bool:
    try:
        return written == code or float(written) == float(code)
    except ValueError:
        return False
