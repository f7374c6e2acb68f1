"""Checks a PDF. One that a provider cannot open would fail every turn of its conversation."""

import asyncio
import io
from dataclasses import dataclass
from importlib.util import find_spec

# Hermes lacks pypdf, and has no need of it: there a PDF is given by its text and its path.
HAS_PYPDF = find_spec("pypdf") is not None


@dataclass(frozen=True)
class Pages:
    count: int = 0
    problem: str = ""
    """Why a PDF's pages could not be counted."""


async def pages_of(data: bytes, deadline: float) -> Pages:
    if not HAS_PYPDF:
        return Pages(problem="sending a PDF as such needs the package pypdf")
    try:
        async with asyncio.timeout_at(deadline):
            return await asyncio.to_thread(_counted, data)
    except TimeoutError:
        return Pages(problem="there was no time to check it")


def _counted(data: bytes) -> Pages:
    from pypdf import PdfReader
    from pypdf.errors import DependencyError

    try:
        reader = PdfReader(io.BytesIO(data))
        if reader.is_encrypted:
            return Pages(problem="it is encrypted")
        return Pages(len(reader.pages)) if reader.pages else Pages(problem="it has no pages")
    except DependencyError:
        # pypdf wants another package in order to decrypt it.
        return Pages(problem="it is encrypted")
    except MemoryError:
        return Pages(problem="there was not enough memory to check it")
    except Exception:
        # pypdf raises many kinds of error on bad data.
        return Pages(problem="it is damaged")
