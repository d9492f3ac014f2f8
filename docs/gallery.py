"""Redraws the gallery in tables.md from the specs that are printed there, and the README's tables.

Run `python docs/gallery.py` after a change to how tables look. It needs pdflatex and pdftoppm.
"""

import re
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image, ImageOps

import regbook

DOCS = Path(__file__).parent
DOTS_PER_INCH = 105
GREYS = 16
PAPER = r"""
\documentclass{article}
\usepackage[a4paper, margin=2.5cm]{geometry}
\usepackage{booktabs, graphicx}
\pagestyle{empty}
\begin{document}
\input{tables/main}
\end{document}
"""


def specs() -> dict[str, str]:
    """Each spec of the gallery, by the name of the picture before it."""
    page = (DOCS / "tables.md").read_text(encoding="utf-8")
    return dict(re.findall(r"images/gallery/([\w-]+)\.png.*?```yaml\n(.*?)```", page, re.DOTALL))


def run(spec: str, folder: Path, out: Path | None = None) -> "regbook.Study":
    """Runs a spec in an empty folder, beside a copy of the example data."""
    shutil.copytree(DOCS.parent / "specs/data", folder / "data")
    (folder / "gallery.yaml").write_text(spec, encoding="utf-8")
    return regbook.run(folder / "gallery.yaml", out=out)


def draw(spec: str, picture: Path, dots_per_inch: int = DOTS_PER_INCH) -> None:
    """Saves the spec's figure `main`, or else its table `main` as LaTeX sets it."""
    with TemporaryDirectory() as temporary:
        out = Path(temporary, "out")
        run(spec, Path(temporary), out)
        pdf = out / "figures/main.pdf"
        if not pdf.exists():
            (out / "paper.tex").write_text(PAPER)
            command = ["pdflatex", "-interaction=batchmode", "-halt-on-error", "paper.tex"]
            subprocess.run(command, cwd=out, check=True, capture_output=True)
            pdf = out / "paper.pdf"
        options = ["-gray", "-png", "-singlefile", "-r", str(dots_per_inch)]
        subprocess.run(["pdftoppm", *options, pdf, out / "page"], check=True)
        with Image.open(out / "page.png") as page:
            grey = page.convert("L")
    cropped = grey.crop(ImageOps.invert(grey).getbbox())
    ImageOps.expand(cropped, 10, fill="white").quantize(GREYS).save(picture, optimize=True)


if __name__ == "__main__":
    pictures = DOCS / "images/gallery"
    pictures.mkdir(exist_ok=True)
    for name, text in specs().items():
        draw(text, pictures / f"{name}.png")
    readme = (DOCS.parent / "README.md").read_text(encoding="utf-8")
    first_example = re.findall(r"```yaml\n(.*?)```", readme, re.DOTALL)[0]
    mortgages = (DOCS.parent / "specs/mortgages.yaml").read_text(encoding="utf-8")
    draw(first_example, DOCS / "images/four-models.png", 2 * DOTS_PER_INCH)
    draw(mortgages, DOCS / "images/mortgages.png", 2 * DOTS_PER_INCH)
