import html
import io
import json
import random
import re
import subprocess
import sys
import time
from dataclasses import replace
from itertools import pairwise

import docx
import openpyxl
import pytest
from markdown_it import MarkdownIt

from regbook.presentation import symbols
from regbook.presentation.escaping import to_html, to_latex, to_markdown, to_plain
from regbook.presentation.formats import layout
from regbook.presentation.formats.italics import with_italic_symbols
from regbook.presentation.formats.text import to_text
from regbook.presentation.outputs import FORMATS
from regbook.presentation.tables.table import Cell, Heading, Panel, Row


def printed(table):
    """Each cell that is not blank, with its row's label."""
    cells = [(row.label, cell) for row in table.rows for line in row.lines for cell in line]
    return sorted((label, cell.whole) for label, cell in cells if cell.text)


def labels(table):
    return {row.label for row in table.rows}


def test_maths_is_an_opt_in():
    assert to_latex("$x_1$") == r"\$x\_1\$"
    label = r"Lag \(\beta_{t-1}^2 y\)"
    assert to_latex(label) == r"Lag $\beta_{t-1}^2 y$"
    assert to_markdown(label) == r"Lag $\beta_{t-1}^2 y$"
    assert to_html(label) == "Lag β<sub>t−1</sub><sup>2</sup> <i>y</i>"
    assert to_plain(label) == "Lag βₜ₋₁² y"
    assert r"\input" not in to_latex(r"\(\input{x}\)")


def test_cutting_a_table_loses_no_cell(large, main):
    for table, columns, lines in ((large, 5, 20), (main, 1, 6)):
        blocks = layout.column_blocks(table, columns)
        pages = [page for block in blocks for page in layout.row_blocks(block, lines, lambda _: 2)]
        assert sorted(cell for page in pages for cell in printed(page)) == printed(table)
        assert all(page.width <= columns and page.panels[-1].rows[-1].cells for page in pages)


def test_blocks_are_cut_between_spanning_headings(large):
    assert [block.width for block in layout.column_blocks(large, 5)] == [4, 4, 4]


def test_a_heading_is_repeated_where_its_rows_continue(large):
    second = layout.row_blocks(large, 20, lambda _: 1)[1].panels[0]
    assert (second.title, second.rows[0].label) == ("Terms, continued", "Group 0, continued")


def test_html_aligns_points_in_a_browser(main, written, tmp_path, program):
    probe = """<script>
    const points = [[], [], []];
    for (const row of document.querySelectorAll("tbody tr"))
      [...row.querySelectorAll("td")].forEach((cell, column) => {
        const at = cell.textContent.indexOf("."), range = new Range();
        if (at < 0) return;
        range.setStart(cell.firstChild, at); range.setEnd(cell.firstChild, at + 1);
        points[column].push(range.getBoundingClientRect().left);
      });
    document.title = JSON.stringify(points);
    </script>"""
    page = tmp_path / "table.html"
    page.write_text(written(main, "html") + probe, "utf-8")
    options = ("--headless", "--no-sandbox", f"--user-data-dir={tmp_path}/profile", "--dump-dom")
    shown = program("chromium", *options, page.as_uri())
    for points in json.loads(re.search("<title>(.*)</title>", shown)[1]):
        assert len(points) >= 4
        assert max(points) - min(points) < 1


def test_html_and_markdown_keep_labels_as_text(awkward, written):
    markdown = MarkdownIt().enable("table").render(written(awkward, "markdown"))
    for page in (written(awkward, "html"), markdown):
        assert "<script" not in page
        first_cells = re.findall(r"<tr>\s*<t[dh][^>]*>(.*?)</t[dh]>", page)
        texts = {html.unescape(re.sub("</?span>", "", cell)) for cell in first_cells}
        assert labels(awkward) <= texts


def test_markdown_reaches_word_with_its_headings_whole(main, written, tmp_path, program):
    (tmp_path / "table.md").write_text(written(main, "markdown"), "utf-8")
    program("pandoc", "table.md", "-o", "table.docx")
    (table,) = docx.Document(tmp_path / "table.docx").tables
    lines = [[cell.text for cell in row.cells] for row in table.rows]
    assert lines[0] == [
        "",
        "Participation, LPM (1)",
        "Participation, Logit (2)",
        "Hours, Tobit (3)",
    ]
    assert ["Experience²", "-0.00060*", "-0.0032", "-1,894.02***"] in lines
    assert ["", "[<0.001]", "[0.020]", "[0.004]"] in lines


def test_markdown_reaches_pdf_with_every_symbol(main, large, apa, written, tmp_path, program):
    known = [*symbols.MATHS, *symbols.RAISED.values(), *symbols.LOWERED.values(), "≥2", "σᵤ²"]
    parts = [written(table, "markdown") for table in (main, apa, large)]
    parts.append(to_markdown(" ".join(known) + r" \(P(y | x)\)"))
    (tmp_path / "table.md").write_text("\n".join(parts), "utf-8")
    program("pdflatex", "--version")
    program("pandoc", "table.md", "-o", "table.pdf")
    text = program("pdftotext", "-layout", "table.pdf", "-")
    assert "Participation," in text
    assert "-1,894.02***" in text
    assert "-89.011**" in text  # though its column is too narrow for it
    assert "$" not in text


def test_markdown_says_a_heading_over_all_columns_once(main, written):
    table = replace(main, headers=((Heading("Hours", 3),), *main.headers[1:]))
    header = written(table, "markdown").splitlines()[2]
    assert header.split() == [
        "|",
        "Hours:",
        "|",
        "LPM",
        "(1)",
        "|",
        "Logit",
        "(2)",
        "|",
        "Tobit",
        "(3)",
        "|",
    ]


def test_text_aligns_points_and_keeps_to_its_width(main, large):
    lines = [line for line in to_text(main).splitlines() if len(re.findall(r"\d\.\d", line)) == 3]
    points = [tuple(point.start() for point in re.finditer(r"\.\d", line)) for line in lines[:4]]
    assert len(points) == 4
    assert len(set(points)) == 1
    [indented] = [line for line in to_text(main).splitlines() if line.startswith("  Urban")]
    assert indented.index(".") == points[0][0]
    assert max(map(len, to_text(large, 80).splitlines())) <= 80


def test_word_reads_back(main, awkward, written):
    (table,) = docx.Document(io.BytesIO(written(main, "word"))).tables
    lines = [[cell.text for cell in row.cells] for row in table.rows]
    assert lines[0] == ["", "Participation", "Participation", "Hours"]
    assert ["Schooling", "0.038***", "0.221**", "80.65***"] in lines
    assert ["Schooling", "[<0.001]", "[0.020]", "[0.004]"] in lines  # one label beside its lines
    (table,) = docx.Document(io.BytesIO(written(awkward, "word"))).tables
    assert labels(awkward) <= {row.cells[0].text for row in table.rows}


def test_excel_holds_numbers_and_no_formulas(main, awkward, written):
    sheet = openpyxl.load_workbook(io.BytesIO(written(main, "excel"))).active
    read = next(row for row in sheet.rows if row[0].value == "Experience²")
    assert [cell.value for cell in read[1:]] == [-0.0006, -0.0032, -1894.02]
    assert re.sub("_.", "", read[3].number_format) == '#,##0.00"***";"−"#,##0.00"***"'
    sheet = openpyxl.load_workbook(io.BytesIO(written(awkward, "excel"))).active
    assert labels(awkward) <= {row[0].value for row in sheet.rows}
    assert not any(cell.data_type == "f" for row in sheet.rows for cell in row)


def text_of(content, format):
    if format == "word":
        return "\n".join(docx.Document(io.BytesIO(content)).element.body.xpath("//w:t/text()"))
    if format == "excel":
        sheet = openpyxl.load_workbook(io.BytesIO(content)).active
        return "\n".join(str(cell.value) for row in sheet.rows for cell in row)
    return content


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_prints_one_line_cells_without_headings(one_line, apa, written, format):
    text = text_of(written(one_line, format), format)
    assert re.search(r"2\.02\W*(sym\W*)? \(1\.08, 3\.78\)", text)
    assert "Variable" not in text
    assert "Variable" in text_of(written(replace(one_line, style=apa.style), format), format)


def random_table(template, seed):
    """Any mix of spans, panels, headings, blanks, marks and lines, and the texts in its cells."""
    chance = random.Random(seed)
    width, texts = chance.randint(1, 14), []

    def cell():
        if chance.random() < 0.3:
            return chance.choice([Cell(), Cell("—", mark="a")])
        texts.append(f"{7000 + len(texts)}{chance.choice(['', '.5', '.125'])}")
        shape = chance.choice(["{}", "−{}", "({})", "[{}]"])
        stars, mark = "*" * chance.randint(0, 3), chance.choice(["", "", "a"])
        return Cell(shape.format(texts[-1]), stars, mark, aligned=chance.random() < 0.8)

    def row():
        lines = [tuple(cell() for _ in range(width)) for _ in range(chance.randint(0, 3))]
        label = "word " * chance.randint(1, 12)
        return Row(label, *lines[:2], indent=chance.randint(0, 3), further=tuple(lines[2:]))

    def headings():
        cuts = sorted({0, width, *chance.choices(range(width), k=4)})
        spans = [stop - start for start, stop in pairwise(cuts)]
        return tuple(Heading("Heading " * chance.randint(0, 3), span, ruled=True) for span in spans)

    panels = []
    for _ in range(chance.randint(1, 3)):
        rows = tuple(row() for _ in range(chance.randint(1, 15)))
        panels.append(Panel(chance.choice(["", "Panel"]), rows))
    headers = tuple(headings() for _ in range(chance.randint(0, 3)))
    return replace(template, headers=headers, panels=tuple(panels)), texts


@pytest.mark.parametrize("format", FORMATS)
def test_any_table_prints_each_of_its_cells_once(main, apa, written, format):
    for seed in range(12):
        table, texts = random_table(apa if seed % 2 else main, seed)
        found = re.findall(r"\b[78]\d{3}(?:\.\d+)?", text_of(written(table, format), format))
        assert sorted(found) == sorted(texts), seed


def test_any_table_compiles_within_the_page(main, apa, written, compiled):
    tables = [random_table(apa if seed % 2 else main, seed)[0] for seed in range(12)]
    latex = "\\clearpage\n".join(written(table, "latex") for table in tables)
    assert compiled(latex).warnings == []


def test_apa_in_word(apa, written):
    document = docx.Document(io.BytesIO(written(apa, "word")))
    number, title, note, footnote, probability = document.paragraphs
    assert (number.text, number.runs[0].bold) == ("Table 2", True)
    assert (title.runs[0].italic, title.runs[0].bold) == (True, None)
    assert [run.text for run in note.runs if run.italic] == ["Note.", "p"]
    assert footnote.text == "a Collinear."
    assert [run.text for run in probability.runs if run.italic] == ["p"] * 3
    assert document.tables[0].rows[2].cells[0].text == "Variable"


def test_apa_in_html_and_markdown(apa, written):
    page = written(apa, "html")
    assert '<b class="number">Table 2</b>' in page
    assert re.search(r"<p> ?\* <i>p</i> &lt; 0\.10", page)
    markdown = written(apa, "markdown")
    assert markdown.startswith("**Table 2**\n\n_Work and schooling_\n\n| Variable")
    assert markdown.splitlines()[-1].startswith(r"\* *p* \< 0.10")


@pytest.mark.parametrize(
    ("plain", "italic"),
    [
        ("Age, mean (SD)", r"Age, mean (\(\mathit{SD}\))"),
        ("Pseudo-R²", r"Pseudo-\(R\)²"),
        ("Race, n (%)", r"Race, \(n\) (%)"),
        ("N", r"\(N\)"),
        ("**p\xa0<\xa0.01.", "**\\(p\\)\xa0<\xa0.01."),
        ("Sex = F", "Sex = F"),
        ("Top-value p.a. (M)", "Top-value p.a. (M)"),
        (r"\(p < 1\)", r"\(p < 1\)"),
    ],
)
def test_only_symbols_become_italic(main, plain, italic):
    assert with_italic_symbols(replace(main, notes=(plain,))).notes == (italic,)


@pytest.mark.parametrize("format", FORMATS)
def test_a_table_without_rows_is_written_with_its_note(main, written, format):
    empty = replace(main, headers=(), panels=(), notes=("No estimates.",))
    assert "No estimates." in text_of(written(empty, format), format)


@pytest.mark.parametrize("format", FORMATS)
def test_output_does_not_depend_on_the_clock(main, written, format, monkeypatch):
    first, later = written(main, format), time.time() + 86400
    monkeypatch.setattr(time, "time", lambda: later)
    assert written(main, format) == first


def test_tables_import_no_heavy_library():
    formats = [f"formats.{name}" for name in ("latex", "html", "text", "markdown")]
    modules = [f"regbook.presentation.{name}" for name in ("tables.build", "numbers", *formats)]
    code = f"import sys, {', '.join(modules)}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pandas", "docx", "xlsxwriter", "matplotlib", "rich"} & set(loaded)
