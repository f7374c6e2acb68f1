"""The text of Word, Excel, PowerPoint and PDF files.

A converter runs in a child process, since only that can be stopped at a deadline or at a limit on memory.
"""

import asyncio
import contextlib
import io
import json
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, field
from importlib.util import find_spec
from pathlib import Path

from ..formats.quoting import label
from ..payload import Node
from .text import Text
from .workers import Workers

ENDINGS = frozenset(
    "doc docm docx epub odp ods odt pdf pps ppsx ppt pptm pptx rtf xls xlsb xlsm xlsx".split()
)
MAX_MEMORY = 600_000_000
MAX_PART = 20_000_000
"""The most XML in one sheet or body. Converting takes some 50 times as much memory."""
MAX_CHARACTERS = 20_000_000
WRONG_TYPE = "it is damaged, or not of the type that its name says"

_CHILD = Path(__file__).with_name("documents_child.py")
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_MAIN_PARTS = {"word/document.xml": "docx", "xl/workbook.xml": "xlsx", "ppt/presentation.xml": "pptx"}
_HEAVY_BYTES = 2_000_000
# Large documents take turns, and small ones do not wait for them.
_FOR_HEAVY, _FOR_LIGHT = Workers(1), Workers(3)
_TOO_LARGE = "it is too large to convert"
_CAUSES = {
    "EncryptedError": "it is encrypted",
    "MalformedError": "it is damaged",
    "MissingPartError": "it is damaged",
    "UnsupportedError": WRONG_TYPE,
    "ResourceLimitError": _TOO_LARGE,
    "MemoryError": _TOO_LARGE,
}


@dataclass(frozen=True)
class Converter:
    """A function from a document's path to its text. It is named, so that a child process can import it."""

    module: str
    function: str
    endings: Collection[str] = ENDINGS
    """The types of file that it reads."""
    advice: str = ""
    """How to get a converter for the other types."""
    constants: Mapping[str, int] = field(default_factory=dict)
    """Set on the module, in the child alone."""


def default_converter() -> Converter:
    """firecrawl-anydoc, which works locally unless it is told otherwise. It reads nothing if it is absent."""
    endings = ENDINGS if find_spec("anydoc") else ()
    return Converter("anydoc", "to_markdown", endings, "install slack-context's extra `documents`")


@dataclass(frozen=True)
class Document:
    data: bytes
    ending: str
    largest_part: int = 0
    """For a zip: the size of its largest XML file."""

    @classmethod
    def of(cls, data: bytes, named_ending: str) -> "Document | None":
        """None if it is no document. The content decides, as reports named .xls are often HTML or CSV."""
        if data.startswith(b"%PDF-") or (named_ending == "pdf" and b"%PDF" in data[:1024]):
            return cls(data, "pdf")
        if data.startswith(b"{\\rtf"):
            return cls(data, "rtf")
        if data.startswith(b"PK"):
            # zipfile raises many kinds of error on bad data. The converter will name the cause.
            with contextlib.suppress(Exception), zipfile.ZipFile(io.BytesIO(data)) as archive:
                sizes = {m.filename: m.file_size for m in archive.infolist() if m.filename.endswith(".xml")}
                ending = next((_MAIN_PARTS[name] for name in _MAIN_PARTS if name in sizes), named_ending)
                return cls(data, ending, max(sizes.values(), default=0)) if ending in ENDINGS else None
        return (
            cls(data, named_ending)
            if data.startswith((b"PK", _OLD_OFFICE)) and named_ending in ENDINGS
            else None
        )

    async def text(self, converter: Converter, deadline: float) -> Text:
        if self.ending not in converter.endings:
            return Text.unread(f"there is no converter for .{self.ending} files; {converter.advice}")
        if self.largest_part > MAX_PART:
            return Text.unread(f"{_TOO_LARGE}: it unpacks to over {MAX_PART // 10**6} MB of XML")
        is_heavy = max(self.largest_part, len(self.data) if self.ending == "pdf" else 0) > _HEAVY_BYTES
        stop_at = time.monotonic() + deadline - asyncio.get_running_loop().time()
        try:
            return await (_FOR_HEAVY if is_heavy else _FOR_LIGHT).run(
                lambda: self._converted(converter, stop_at), deadline
            )
        except (TimeoutError, subprocess.TimeoutExpired):
            return Text.unread("converting it took too long", is_fetchable=True)
        except OSError as error:
            return Text.unread(f"the converter could not be run ({error.strerror})")

    def _converted(self, converter: Converter, stop_at: float) -> Text:
        with tempfile.TemporaryDirectory(prefix="slack-context-") as folder:
            path = Path(folder, f"document.{self.ending}")
            path.write_bytes(self.data)
            seconds = stop_at - time.monotonic()
            request = asdict(converter) | {
                "path": str(path),
                # Hermes finds some of its libraries by adding to this.
                "sys_path": list(map(str, sys.path)),
                "seconds": seconds,
                "max_memory": MAX_MEMORY,
                "max_characters": MAX_CHARACTERS,
            }
            child = subprocess.run(
                [sys.executable, "-P", str(_CHILD)],
                input=json.dumps(request, default=list).encode(),
                capture_output=True,
                timeout=seconds,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
                check=False,
            )
        if child.returncode:
            # This is how Rust ends a process that is refused memory.
            is_out_of_memory = b"memory allocation" in child.stderr
            return Text.unread(_TOO_LARGE if is_out_of_memory else "the converter crashed on it")
        return self._read_answer(json.loads(child.stdout))

    def _read_answer(self, answer: Node) -> Text:
        """`answer` is what documents_child.py prints."""
        error, scans, count = answer.get("error"), answer.get("scans"), answer.get("page_count")
        if error == "NeedsOcrError" and scans and count:
            if len(scans) == count:
                return Text.unread("the converter finds no text in it, as in a scan")
            return Text.unread(f"the converter takes {_pages(scans, count)} for a scan, and so reads no page")
        if error:
            return Text.unread(_CAUSES.get(error) or self._cause_of(error, answer["message"]))
        if scans and len(scans) == count:
            return Text.unread("it is a scan, or its pages are blank")
        caveats = []
        if scans and count:
            caveats.append(f"no text was found on {_pages(scans, count)}, which may be scanned or blank")
        if last := answer.get("stopped_after"):
            caveats.append(f"there was time to read only {last:,} of its {count:,} pages")
        text = Text.of(answer["text"], "; ".join(caveats), is_fetchable=bool(last))
        return text if text.content else Text.unread("it holds no text, though it may hold pictures")

    def _cause_of(self, error: str, message: str) -> str:
        """The cause of a failure in a converter that has one class for all of them."""
        if self.data.startswith(_OLD_OFFICE) and "EncryptedPackage".encode("utf-16-le") in self.data:
            return _CAUSES["EncryptedError"]
        if not self.largest_part and self.ending.endswith("x"):
            return _CAUSES["MalformedError"]
        return f"the converter failed: {label(message, 100) or error}"


def _pages(numbers: list[int], count: int) -> str:
    listed = ", ".join(map(str, numbers[:10])) + (", …" if len(numbers) > 10 else "")
    return f"page{'s' * (len(numbers) > 1)} {listed} of {count:,}"
