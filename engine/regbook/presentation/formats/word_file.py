"""The parts that make a body of WordprocessingML a .docx file, after ECMA-376."""

import io
import zipfile
from html import escape

_SCHEMAS = "http://schemas.openxmlformats.org"
_WORD = f'xmlns:w="{_SCHEMAS}/wordprocessingml/2006/main"'
_OFFICE = f"{_SCHEMAS}/officeDocument/2006/relationships"
_MEDIA = "application/vnd.openxmlformats-"
_WORD_MEDIA = f"{_MEDIA}officedocument.wordprocessingml"

_CONTENT_TYPES = f"""\
<Types xmlns="{_SCHEMAS}/package/2006/content-types">
<Default Extension="rels" ContentType="{_MEDIA}package.relationships+xml"/>
<Override PartName="/docProps/core.xml" ContentType="{_MEDIA}package.core-properties+xml"/>
<Override PartName="/word/document.xml" ContentType="{_WORD_MEDIA}.document.main+xml"/>
<Override PartName="/word/styles.xml" ContentType="{_WORD_MEDIA}.styles+xml"/>
<Override PartName="/word/settings.xml" ContentType="{_WORD_MEDIA}.settings+xml"/>
</Types>"""

_PACKAGE_LINKS = f"""\
<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">
<Relationship Id="rId1" Target="word/document.xml" Type="{_OFFICE}/officeDocument"/>
<Relationship Id="rId2" Target="docProps/core.xml"
 Type="{_SCHEMAS}/package/2006/relationships/metadata/core-properties"/>
</Relationships>"""

_DOCUMENT_LINKS = f"""\
<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">
<Relationship Id="rId1" Target="styles.xml" Type="{_OFFICE}/styles"/>
<Relationship Id="rId2" Target="settings.xml" Type="{_OFFICE}/settings"/>
</Relationships>"""

_FONT = "Times New Roman"
_STYLES = f"""\
<w:styles {_WORD}>
<w:style w:type="paragraph" w:default="1" w:styleId="Normal"><w:name w:val="Normal"/>
<w:rPr><w:rFonts w:ascii="{_FONT}" w:hAnsi="{_FONT}" w:cs="{_FONT}"/><w:sz w:val="20"/></w:rPr>
</w:style>
</w:styles>"""

# Without this, Word opens the file in its compatibility mode.
_SETTINGS = f"""\
<w:settings {_WORD}><w:compat>
<w:compatSetting w:name="compatibilityMode" w:uri="http://schemas.microsoft.com/office/word"
 w:val="15"/>
</w:compat></w:settings>"""

# Letter paper with one-inch margins, in twentieths of a point.
_PAGE = """\
<w:sectPr><w:pgSz w:w="12240" w:h="15840"/>
<w:pgMar w:top="1440" w:right="1440" w:bottom="1440" w:left="1440"
 w:header="720" w:footer="720" w:gutter="0"/></w:sectPr>"""


def document(body: str, title: str) -> bytes:
    """The file for these paragraphs and tables. It holds no date, so its bytes never change."""
    properties = (
        f'<cp:coreProperties xmlns:cp="{_SCHEMAS}/package/2006/metadata/core-properties" '
        f'xmlns:dc="http://purl.org/dc/elements/1.1/"><dc:title>{escape(title[:255])}</dc:title>'
        "</cp:coreProperties>"
    )
    parts = {
        "[Content_Types].xml": _CONTENT_TYPES,
        "_rels/.rels": _PACKAGE_LINKS,
        "docProps/core.xml": properties,
        "word/_rels/document.xml.rels": _DOCUMENT_LINKS,
        "word/document.xml": f"<w:document {_WORD}><w:body>{body}{_PAGE}</w:body></w:document>",
        "word/styles.xml": _STYLES,
        "word/settings.xml": _SETTINGS,
    }
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, xml in parts.items():
            content = f'<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n{xml}'
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return file.getvalue()
