"""A small file by which a running gateway says what it has loaded."""

import hashlib
import json
import os
import sys
import time
from pathlib import Path
from typing import Any

from .. import __version__
from .storage import keep_newest, read_json, replace_file, state_folder

LIBRARY = Path(__file__).parent.parent
_KEPT = 10


def build_id(library: Path = LIBRARY) -> str:
    """Tells two copies of the library apart, also within one version."""
    checksum = hashlib.sha256()
    for name in sorted(path.relative_to(library).as_posix() for path in library.rglob("*.py")):
        checksum.update(name.encode() + (library / name).read_bytes())
    return checksum.hexdigest()[:12]


# Taken at import, because an upgrade replaces the files under a running gateway.
_LOADED = {"version": __version__, "build": build_id()}


def announce(home: Path, route: str, lost: dict[str, str]) -> None:
    state = {**_LOADED, "route": route, "lost": lost, "python": sys.executable, "at": time.time()}
    path = _path(home, os.getpid())
    replace_file(path, json.dumps(state).encode())
    keep_newest(path.parent, _KEPT)


def announcement(home: Path, pid: int) -> dict[str, Any]:
    return read_json(_path(home, pid))


def _path(home: Path, pid: int) -> Path:
    return state_folder(home) / "loaded" / f"{pid}.json"
