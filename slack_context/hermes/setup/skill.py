"""The Hermes skill, by which the agent can run `doctor` and `trace` itself."""

import json
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from ...payload import items
from ..gateway.beacon import SPARE_FILE, build_id
from ..gateway.storage import index_folder, read_json, replace_file, state_folder
from . import NAME, library

if TYPE_CHECKING:
    from .locate import Installation

_TEMPLATES = Path(__file__).parent


def folder(home: Path) -> Path:
    return home / "skills" / NAME


def install(home: Path, library_copy: Path, hermes: "Installation | None") -> None:
    launcher = folder(home) / "scripts" / "run.py"
    command = f'{"python" if os.name == "nt" else "python3"} "{launcher}"'
    instructions = (_TEMPLATES / "SKILL.md").read_text("utf-8").replace("$COMMAND", command)
    setup = {
        "build": build_id(library_copy),
        "libraries": list(dict.fromkeys([str(library_copy), *_libraries(home)])),
        "hermes": str(hermes.root) if hermes else None,
        "pythons": [str(python) for python in (hermes and hermes.python, sys.executable) if python],
    }
    replace_file(launcher, (_TEMPLATES / "skill_launcher.py").read_bytes(), mode=0o644)
    replace_file(_setup_file(home), json.dumps(setup, indent=2).encode(), mode=0o644)
    replace_file(folder(home) / "SKILL.md", instructions.encode(), mode=0o644)


def is_current(home: Path, library_copy: Path) -> bool:
    """True if the skill was written for this library, as it is now and where it is now."""
    written_for = read_json(_setup_file(home)).get("build")
    return str(library_copy) in _libraries(home) and written_for == build_id(library_copy)


def remove_with_last_route(home: Path, removed: Path) -> None:
    """Remove the skill and the graft's records, unless a library outside `removed` is still installed.

    The search index goes either way, as it holds people's words and can be made again.
    """
    library.remove(index_folder(home))
    if _setup_file(home).exists() and all(Path(copy).is_relative_to(removed) for copy in _libraries(home)):
        library.remove(folder(home))
        library.remove(state_folder(home))
        (home / SPARE_FILE).unlink(missing_ok=True)


def _setup_file(home: Path) -> Path:
    """Tells the skill's launcher where the library, Hermes and their interpreters are."""
    return folder(home) / "scripts" / "setup.json"


def _libraries(home: Path) -> list[str]:
    listed = items(read_json(_setup_file(home)).get("libraries"))
    return [copy for copy in map(str, listed) if Path(copy).is_dir()]
