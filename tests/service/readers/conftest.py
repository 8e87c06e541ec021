import io
import zipfile

import pytest
import xlsxwriter

from doctriage.readers import ReadOptions, read


@pytest.fixture
def rows():
    """Reads a file's content as if it had been uploaded under that name."""

    def rows(content, name="t.csv", **options):
        data = content.encode() if isinstance(content, str) else content
        return list(read(io.BytesIO(data), ReadOptions(**options), name=name))

    return rows


@pytest.fixture
def zipped():
    def zipped(files):
        stream = io.BytesIO()
        with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in files.items():
                archive.writestr(name, content)
        return stream.getvalue()

    return zipped


@pytest.fixture
def workbook():
    def workbook(sheets, finish=lambda book: None):
        stream = io.BytesIO()
        with xlsxwriter.Workbook(
            stream, {"default_date_format": "dd/mm/yy", "remove_timezone": True}
        ) as book:
            for name, table in sheets.items():
                sheet = book.add_worksheet(name)
                for number, row in enumerate(table):
                    sheet.write_row(number, 0, row)
            finish(book)
        return stream.getvalue()

    return workbook


@pytest.fixture
def pdf():
    """A PDF with one line of text on each page."""

    def pdf(*pages):
        font = "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
        kids = " ".join(f"{3 + 2 * number} 0 R" for number in range(len(pages)))
        objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
        for text in pages:
            drawing = f"BT /F 12 Tf 20 100 Td ({text}) Tj ET"
            contents = f"/Contents {len(objects) + 2} 0 R"
            objects.append(f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 200]/Resources{font}{contents}>>")
            objects.append(f"<</Length {len(drawing)}>>\nstream\n{drawing}\nendstream")
        body = "".join(f"{number} 0 obj\n{item}\nendobj\n" for number, item in enumerate(objects, 1))
        return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R>>\n%%EOF\n".encode()

    return pdf
