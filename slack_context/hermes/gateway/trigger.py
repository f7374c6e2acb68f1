"""Rewrites the message being answered: each fact appears once, and only what the asker typed is unquoted."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...formats.mentions import ToldIds, with_id
from ...formats.quoting import label, quote
from ...payload import Node, nodes, own_words, string, without_own_words
from ...render import RENDERERS, RenderContext, render_message
from ...render.markdown import join, lines
from .references import WORD_JOINER, escape_references

# What Hermes says about the message, ahead of it: the channel in view, and files that failed.
_HERMES_NOTES = re.compile(r"(?:\[Slack [^\n]*\]\n(?:- [^\n]*\n)*\n)*")
_MAX_INLINED_BYTES = 1_000_000


def rewrite(event: Any, own_id: str, names: Mapping[str, str]) -> None:
    """Replace the event's text. Does blocking I/O, to read the files that Hermes inlined."""
    notes = match[0].strip() if (match := _HERMES_NOTES.match(event.text)) else ""
    if notes.partition("\n")[0] in string(event.raw_message.get("text")):
        notes = ""
    event.text = new_message(event.raw_message, own_id, names, _inlined_files(event), notes)
    if event.get_command():
        event.text = WORD_JOINER + event.text
    # Hermes writes this name in front of the message.
    if event.source.user_name:
        event.source.user_name = escape_references(label(event.source.user_name))


def new_message(
    message: Node, own_id: str, names: Mapping[str, str], inlined: Mapping[str, str], notes: str = ""
) -> str:
    """The text that stands for `message` in the prompt. `inlined` holds its text files' contents, by name."""
    typed, attached = _typed_and_attached(message, own_id, names, inlined)
    files = [lines(f"[Content of {label(name)}]:", quote(content)) for name, content in inlined.items()]
    # The asker's own references stay as typed.
    return join(
        "\n\n",
        escape_references(join("\n\n", quote(notes), *files)),
        lines(typed, escape_references(quote(attached))),
    )


def _typed_and_attached(
    message: Node, own_id: str, names: Mapping[str, str], inlined: Mapping[str, str]
) -> tuple[str, str]:
    names = {key: _inert_name(name) for key, name in names.items()} | {own_id: own_id}
    # A file that Hermes has inlined needs no preview.
    files = [
        {**file, "preview": None} if _plain(string(file.get("name"))) in inlined else file
        for file in nodes(message.get("files"))
    ]
    message = {**message, "files": files, "edited": None}
    told = ToldIds()

    def render(part: Node) -> str:
        context = RenderContext(RENDERERS, names)
        context.write_mention = with_id
        return told.text(render_message(part, context), names)

    if message.get("bot_id") and not message.get("client_msg_id"):
        typed, attached = "", render(message)
    else:
        typed, attached = render(own_words(message)), render(without_own_words(message))
    if own_id and typed:
        typed = typed.replace(f"@{own_id}", "")
    elif own_id:
        attached = attached.replace(f"@{own_id}", "")
    return typed.strip(), attached.strip()


def _inert_name(name: str) -> str:
    """A name that opens no code block or reference when it stands among the asker's words as `@name`."""
    return escape_references("@" + label(name).replace("`", "'"))[1:]


def _inlined_files(event: Any) -> dict[str, str]:
    """The text files that Hermes has put in the message, by name."""
    inlined: dict[str, str] = {}
    for path, mime_type in zip(map(Path, event.media_urls), event.media_types, strict=False):
        if mime_type.startswith(("image/", "audio/", "video/")) or path.stat().st_size > _MAX_INLINED_BYTES:
            continue
        content = path.read_bytes().decode(errors="replace")
        # Hermes turns mentions into names afterwards, so only what precedes them is compared.
        if content and f"]:\n{content.partition('<@')[0]}" in event.text:
            name = _plain(path.name.split("_", 2)[-1])
            inlined[name if name not in inlined else f"{name} ({len(inlined) + 1})"] = content.rstrip()
    return inlined


def _plain(file_name: str) -> str:
    return re.sub(r"[^\w.\- ]", "_", file_name)
