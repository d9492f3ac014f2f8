import html
import io
import json
import re
import shutil
import subprocess
import sys
import time
from dataclasses import replace

import docx
import openpyxl
import pytest
from markdown_it import MarkdownIt

from regbook.presentation import symbols
from regbook.presentation.escaping import to_html, to_latex, to_plain
from regbook.presentation.formats import layout, render
from regbook.presentation.formats.text import to_text
from regbook.presentation.outputs import FORMATS
from regbook.presentation.tables.table import Cell, Footnote, Heading, Panel, Row

AWKWARD = [
    r"R&D 50% $1 #2 a_b {c} ~d ^e \f <g> |h|",
    "=SUM(A1:A9)",
    "[0, 1) *starred*",
    "* first",
    "Éducation, Größe, señor, Łódź, Việt, Þór, «a», ș",
    "x ≥ 2, m², €5, β, CO₂, 20°",
    r"\input{secret} <script>alert(1)</script>",
    "<< 7 * 7 >> {{ 7 * 7 }} <% raw %>",
    "收入 Доход",
]
LONG = """
defaults: {outcome: hours, limits: {lower: 0}}
models:
  a: {regressors: [educ, factor(age), factor(husage), factor(exper)], estimators: [lpm, ols]}
  b: {regressors: [educ, exper, exper^2], split: {all: true, urban: city == 1, rural: city == 0}}
"""


@pytest.fixture(scope="module")
def main(table):
    return table("models: [full], panels: [coefficients, effects]")


@pytest.fixture(scope="module")
def awkward(main):
    """Every label in every place where text can stand."""
    rows = tuple(
        Row(label, (Cell("−1.5", "**", value=-1.5, aligned=True), Cell("—", mark="a")))
        for label in AWKWARD
    )
    return replace(
        main,
        title=" ".join(AWKWARD),
        headers=((Heading(AWKWARD[0], 2, ruled=True),), (Heading(AWKWARD[1]), Heading(AWKWARD[2]))),
        panels=(Panel(AWKWARD[4], (*rows, Row(AWKWARD[2]))),),
        notes=tuple(AWKWARD),
        footnotes=(Footnote("a", AWKWARD[0]),),
    )


def assert_clean(status, log):
    assert status == 0, re.findall(r"^!.*\n.*", log, re.M)
    assert not re.findall(r"Overfull.*|Float too large.*|Missing character.*", log)


def test_awkward_labels_compile_and_stay_text(awkward, settings, pdflatex):
    body = r"{\sloppy\listoftables}" + "\n" + render(awkward, "latex", settings).decode()
    pdflatex(body)
    status, log, text = pdflatex(body)
    assert_clean(status, log)
    for expected in (
        "R&D 50%",
        "=SUM(A1:A9)",
        "[0, 1) *starred*",
        "<script>",
        "<< 7 * 7 >>",
        "≥",
        "[U+6536]",
    ):
        assert expected in text


def test_every_known_symbol_and_formula_compiles(pdflatex):
    known = [
        *symbols.MATHS,
        *symbols.TEXT,
        *symbols.T1_TEXT,
        *symbols.RAISED.values(),
        *symbols.LOWERED.values(),
    ]
    formulas = [
        r"\(\hat\beta_{1}^2 \le \frac{a}{b}\)",
        r"\(\sqrt{x}\,\mathrm{kg} β\)",
        r"\(x^2^3\)",
        r"\(a^\)",
        r"\({\)",
    ]
    formulas += [
        r"\(x^2'\)",
        r"\(\frac{a}\)",
        r"\(x_\log\)",
        r"\(x^′\)",
        r"\(x^2′\)",
        r"\(a & b\)",
        r"\(x^{a^b^c}\)",
    ]
    latin = map(chr, [*range(0xA0, 0x250), *range(0x1E00, 0x1F00)])
    status, log, _ = pdflatex("\n\n".join(map(to_latex, [*known, *formulas, *latin])), preamble="")
    assert_clean(status, log)


def test_maths_is_an_opt_in():
    assert to_latex("$x_1$") == r"\$x\_1\$"
    label = r"Lag \(\beta_{t-1}^2\)"
    assert to_latex(label) == r"Lag $\beta_{t-1}^2$"
    assert to_html(label) == "Lag β<sub>t−1</sub><sup>2</sup>"
    assert to_plain(label) == "Lag βₜ₋₁²"
    assert r"\input" not in to_latex(r"\(\input{x}\)")


@pytest.mark.parametrize("options", ["10pt", "12pt,twocolumn"])
def test_long_and_wide_tables_stay_on_the_page(tables, main, settings, pdflatex, options):
    built = tables(
        "tables: {long: {models: [a]}, wide: {models: [b]}, both: {uncertainty: ci}}", models=LONG
    )
    assert (built["wide"].width, len(list(built["long"].rows)) > 80) == (12, True)
    body = b"".join(render(each, "latex", settings) for each in (main, *built.values())).decode()
    status, log, text = pdflatex(body, options=options)
    assert_clean(status, log)
    assert "Table 2 (continued)" in text
    assert "(12)" in text


def test_the_bare_tabular_needs_only_booktabs(main, settings, pdflatex):
    body = rf"\begin{{table}}\centering {render(main, 'tabular', settings).decode()}\end{{table}}"
    status, log, text = pdflatex(
        body, preamble=r"\usepackage{booktabs}\textwidth=6.5in\textheight=10in"
    )
    assert_clean(status, log)
    assert "Observations" in text


def test_cutting_a_table_loses_no_cell(tables):
    whole = tables(models=LONG)["main"]
    pieces = [
        page
        for block in layout.column_blocks(whole, 5)
        for page in layout.row_blocks(block, 20, lambda _: 2)
    ]

    def cells(table):
        return [
            (row.label, cell.text)
            for row in table.rows
            for cell in (*row.cells, *row.below)
            if cell.text
        ]

    assert sorted(cell for piece in pieces for cell in cells(piece)) == sorted(cells(whole))
    assert all(piece.width <= 5 and piece.panels[-1].rows[-1].cells for piece in pieces)


def test_html_aligns_points_in_a_browser(main, settings, tmp_path):
    if not (browser := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    probe = """<script>
    const points = [[], [], [], []];
    for (const row of document.querySelectorAll("tbody tr")) [...row.querySelectorAll("td")].forEach((cell, column) => {
      const at = cell.textContent.indexOf("."), range = new Range();
      if (at < 0) return;
      range.setStart(cell.firstChild, at); range.setEnd(cell.firstChild, at + 1);
      points[column].push(range.getBoundingClientRect().left);
    });
    document.title = JSON.stringify(points);
    </script>"""
    page = tmp_path / "table.html"
    page.write_bytes(render(main, "html", settings) + probe.encode())
    command = [
        browser,
        "--headless",
        "--no-sandbox",
        f"--user-data-dir={tmp_path}/profile",
        "--dump-dom",
        page.as_uri(),
    ]
    shown = subprocess.run(command, capture_output=True, timeout=120).stdout.decode()
    for points in json.loads(re.search("<title>(.*)</title>", shown)[1]):
        assert len(points) > 20
        assert max(points) - min(points) < 1


def test_html_and_markdown_keep_labels_as_text(awkward, settings):
    markdown = MarkdownIt().enable("table").render(render(awkward, "markdown", settings).decode())
    for page in (render(awkward, "html", settings).decode(), markdown):
        assert "<script" not in page
        first_cells = re.findall(r"<tr>\s*<t[dh][^>]*>(.*?)</t[dh]>", page)
        assert set(AWKWARD) <= {html.unescape(re.sub("</?span>", "", cell)) for cell in first_cells}


def test_text_aligns_points_and_keeps_to_its_width(main, tables):
    lines = [
        line
        for line in to_text(main).splitlines()
        if len(re.findall(r"\d\.\d", line)) == 4 and "p" not in line
    ]
    assert len(lines) > 15
    assert (
        len({tuple(point.start() for point in re.finditer(r"\.\d", line)) for line in lines}) == 1
    )
    assert max(map(len, to_text(tables(models=LONG)["main"], 80).splitlines())) <= 80


def test_word_reads_back(main, awkward, settings):
    (read,) = docx.Document(io.BytesIO(render(main, "word", settings))).tables
    lines = [[cell.text for cell in row.cells] for row in read.rows]
    assert lines[0] == ["", *["Hours > 0"] * 3, "Hours"]
    for row in main.rows:
        assert (
            not row.cells or [row.label, *(cell.text + cell.stars for cell in row.cells)] in lines
        )
    (read,) = docx.Document(io.BytesIO(render(awkward, "word", settings))).tables
    assert set(AWKWARD) <= {row.cells[0].text for row in read.rows}


def test_excel_holds_numbers_and_no_formulas(main, awkward, settings):
    sheet = openpyxl.load_workbook(io.BytesIO(render(main, "excel", settings))).active
    read = next(row for row in sheet.rows if row[0].value == "Young children")
    shown = next(row for row in main.rows if row.label == "Young children")
    assert [cell.value for cell in read[1:]] == pytest.approx(
        [cell.value for cell in shown.cells], rel=1e-15
    )
    assert re.sub("_.", "", read[1].number_format) == '0.000"***";"−"0.000"***"'
    sheet = openpyxl.load_workbook(io.BytesIO(render(awkward, "excel", settings))).active
    assert set(AWKWARD) <= {row[0].value for row in sheet.rows}
    assert not any(cell.data_type == "f" for row in sheet.rows for cell in row)


@pytest.mark.parametrize("format", FORMATS)
def test_output_does_not_depend_on_the_clock(main, settings, format, monkeypatch):
    first, later = render(main, format, settings), time.time() + 86400
    monkeypatch.setattr(time, "time", lambda: later)
    assert render(main, format, settings) == first


def test_tables_import_no_heavy_library():
    modules = (
        "tables.build",
        "numbers",
        "formats.latex",
        "formats.html",
        "formats.text",
        "formats.markdown",
    )
    code = f"import sys, {', '.join(f'regbook.presentation.{name}' for name in modules)}; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"numpy", "pandas", "docx", "xlsxwriter", "matplotlib", "rich"} & set(loaded)
