"""The patch route. The hunk is applied here and not by git, since Hermes may be no checkout."""

import re
from dataclasses import dataclass
from pathlib import Path

from ...cli.console import Failure
from ..gateway.storage import replace_file
from . import COMMAND, library, skill
from .locate import Installation

APPLIED, NOT_APPLIED = "applied", "not applied"

# The newer layout comes first, because an update can leave the older file behind.
PATCH_OF_FILE = {
    "plugins/platforms/slack/__init__.py": "hermes-0.18-and-later.patch",
    "gateway/platforms/slack.py": "hermes-0.14-to-0.17.patch",
}
_HUNK = re.compile(rb"(?:\r?\n){2}# slack-context: begin\r?\n.*?# slack-context: end\r?\n", re.DOTALL)
_CONFLICT = re.compile(rb"^<{7} ", re.MULTILINE)
_EXCLUDE = b"\n# slack-context\n/slack_context/\n"


@dataclass(frozen=True)
class Hunk:
    context: bytes
    added: bytes

    @classmethod
    def from_patch(cls, patch_name: str) -> "Hunk":
        patch = (library.PATCHES / patch_name).read_bytes()
        lines = patch.partition(b"\n@@ ")[2].splitlines(keepends=True)[1:]
        context, added = (
            b"".join(line[1:] for line in lines if line.startswith(sign)) for sign in (b" ", b"+")
        )
        return cls(context, added)

    def applied_to(self, source: bytes, name: str) -> bytes:
        newline = b"\r\n" if b"\r\n" in source else b"\n"
        stock = _HUNK.sub(b"", source)
        if _CONFLICT.search(source):
            raise Failure(f"{name} has an unresolved merge conflict. Resolve it first. Nothing was changed.")
        if self.context.replace(b"\n", newline) not in stock or not stock.endswith(b"\n"):
            raise Failure(
                f"The patch does not fit {name}, which lacks the lines that it follows. Nothing was changed. "
                f"On Hermes 0.18 or later, try: {COMMAND} install"
            )
        added = self.added.replace(b"\n", newline)
        return source if _HUNK.findall(source) == [added] else stock + added


def library_folder(hermes: Installation) -> Path:
    """Where the library is copied: Hermes's root, which is on `sys.path` and outlasts a rebuilt venv."""
    return hermes.root / "slack_context"


def has_hunk(hermes: Installation) -> bool:
    target = _file_to_patch(hermes)
    return bool(target and _HUNK.search((hermes.root / target).read_bytes()))


def state(hermes: Installation) -> str:
    folder = library_folder(hermes)
    if not has_hunk(hermes):
        return "not applied: the hunk is gone, as after an update" if library.is_copy(folder) else NOT_APPLIED
    if not (folder / "__init__.py").is_file():
        return "incomplete: the hunk is there, but the library is not beside it"
    return (
        APPLIED
        if library.is_current(folder)
        else f"outdated: it has another build of {library.version_of(folder)}"
    )


def apply(hermes: Installation, home: Path) -> bool:
    """Returns whether Hermes's tree changed."""
    target = _file_to_patch(hermes)
    if target is None:
        raise Failure(f"{hermes} has no Slack adapter in a place that a patch knows. Nothing was changed.")
    folder = library_folder(hermes)
    needs_copy = not library.is_current(folder)
    if needs_copy and any(folder.glob("*.py")) and not library.is_copy(folder):
        raise Failure(
            f"{folder} is another slack-context, which this command did not put there. Remove it first."
        )
    edits = _unpatched_files(hermes)
    edits[hermes.root / target] = Hunk.from_patch(PATCH_OF_FILE[target]).applied_to(
        (hermes.root / target).read_bytes(), target
    )
    if exclude := _exclude_file(hermes):
        listed = exclude.read_bytes() if exclude.exists() else b""
        edits[exclude] = listed if _EXCLUDE in listed else listed + _EXCLUDE

    originals = _write_all(edits)
    try:
        if needs_copy:
            library.copy_to(folder)
    except BaseException:
        _write_all(originals)
        raise
    if home.is_dir():
        skill.install(home, folder, hermes)
    return needs_copy or bool(originals)


def revert(hermes: Installation, home: Path) -> bool:
    edits = _unpatched_files(hermes)
    if (exclude := _exclude_file(hermes)) and exclude.exists() and _EXCLUDE in exclude.read_bytes():
        edits[exclude] = exclude.read_bytes().replace(_EXCLUDE, b"") or None
    changed = bool(_write_all(edits))
    folder = library_folder(hermes)
    if library.is_copy(folder):
        library.remove(folder)
        changed = True
    skill.remove_with_last_route(home, folder)
    return changed


def _file_to_patch(hermes: Installation) -> str | None:
    return next((name for name in PATCH_OF_FILE if (hermes.root / name).is_file()), None)


def _unpatched_files(hermes: Installation) -> dict[Path, bytes | None]:
    """Each file that may hold the hunk, and its content without it.

    adapter.py is among them because git can carry the hunk along when an update moves the adapter.
    """
    paths = [hermes.root / name for name in (*PATCH_OF_FILE, "plugins/platforms/slack/adapter.py")]
    return {path: _HUNK.sub(b"", path.read_bytes()) for path in paths if path.is_file()}


def _exclude_file(hermes: Installation) -> Path | None:
    """Git's list of files to ignore locally. `hermes update` neither stashes nor deletes those."""
    git = hermes.root / ".git"
    if git.is_file():
        git = hermes.root / git.read_text("utf-8").removeprefix("gitdir:").strip()
        if (git / "commondir").is_file():
            git /= (git / "commondir").read_text("utf-8").strip()
    return git / "info" / "exclude" if git.is_dir() else None


def _write_all(edits: dict[Path, bytes | None]) -> dict[Path, bytes | None]:
    """Write every file or, after a failure, none. Returns what the changed files held before.

    A content of None means that the file does not exist.
    """
    originals: dict[Path, bytes | None] = {}
    try:
        for path, content in edits.items():
            before = path.read_bytes() if path.exists() else None
            if content == before:
                continue
            if content is None:
                path.unlink()
            else:
                replace_file(path, content)
            originals[path] = before
    except BaseException:
        _write_all(originals)
        raise
    return originals
