"""Finds Hermes's code, its interpreter and its home, without running any of it."""

import contextlib
import hashlib
import importlib.metadata
import itertools
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ...cli.console import Failure
from ...payload import mapping, string
from ..gateway.storage import read_json

NOT_FOUND = (
    "Hermes was not found. Pass --hermes with its checkout, or the site-packages folder that holds it."
)

# Set by the skill and by `hermes slack-context`, which know the home, whichever profile is active.
_CHOSEN_HOME = "SLACK_CONTEXT_HERMES_HOME"
_WHERE_IS_HERMES = (
    "import importlib.util as u; print(u.find_spec('hermes_cli').submodule_search_locations[0])"
)
# Recent checkouts hold the placeholder 0.0.0, and their real version is in install-stamp.json.
_VERSION = re.compile(r"""^(?:version|__version__) *= *["'](?!0\.0\.0)(\d[^"']*)""", re.MULTILINE)


@dataclass(frozen=True)
class Installation:
    root: Path
    known_python: Path | None = None

    def __str__(self) -> str:
        return f"Hermes {self.version} in {self.root}"

    @property
    def version(self) -> str:
        if stamped := string(read_json(self.root / "install-stamp.json").get("baseVersion")):
            return stamped
        for source in (self.root / "hermes_cli" / "__init__.py", self.root / "pyproject.toml"):
            if source.is_file() and (match := _VERSION.search(source.read_text("utf-8", "replace"))):
                return match[1]
        wheels = map(importlib.metadata.Distribution.at, self.root.glob("hermes_agent*.dist-info"))
        return next((wheel.version for wheel in wheels), "(unknown version)")

    @property
    def python(self) -> Path | None:
        """An interpreter that has Hermes's libraries."""
        if self.known_python:
            return self.known_python
        environments = [
            *_managed_environments(self.root),
            _bundle_part(self.root.parent, "venv"),
            self.root / "venv",
            self.root / ".venv",
        ]
        if self.root.name in ("site-packages", "dist-packages"):
            environments += self.root.parents[1:3]
        candidates = [
            folder / name
            for folder in filter(None, environments)
            for name in ("bin/python", "bin/python3", "Scripts/python.exe")
        ]
        found = next((path for path in candidates if path.is_file()), None)
        return found or next((hermes.python for hermes in _importable() if hermes.root == self.root), None)


def find_installation(folder: Path | None) -> Installation | None:
    """The Hermes in `folder`, which must hold one. Without a folder, the user's Hermes, if there is one."""
    if folder:
        folder = folder.resolve()
        for root in [
            folder,
            folder / "hermes-agent",
            *folder.glob("lib/python*/site-packages"),
            folder / "Lib/site-packages",
        ]:
            if _holds_hermes(root):
                return Installation(root)
        raise Failure(f"{folder} does not hold Hermes: it has no gateway and hermes_cli folders.")
    return next(_search(), None)


def _search() -> Iterator[Installation]:
    """Every Hermes that can be found, the likeliest first."""
    yield from _installations_in([_root_home() / "hermes-agent"])
    yield from _installations_in(_folders_of_launcher())
    yield from _importable()
    yield from _installations_in(
        [_default_home() / "hermes-agent", Path("/usr/local/lib/hermes-agent"), Path("/opt/hermes")]
    )


def _installations_in(folders: list[Path]) -> list[Installation]:
    return [Installation(folder.resolve()) for folder in folders if _holds_hermes(folder)]


def find_home(profile: str | None) -> Path:
    """The home that Hermes would use: the named profile, a profile in HERMES_HOME, or the active one."""
    root, given = _root_home(), _given_home()
    if profile is None and (given.parent.name == "profiles" or os.environ.get(_CHOSEN_HOME)):
        return given
    active = root / "active_profile"
    chosen = (profile or (active.read_text("utf-8-sig") if active.is_file() else "")).strip().lower()
    if chosen in ("", "default"):
        return root if profile else given
    home = root / "profiles" / chosen
    if not re.fullmatch(r"[\w-]+", chosen) or not home.is_dir():
        raise Failure(f"There is no Hermes profile {chosen!r} in {root / 'profiles'}")
    return home


def _default_home() -> Path:
    name = "hermes" + os.environ.get("HERMES_DATA_DIR_SUFFIX", "")
    if sys.platform == "win32":
        home = Path(os.environ.get("LOCALAPPDATA") or Path.home() / "AppData" / "Local") / name
    else:
        home = Path.home() / f".{name}"
    return home


def _given_home() -> Path:
    written = os.environ.get(_CHOSEN_HOME) or os.path.expandvars(os.environ.get("HERMES_HOME", "").strip())
    return Path(written or _default_home()).expanduser().absolute()


def _root_home() -> Path:
    """The home that holds the profiles."""
    home = _given_home()
    if home.resolve().is_relative_to(_default_home().resolve()):
        return _default_home()
    return home.parent.parent if home.parent.name == "profiles" else home


def _holds_hermes(root: Path) -> bool:
    return (root / "gateway").is_dir() and (root / "hermes_cli").is_dir()


def _managed_environments(root: Path) -> Iterator[Path]:
    """From 0.22, Hermes's package manager keeps the environment in a home, and not in the checkout."""
    key = hashlib.sha256(str(root).encode()).hexdigest()[:16]
    # A home that did not install this checkout borrows it from the one that did.
    for home in (_root_home(), root.parent, _default_home()):
        packages = mapping(read_json(home / "installs" / key / "facts.json").get("packages"))
        if environment := string(mapping(packages.get("venv")).get("environment")):
            yield Path(environment)


def _bundle_part(folder: Path, part: str) -> Path | None:
    """Where the desktop app's bundle in `folder` keeps its "repo" or its "venv". None if it is no bundle."""
    relative = string(read_json(folder / "manifest.json").get(part))
    return folder / relative if relative else None


def _folders_of_launcher() -> list[Path]:
    """Folders that may hold the Hermes which the `hermes` command starts.

    The command is a link into an installation, or a shell script that runs a file in one.
    """
    command = shutil.which("hermes")
    if not command:
        return []
    files = [Path(command).resolve()]
    with contextlib.suppress(OSError, ValueError):
        words = shlex.split(files[0].read_text("utf-8"), comments=True)
        files += [Path(word) for before, word in itertools.pairwise(words) if before == "exec"]
    folders = [folder for file in files if file.is_absolute() for folder in file.parents[:3]]
    return [_bundle_part(folder, "repo") or folder for folder in folders]


def _importable() -> Iterator[Installation]:
    """Each Hermes that the Python beside the `hermes` command, or our own Python, can import."""
    pythons = [Path(sys.executable)]
    if command := shutil.which("hermes"):
        pythons.insert(0, Path(command).resolve().with_name("python.exe" if os.name == "nt" else "python"))
    for python in filter(Path.is_file, pythons):
        answer = subprocess.run(
            [python, "-I", "-X", "utf8", "-c", _WHERE_IS_HERMES], capture_output=True, encoding="utf-8"
        )
        if answer.returncode == 0 and _holds_hermes(root := Path(answer.stdout.strip()).resolve().parent):
            yield Installation(root, python)
