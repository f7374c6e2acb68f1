"""The program that converts one document. It reads a request in JSON, and prints an answer in JSON.

It imports nothing of this package, which Hermes loads under another name.
"""

import contextlib
import importlib
import json
import sys
import time
from importlib.util import find_spec
from typing import Any

_STARTED = time.monotonic()
# The rest of the time is for starting and answering.
_SHARE_FOR_PAGES = 0.7


def convert(request: dict[str, Any]) -> dict[str, Any]:
    module = importlib.import_module(request["module"])
    vars(module).update(request["constants"])
    try:
        return {"text": getattr(module, request["function"])(request["path"])}
    except Exception as error:
        # anydoc refuses a whole PDF for one page that looks scanned to it, as a table of contents often does.
        if type(error).__name__ == "NeedsOcrError" and find_spec("pypdf"):
            with contextlib.suppress(Exception):
                return _page_by_page(request["path"], request["seconds"] * _SHARE_FOR_PAGES)
        raise


def _page_by_page(path: str, seconds: float) -> dict[str, Any]:
    from pypdf import PdfReader

    pages, texts = PdfReader(path).pages, []
    for page in pages:
        texts.append(page.extract_text().strip())
        if time.monotonic() - _STARTED > seconds:
            break
    return {
        "text": "\n\n".join(filter(None, texts)),
        "scans": [number for number, text in enumerate(texts, 1) if not text],
        "page_count": len(pages),
        "stopped_after": len(texts) if len(texts) < len(pages) else 0,
    }


def _set_limits(request: dict[str, Any]) -> None:
    """Only Linux enforces the limit on memory. The one on time ends a child whose parent was killed."""
    with contextlib.suppress(ImportError, ValueError, OSError):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_CPU, (int(request["seconds"] * 10) + 10,) * 2)
        resource.setrlimit(resource.RLIMIT_DATA, (request["max_memory"],) * 2)


def main() -> None:
    request = json.load(sys.stdin)
    sys.path[:] = request["sys_path"]
    _set_limits(request)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            answer = convert(request)
        if len(answer["text"]) > request["max_characters"]:
            raise MemoryError
    except Exception as error:
        answer = {
            "error": type(error).__name__,
            "message": str(error),
            "scans": getattr(error, "pages", None),
            "page_count": getattr(error, "page_count", None),
        }
    json.dump(answer, sys.stdout)


if __name__ == "__main__":
    main()
