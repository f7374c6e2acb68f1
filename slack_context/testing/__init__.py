"""Test your own agent against a Slack workspace in memory."""

from typing import TYPE_CHECKING

__all__ = ["Workspace"]

if TYPE_CHECKING:
    from .workspace import Workspace
else:
    # Loaded on first use, as every run of pytest imports this package for its plugin.
    def __getattr__(name: str) -> object:
        if name != "Workspace":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from .workspace import Workspace

        return Workspace
