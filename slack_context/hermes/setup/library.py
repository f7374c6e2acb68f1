"""The copy of this library that Hermes loads."""

import os
import re
import shutil
import stat
from pathlib import Path

from ..gateway.beacon import LIBRARY, build_id

MARKER = "COPIED_BY_SLACK_CONTEXT"
# A wheel or a copy holds the patches inside the package. A clone holds them beside it.
PATCHES = LIBRARY / "patches" if (LIBRARY / "patches").is_dir() else LIBRARY.parent / "patches"


def copy_to(destination: Path) -> None:
    """Copy the library, replacing an earlier copy. After a failure, `destination` is as it was."""
    draft, previous = (destination.with_name(f".{destination.name}.{suffix}") for suffix in ("new", "old"))
    try:
        remove(draft)
        remove(previous)
        _copy_files(LIBRARY, draft)
        _copy_files(PATCHES, draft / "patches")
        (draft / MARKER).write_text("The slack-context command replaces or removes this folder.\n")
        if destination.exists():
            destination.rename(previous)
        draft.rename(destination)
    except BaseException:
        if previous.exists() and not destination.exists():
            previous.rename(destination)
        raise
    finally:
        remove(draft)
        remove(previous)


def _copy_files(source: Path, destination: Path) -> None:
    """Unlike `shutil.copytree`, leaves permissions behind: the source may be read-only, or private."""
    for file in source.rglob("*"):
        relative = file.relative_to(source)
        if file.is_file() and "__pycache__" not in relative.parts:
            (destination / relative).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, destination / relative)


def remove(folder: Path) -> None:
    if folder.is_symlink():
        folder.unlink()
    elif folder.exists():
        if os.name == "nt":
            # Windows will not delete read-only files, and a git clone has some.
            for path in folder.rglob("*"):
                path.chmod(stat.S_IWRITE)
        shutil.rmtree(folder)


def is_copy(folder: Path) -> bool:
    return (folder / MARKER).is_file()


def is_current(folder: Path) -> bool:
    """True if `folder` holds the same code as is running now."""
    return build_id(folder) == build_id()


def version_of(folder: Path) -> str:
    source = folder / "__init__.py"
    match = source.is_file() and re.search(r'__version__ = "(.+)"', source.read_text("utf-8", "replace"))
    return match[1] if match else "(unknown version)"
