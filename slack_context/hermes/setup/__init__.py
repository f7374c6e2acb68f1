"""Putting the graft into a Hermes, and taking it out."""

from pathlib import Path

from ..gateway.beacon import LIBRARY

NAME = "slack-context"


def plugin_home() -> Path | None:
    """The Hermes home in whose plugin this very code lies, or None if it lies elsewhere."""
    folders = (folder for folder in LIBRARY.parents[:2] if folder.parts[-2:] == ("plugins", NAME))
    return next((folder.parent.parent for folder in folders), None)


# How the user runs our commands, for messages that name one.
COMMAND = f"hermes {NAME}" if plugin_home() else NAME
