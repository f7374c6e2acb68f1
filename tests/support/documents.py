"""Synthetic documents, each the least that its format allows."""

import io
import zipfile

from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

_SCHEMAS = "http://schemas.openxmlformats.org"
_RELATIONS = f"{_SCHEMAS}/officeDocument/2006/relationships"


def _relations(kind, target):
    relation = f'<Relationship Id="rId1" Type="{_RELATIONS}/{kind}" Target="{target}"/>'
    return f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{relation}</Relationships>'


def _package(main, parts):
    types = f'<Types xmlns="{_SCHEMAS}/package/2006/content-types"/>'
    parts = {"[Content_Types].xml": types, "_rels/.rels": _relations("officeDocument", main), **parts}
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, xml in parts.items():
            archive.writestr(name, xml)
    return buffer.getvalue()


def docx(*paragraphs):
    body = "".join(f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>" for text in paragraphs)
    xml = f'<w:document xmlns:w="{_SCHEMAS}/wordprocessingml/2006/main"><w:body>{body}</w:body></w:document>'
    return _package("word/document.xml", {"word/document.xml": xml})


def xlsx(rows):
    def cell(value):
        if isinstance(value, int):
            return f"<c><v>{value}</v></c>"
        return f'<c t="inlineStr"><is><t>{value}</t></is></c>'

    names = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main" xmlns:r="{_RELATIONS}"'
    data = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
    sheets = '<sheets><sheet name="Jobs" sheetId="1" r:id="rId1"/></sheets>'
    parts = {
        "xl/workbook.xml": f"<workbook {names}>{sheets}</workbook>",
        "xl/_rels/workbook.xml.rels": _relations("worksheet", "worksheets/sheet1.xml"),
        "xl/worksheets/sheet1.xml": f"<worksheet {names}><sheetData>{data}</sheetData></worksheet>",
    }
    return _package("xl/workbook.xml", parts)


def pptx(text):
    names = f'xmlns:p="{_SCHEMAS}/presentationml/2006/main" xmlns:a="{_SCHEMAS}/drawingml/2006/main"'
    names += f' xmlns:r="{_RELATIONS}"'
    slides = '<p:sldIdLst><p:sldId id="256" r:id="rId1"/></p:sldIdLst>'
    shape = f"<p:sp><p:txBody><a:p><a:r><a:t>{text}</a:t></a:r></a:p></p:txBody></p:sp>"
    parts = {
        "ppt/presentation.xml": f"<p:presentation {names}>{slides}</p:presentation>",
        "ppt/_rels/presentation.xml.rels": _relations("slide", "slides/slide1.xml"),
        "ppt/slides/slide1.xml": f"<p:sld {names}><p:cSld><p:spTree>{shape}</p:spTree></p:cSld></p:sld>",
    }
    return _package("ppt/presentation.xml", parts)


def pdf(*pages, password=None):
    """Each page is some lines of text, or None for a picture that fills it, as a scanner makes."""

    def names(**values):
        wrapped = {key: NameObject(v) if isinstance(v, str) else v for key, v in values.items()}
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in wrapped.items()})

    writer = PdfWriter()
    for text in pages:
        page, content = writer.add_blank_page(595, 842), DecodedStreamObject()
        font = names(Type="/Font", Subtype="/Type1", BaseFont="/Helvetica")
        page[NameObject("/Resources")] = names(Font=names(F1=font))
        if text is None:
            content.set_data(b"595 0 0 842 0 0 cm BI /W 2 /H 2 /BPC 8 /CS /G ID \0\xff\xff\0 EI")
        else:
            lines = " ".join(f"({line}) Tj T*" for line in text.split("\n"))
            content.set_data(f"BT /F1 11 Tf 16 TL 50 780 Td {lines} ET".encode())
        page.replace_contents(content)
    if password is not None:
        writer.encrypt(password, "owner")
    writer.write(buffer := io.BytesIO())
    return buffer.getvalue()


def encrypted_office_file():
    """Word and Excel put an encrypted zip inside their older container, here one with two empty streams."""
    end, free = b"\xfe\xff\xff\xff", b"\xff\xff\xff\xff"

    def entry(name, kind, right=free, child=free):
        title = name.encode("utf-16-le") + b"\0\0"
        head = title.ljust(64, b"\0") + len(title).to_bytes(2, "little") + bytes([kind, 1])
        return (head + free + right + child).ljust(116, b"\0") + end + bytes(8)

    one, two = (number.to_bytes(4, "little") for number in (1, 2))
    header = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(16) + b"\x3e\0\3\0\xfe\xff\x09\0\6\0" + bytes(10)
    header += one + one + bytes(4) + b"\0\x10\0\0" + end + bytes(4) + end + bytes(8)
    entries = entry("Root Entry", 5, child=one) + entry("EncryptionInfo", 2, right=two)
    entries += entry("EncryptedPackage", 2) + entry("", 0)
    return header.ljust(512, b"\xff") + (b"\xfd\xff\xff\xff" + end).ljust(512, b"\xff") + entries
