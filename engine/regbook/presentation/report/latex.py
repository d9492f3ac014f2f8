"""report.tex, which needs only the figures beside it, and its PDF."""

import logging
import os
import re
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from markupsafe import Markup

from regbook.errors import Place, refusal
from regbook.presentation.environment import render_template
from regbook.presentation.escaping import to_latex
from regbook.presentation.report.contents import Report
from regbook.presentation.settings import Settings

_SECONDS = 300
_COMMAND = ("-no-shell-escape", "-interaction=nonstopmode", "-halt-on-error", "report.tex")
# A fixed date keeps the bytes the same, and `p` keeps TeX's reading and writing inside its folder.
_ENVIRONMENT = {
    "SOURCE_DATE_EPOCH": "0",
    "FORCE_SOURCE_DATE": "1",
    "openin_any": "p",
    "openout_any": "p",
}
_LONG_WORD, _LONG_CODE = (
    re.compile(rf"\\\(.*?\\\)|([^\s\\]{{{least},}})") for least in (19, 11)
)  # maths stays whole
_PIECE = re.compile(r".{1,6}(?![\u0300-\u036f])|.+")


def write(report: Report, latex: Mapping[str, str], settings: Settings) -> str:
    """`latex` is each table's float."""
    floats = {name: Markup(text) for name, text in latex.items()}
    return render_template(
        "report/report.tex.j2",
        settings,
        report=report,
        floats=floats,
        breakable=_breakable,
        verbatim=Markup,
    )


def _breakable(text: str, is_code: bool = False) -> Markup:
    """Escaped, with places for a line to end inside hashes, paths and other long words."""
    latex, start = [], 0
    for word in (_LONG_CODE if is_code else _LONG_WORD).finditer(text):
        if word[1]:
            latex += [
                to_latex(text[start : word.start()]),
                r"\allowbreak{}".join(map(to_latex, _PIECE.findall(word[1]))),
            ]
            start = word.end()
    return Markup("".join(latex) + to_latex(text[start:]))


def compile_pdf(files: Mapping[str, bytes], name: str) -> bytes | None:
    """None, with a warning, where LaTeX is not installed: a co-author without it can still build the rest."""
    if not (program := shutil.which("pdflatex")):
        logging.getLogger(__name__).warning(
            "%s: report.pdf was not made, because pdflatex is not installed.", name
        )
        return None
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for path, content in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content)
        # The first pass finds the contents, and the second the pages that the contents push the text to.
        for mode in (["-draftmode"], ["-draftmode"], []):
            _run([program, *mode, *_COMMAND], folder, Place(f"{name}/report.tex"))
        return (folder / "report.pdf").read_bytes()


def _run(command: list[str], folder: Path, place: Place) -> None:
    remedy = "Mend the template or install the missing package, or set `pdf: false` in config/config.yaml."
    try:
        run = subprocess.run(
            command,
            cwd=folder,
            env=os.environ | _ENVIRONMENT,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise refusal(
            f"pdflatex did not finish within {_SECONDS} seconds.", remedy, place
        ) from None
    if run.returncode:
        log = (run.stdout + run.stderr).decode(errors="replace")
        error, line = (
            re.search(r"^! ?(.*?)\.?$", log, re.MULTILINE),
            re.search(r"^l\.(\d+)", log, re.MULTILINE),
        )
        cause = f"pdflatex failed: {error[1] if error else log.strip()[-200:]}."
        raise refusal(cause, remedy, Place(place.file, int(line[1]) if line else None))
