"""Rewrites the message being answered: each fact appears once, and only what the asker typed is unquoted."""

import re
from collections.abc import Mapping
from typing import Any

from ...formats.mentions import ToldIds, with_id
from ...formats.quoting import label, quote
from ...payload import Node, nodes, own_words, string, without_own_words
from ...render import RENDERERS, RenderContext, render_message
from ...render.markdown import join, lines
from .references import WORD_JOINER, escape_references
from .uploads import Uploads, plain_name

# What Hermes says about the message, ahead of it: the channel in view, and files that failed.
_HERMES_NOTES = re.compile(r"(?:\[Slack [^\n]*\]\n(?:- [^\n]*\n)*\n)*")
_VIEW_NOTE = "[Slack app context"


def rewrite(event: Any, own_id: str, names: Mapping[str, str], uploads: Uploads, *, knows_view: bool) -> None:
    """Replace the event's text. `knows_view` says that the frame will tell what the asker has open."""
    # A file whose content comes anyway needs no preview.
    files = [
        {**file, "preview": None}
        if file.get("id") in uploads.for_reader or plain_name(string(file.get("name"))) in uploads.inlined
        else file
        for file in nodes(event.raw_message.get("files"))
    ]
    message, notes = {**event.raw_message, "files": files}, _hermes_notes(event, uploads, knows_view)
    event.text = new_message(message, own_id, names, uploads.inlined, notes)
    if event.get_command():
        event.text = WORD_JOINER + event.text
    # Hermes writes this name in front of the message.
    if event.source.user_name:
        event.source.user_name = escape_references(label(event.source.user_name))


def new_message(
    message: Node, own_id: str, names: Mapping[str, str], inlined: Mapping[str, str], notes: str = ""
) -> str:
    """The text that stands for `message` in the prompt. `inlined` holds its text files' contents, by name."""
    typed, attached = _typed_and_attached(message, own_id, names)
    files = [lines(f"[Content of {label(name)}]:", quote(content)) for name, content in inlined.items()]
    # The asker's own references stay as typed.
    return join(
        "\n\n",
        escape_references(join("\n\n", quote(notes), *files)),
        lines(typed, escape_references(quote(attached))),
    )


def _typed_and_attached(message: Node, own_id: str, names: Mapping[str, str]) -> tuple[str, str]:
    names = {key: _inert_name(name) for key, name in names.items()} | {own_id: own_id}
    message = {**message, "edited": None}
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


def _hermes_notes(event: Any, uploads: Uploads, knows_view: bool) -> str:
    """Hermes's notes, less those about what we tell the model ourselves."""
    notes = match[0].strip() if (match := _HERMES_NOTES.match(event.text)) else ""
    if notes.partition("\n")[0] in string(event.raw_message.get("text")):
        return ""
    files = [file for file in nodes(event.raw_message.get("files")) if file.get("id") in uploads.for_reader]
    ours = [string(file.get("name") or file.get("id")) for file in files]
    kept = []
    for heading, *failures in (note.split("\n") for note in notes.split("\n\n")):
        theirs = [line for line in failures if not any(name in line for name in ours)]
        if theirs or not (failures or (knows_view and heading.startswith(_VIEW_NOTE))):
            kept.append(lines(heading, *theirs))
    return join("\n\n", *kept)
