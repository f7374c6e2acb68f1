"""Read a Slack thread as the people in it do. These names are the public surface."""

from importlib import import_module
from typing import TYPE_CHECKING

from .render import RenderContext, extract_text, register_renderer

if TYPE_CHECKING:
    from .model import Audience, LeftOut, Media, Reaction, ThreadFile, ThreadMessage
    from .model.refs import Ref
    from .model.result import Chat, ChatTurn, ThreadContext
    from .offline.export import Export, ExportedThread, read_export
    from .offline.framing import frame_messages
    from .reader import ThreadReader, read_chat, read_thread
    from .reads.tool import anthropic_tool, openai_tool, responses_tool
    from .settings import Settings

__version__ = "0.3.0"
__all__ = [
    "Audience",
    "Chat",
    "ChatTurn",
    "Export",
    "ExportedThread",
    "LeftOut",
    "Media",
    "Reaction",
    "Ref",
    "RenderContext",
    "Settings",
    "ThreadContext",
    "ThreadFile",
    "ThreadMessage",
    "ThreadReader",
    "anthropic_tool",
    "extract_text",
    "frame_messages",
    "openai_tool",
    "read_chat",
    "read_export",
    "read_thread",
    "register_renderer",
    "responses_tool",
]

# Loaded on first use, so that importing the extractor loads no network library.
_LAZY = {
    ".offline.export": ["Export", "ExportedThread", "read_export"],
    ".offline.framing": ["frame_messages"],
    ".model": ["Audience", "LeftOut", "Media", "Reaction", "ThreadFile", "ThreadMessage"],
    ".reader": ["ThreadReader", "read_chat", "read_thread"],
    ".model.refs": ["Ref"],
    ".model.result": ["Chat", "ChatTurn", "ThreadContext"],
    ".settings": ["Settings"],
    ".reads.tool": ["anthropic_tool", "openai_tool", "responses_tool"],
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _LAZY.items():
            if name in names:
                return getattr(import_module(module, __name__), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
