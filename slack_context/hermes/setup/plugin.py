"""The plugin: either a clone that `hermes plugins install` made, or a copy that our `install` makes.

Every step leaves a state that works, so an interruption does no harm.
"""

import json
import os
import re
from pathlib import Path
from typing import Any

from dotenv import dotenv_values

from ... import __version__
from ...cli.console import Failure
from ...payload import items, mapping
from ..gateway.beacon import build_id
from ..gateway.storage import read_json, replace_file
from . import COMMAND, NAME, library, skill
from .config_file import ConfigFile
from .locate import Installation

UPDATE_CLONE = f"hermes plugins update {NAME}"

_MANIFEST = f"""name: {NAME}
version: {__version__}
description: Reads Slack threads whole, with app posts, files and edits.
"""
# The library's folder is named for its build, so that replacing this one file is the whole upgrade.
_ENTRY = 'from .{build}.slack_context.hermes.setup.plugin_entry import register\n\n__all__ = ["register"]\n'


def folder(home: Path) -> Path:
    return home / "plugins" / NAME


def library_folder(home: Path) -> Path | None:
    """The library that the installed plugin loads, or None if there is no plugin."""
    entry = folder(home) / "__init__.py"
    if not entry.is_file():
        return None
    build = re.match(rb"from \.(build_\w+)\.", entry.read_bytes())
    return folder(home) / (build[1].decode() if build else "") / "slack_context"


def is_clone(home: Path) -> bool:
    """True if the plugin is this project's repository, and not a copy that `install` made."""
    library_in_clone = folder(home) / "slack_context"
    return library_folder(home) == library_in_clone and library_in_clone.is_dir()


def is_enabled(config: dict[str, Any]) -> bool:
    plugins = mapping(config.get("plugins"))
    return NAME in items(plugins.get("enabled")) and NAME not in items(plugins.get("disabled"))


def obstacle(hermes: Installation | None, home: Path, config: dict[str, Any]) -> str | None:
    """The reason why a plugin would not load here, or None if it would."""
    if (
        hermes
        and not (hermes.root / "plugins/platforms/slack").is_dir()
        and (hermes.root / "gateway/platforms/slack.py").is_file()
    ):
        return f"before 0.18, and so in Hermes {hermes.version}, a plugin cannot reach the Slack adapter"
    if str(mapping(config.get("plugins")).get("isolation")).strip().lower() == "host":
        return "plugins.isolation is 'host', which keeps plugins out of the gateway's process"
    if str(hermes_variable(home, "HERMES_SAFE_MODE")).lower() in ("1", "true", "yes", "on"):
        return "HERMES_SAFE_MODE is set, which keeps Hermes from loading plugins"
    return None


def hermes_variable(home: Path, name: str) -> str | None:
    """An environment variable as Hermes sees it: its .env file wins over the real environment."""
    return dotenv_values(home / ".env", encoding="utf-8-sig").get(name) or os.environ.get(name)


def install(hermes: Installation | None, home: Path) -> Path:
    if hermes is None and not home.is_dir():
        raise Failure(f"Neither Hermes nor its home, {home}, was found. Set HERMES_HOME, or pass --hermes.")
    config = ConfigFile(home)
    if reason := obstacle(hermes, home, config.data):
        raise Failure(f"The plugin would not load: {reason}. Nothing was changed. Run: {COMMAND} patch apply")
    config.remove_from_list("disabled", NAME)
    config.add_to_list("enabled", NAME)
    config.check_writable(f"Add {NAME} to plugins.enabled wherever that file is made, and run this again.")

    # A clone's files are git's. Changing them would make the next `hermes plugins update` fail.
    installed = folder(home) / "slack_context" if is_clone(home) else _write_copy(folder(home))
    config.save()
    skill.install(home, installed, hermes)
    for stale in [*folder(home).glob("build_*"), folder(home) / "__pycache__"]:
        if stale != installed.parent:
            library.remove(stale)
    return folder(home)


def _write_copy(plugin: Path) -> Path:
    """Returns the folder of the copied library."""
    build = f"build_{build_id()}"
    copy = plugin / build / "slack_context"
    if not library.is_current(copy):
        library.copy_to(copy)
    replace_file(plugin / "__init__.py", _ENTRY.format(build=build).encode(), mode=0o644)
    replace_file(plugin / "plugin.yaml", _MANIFEST.encode(), mode=0o644)
    return copy


def uninstall(home: Path) -> bool:
    config, was_there = ConfigFile(home), folder(home).exists()
    config.remove_from_list("enabled", NAME)
    config.check_writable(
        f"Take {NAME} out of plugins.enabled wherever that file is made, and run this again."
    )
    changed = config.save()
    library.remove(folder(home))
    _forget_clone(home)
    skill.remove_with_last_route(home, folder(home))
    return was_there or changed


def _forget_clone(home: Path) -> None:
    """Remove Hermes's record of where it cloned the plugin from, as `hermes plugins remove` does."""
    path = home / "plugins" / ".install-metadata.json"
    records = read_json(path)
    if records.pop(NAME, None) is not None:
        replace_file(path, json.dumps(records, indent=2).encode())
