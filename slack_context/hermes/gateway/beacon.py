"""A small file by which a running gateway says what it has loaded."""

import hashlib
import json
import os
import sys
import time
from pathlib import Path
from typing import Any

from ... import __version__
from .storage import keep_newest, read_json, replace_file, state_folder

LIBRARY = Path(__file__).parents[2]
_KEPT = 10
# Used when the state folder cannot be written, so that `doctor` can still learn of that.
SPARE_FILE = "slack-context-loaded.json"


def build_id(library: Path = LIBRARY) -> str:
    """A hash of the library's source, which tells two copies of one version apart."""
    checksum = hashlib.sha256()
    for name in sorted(path.relative_to(library).as_posix() for path in library.rglob("*.py")):
        checksum.update(name.encode() + (library / name).read_bytes())
    return checksum.hexdigest()[:12]


# Taken at import, because an upgrade replaces the files under a running gateway.
_LOADED = {"version": __version__, "build": build_id()}


def announce(home: Path, route: str, lost: dict[str, str], warnings: dict[str, str] | None = None) -> None:
    """Write the file. `lost` gives what each missing seam costs, and `warnings` each problem's remedy."""
    state = {**_LOADED, "route": route, "lost": lost, "warnings": warnings or {}}
    content = json.dumps({**state, "python": sys.executable, "pid": os.getpid(), "at": time.time()}).encode()
    path = _path(home, os.getpid())
    try:
        replace_file(path, content)
        keep_newest(path.parent, _KEPT)
    except OSError:
        replace_file(home / SPARE_FILE, content)


def announcement(home: Path, pid: int) -> dict[str, Any]:
    usual, spare = read_json(_path(home, pid)), read_json(home / SPARE_FILE)
    return spare if spare.get("pid") == pid and spare.get("at", 0) > usual.get("at", 0) else usual


def _path(home: Path, pid: int) -> Path:
    return state_folder(home) / "loaded" / f"{pid}.json"
