"""Test your own agent against a Slack workspace in memory."""

from .workspace import Workspace

__all__ = ["Workspace"]
