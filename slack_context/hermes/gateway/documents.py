"""The document converter that this Hermes has."""

import sys
from dataclasses import replace
from importlib.util import find_spec

from ...files.documents import Converter, default_converter

_ADVICE = "Hermes 0.22 comes with one, and an older Hermes needs the package firecrawl-anydoc"
# Past these, Hermes drops the rest of a sheet without a word.
_NO_LIMITS = dict.fromkeys(["_MAX_XLSX_ROWS_PER_SHEET", "_MAX_XLSX_COLS"], sys.maxsize)


def hermes_converter() -> Converter:
    """anydoc if Hermes has it, and otherwise Hermes's own reader of Word and Excel files.

    anydoc is called directly, as Hermes's wrapper may install it, or upload a scan to have it read.
    """
    anydoc = replace(default_converter(), advice=_ADVICE)
    if anydoc.endings or not (find_spec("tools") and find_spec("tools.read_extract")):
        return anydoc
    return Converter("tools.read_extract", "extract_document_text", ("docx", "xlsx"), _ADVICE, _NO_LIMITS)
