"""Finds the files that the arguments of `render` and `check` name."""

import contextlib
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from ...offline.inputs import InputFile, opened, refused
from ...offline.json_stream import Unreadable

STANDARD_INPUT = "standard input"


@contextlib.contextmanager
def sources_at(paths: Iterable[Path]) -> Iterator[list[InputFile]]:
    """A path that cannot be read gives one source, which says why when it is opened."""
    sources = []
    with contextlib.ExitStack() as stack:
        for path in paths:
            if str(path) == "-":
                sources.append(InputFile(STANDARD_INPUT, lambda: contextlib.nullcontext(sys.stdin.buffer)))
                continue
            try:
                sources += stack.enter_context(opened(path))
            except (OSError, Unreadable) as error:
                sources.append(refused(str(path), error))
        yield sources
