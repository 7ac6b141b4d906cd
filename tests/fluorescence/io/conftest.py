import zipfile
from xml.sax.saxutils import escape

import pytest

NAMESPACE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


@pytest.fixture
def vendor_directory(shared_directory):
    """Real files from spectrometer software."""
    return shared_directory / "data/fluorescence/formats"


@pytest.fixture
def write_file(tmp_path):
    """A function that writes text, bytes or rows of cells, and returns the path."""

    def write_content(name, content, encoding="utf-8", delimiter=","):
        if not isinstance(content, str | bytes):
            content = "".join(delimiter.join(map(str, row)) + "\n" for row in content)
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return write_content


@pytest.fixture
def write_workbook(tmp_path):
    """A function that writes a minimal xlsx file from the rows of each named worksheet."""

    def write_worksheets(name, **worksheets):
        root_link = format_relationship("book", "officeDocument", "xl/workbook.xml")
        sheet_links = "".join(
            format_relationship(title, "worksheet", f"worksheets/{title}.xml")
            for title in worksheets
        )
        sheet_list = "".join(f'<sheet name="{title}" r:id="{title}"/>' for title in worksheets)
        path = tmp_path / name
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("_rels/.rels", f"<Relationships>{root_link}</Relationships>")
            archive.writestr(
                "xl/_rels/workbook.xml.rels", f"<Relationships>{sheet_links}</Relationships>"
            )
            archive.writestr(
                "xl/workbook.xml",
                f'<workbook xmlns:r="{NAMESPACE}"><sheets>{sheet_list}</sheets></workbook>',
            )
            for title, rows in worksheets.items():
                archive.writestr(f"xl/worksheets/{title}.xml", format_worksheet(rows))
        return path

    return write_worksheets


def format_relationship(identifier, kind, target):
    return f'<Relationship Id="{identifier}" Type="{NAMESPACE}/{kind}" Target="{target}"/>'


def format_worksheet(rows):
    data = "".join(f"<row>{''.join(map(format_cell, row))}</row>" for row in rows)
    return f"<worksheet><sheetData>{data}</sheetData></worksheet>"


def format_cell(value):
    if isinstance(value, str):
        return f'<c t="inlineStr"><is><t>{escape(value)}</t></is></c>'
    return f"<c><v>{value}</v></c>"
