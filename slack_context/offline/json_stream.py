"""Reads JSON or JSON Lines a piece at a time, so that a large file takes little memory."""

import codecs
import json
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import IO, Any

MAX_BYTES = 256 * 2**20
TOO_LARGE = f"larger than the limit of {MAX_BYTES // 2**20} MiB"

_PIECE = 2**20
_MAX_DAMAGED_PLACES = 100
_NOT_SPACE = re.compile(r"[^\s\ufeff]")
_DOCUMENT_START = re.compile(r"\n[{[]")
_decoder = json.JSONDecoder()

Opener = Callable[[], AbstractContextManager[IO[bytes]]]


class Unreadable(ValueError):
    """An input that cannot be read. The message names the cause."""


def json_values(open_file: Opener, on_problem: Callable[[str], None]) -> Iterator[tuple[str, Any]]:
    """Each item of a list, and each document that is not a list, with its JSON path.

    Whatever goes wrong is told to `on_problem`, and all that can be read is still given.
    """
    try:
        with open_file() as file:
            yield from _Stream(file).values(on_problem)
    except UnicodeDecodeError:
        on_problem("not text in UTF-8 or UTF-16; save it as UTF-8")
    except RecursionError:
        on_problem("nested too deeply to be read as JSON")
    except (Unreadable, OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        on_problem(getattr(error, "strerror", None) or str(error) or "it ends too soon")
    except ValueError:
        on_problem("not readable JSON: it holds a number with thousands of digits")


class _Stream:
    def __init__(self, file: IO[bytes]) -> None:
        start = file.read(4)
        if start == b"PK\x03\x04":
            raise Unreadable("a zip archive, which can be read only from a file of its own")
        self._file, self._size = file, len(start)
        self._decode = codecs.getincrementaldecoder(json.detect_encoding(start))().decode
        self._text, self._position = self._decode(start), 0
        # Where `_text` starts in the file.
        self._line, self._column = 0, 0

    def values(self, on_problem: Callable[[str], None]) -> Iterator[tuple[str, Any]]:
        number = damaged = 0
        self._read_more()
        while self._peek():
            number += 1
            try:
                yield from self._document("$" if number == 1 else f"$(document {number})")
            except json.JSONDecodeError as error:
                column = error.colno + (self._column if error.lineno == 1 else 0)
                on_problem(f"not valid JSON: {error.msg} (line {self._line + error.lineno}, column {column})")
                if (damaged := damaged + 1) == _MAX_DAMAGED_PLACES:
                    raise Unreadable(f"damaged in {damaged} places, so the rest was not read") from None
                self._skip_to_next_document()
        if not number:
            raise Unreadable("empty")

    def _document(self, root: str) -> Iterator[tuple[str, Any]]:
        if self._peek() != "[":
            yield root, self._value()
            return
        for index, item in enumerate(self._short_list() or self._items()):
            yield f"{root}[{index}]", item

    def _short_list(self) -> list[Any]:
        """The list in one step, which is quicker. Empty if it is long or damaged."""
        if self._size >= _PIECE:
            return []
        try:
            items, end = _decoder.raw_decode(self._text, self._position)
        except json.JSONDecodeError:
            return []
        self._position = end if items else self._position
        return list(items)

    def _items(self) -> Iterator[Any]:
        self._position += 1
        if self._peek() != "]":
            yield self._value()
        while (separator := self._peek()) == ",":
            self._position += 1
            self._peek()
            yield self._value()
        if separator != "]":
            raise json.JSONDecodeError("Expecting ',' or ']'", self._text, self._position)
        self._position += 1

    def _value(self) -> Any:
        while True:
            try:
                value, self._position = _decoder.raw_decode(self._text, self._position)
                return value
            except json.JSONDecodeError as error:
                # An error in the last line that we hold may only mean that the value goes on.
                if self._text.find("\n", error.pos) >= 0 or not self._read_more():
                    raise

    def _peek(self) -> str:
        """Move to the next character that is not a space, and return it. Empty at the end."""
        while not (match := _NOT_SPACE.search(self._text, self._position)):
            self._position = len(self._text)
            if not self._read_more():
                return ""
        self._position = match.start()
        return match[0]

    def _skip_to_next_document(self) -> None:
        while not (start := _DOCUMENT_START.search(self._text, self._position)):
            self._position = max(len(self._text) - 1, self._position)
            if not self._read_more():
                self._position = len(self._text)
                return
        self._position = start.start()

    def _read_more(self) -> bool:
        """Drop the text that has been used, and add at least as much as is left. False at the end."""
        text, used = self._text, self._position
        data = self._file.read(max(_PIECE, len(text) - used))
        added = self._decode(data, not data)
        if not data:
            return False
        self._size += len(data)
        if self._size > MAX_BYTES:
            raise Unreadable(TOO_LARGE)
        line_start = text.rfind("\n", 0, used) + 1
        self._line += text.count("\n", 0, used)
        self._column = used - line_start + (0 if line_start else self._column)
        self._text, self._position = text[used:] + added, 0
        return True
