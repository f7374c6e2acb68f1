"""What a file record shows without being downloaded."""

import html
import re
from typing import NamedTuple

from ..payload import Node, mapping, nodes, string
from .canvas import canvas_text
from .context import RenderContext
from .markdown import block_quote, fence, join, lines, one_line, tag
from .mrkdwn import unescape

CLIPS = ("audio", "video", "voice clip")

_HTML_TAG = re.compile(r"<[^<>]*+>|&(?=#[0-9]{9})")
_GONE = {
    "tombstone": "deleted file",
    "hidden_by_limit": "file hidden by the workspace's history limit",
    "file_not_found": "file not found",
    "access_denied": "file that the app may not see",
}
# Exports and forwards say the same with a flag.
_GONE_FLAGS = {
    "is_tombstoned": "tombstone",
    "is_deleted": "tombstone",
    "is_hidden_by_limit": "hidden_by_limit",
}
_KIND_OF_MODE = {
    "email": "email",
    "snippet": "snippet",
    "post": "post",
    "space": "post",
    "list": "list",
    "quip": "canvas",
    "canvas": "canvas",
    "docs": "canvas",
}


def file_kind(file: Node) -> str:
    """One of gone, external, email, snippet, post, list, canvas, voice clip, audio, video, image, file."""
    if _why_gone(file):
        return "gone"
    if file.get("is_external") or file.get("mode") == "external":
        return "external"
    if kind := _KIND_OF_MODE.get(string(file.get("mode"))) or _KIND_OF_MODE.get(string(file.get("filetype"))):
        return kind
    if file.get("subtype") == "slack_audio":
        return "voice clip"
    family = string(file.get("mimetype")).partition("/")[0]
    return family if family in ("image", "audio", "video") else "file"


def file_label(file: Node) -> str:
    name, title = unescape(file.get("name")), unescape(file.get("title"))
    if not (name and title) or file_kind(file) in ("canvas", "list", "post"):
        label = title or name or string(file.get("id"))
    else:
        label = name if name.startswith(title) else f"{title} ({name})"
    return one_line(join(" — ", label, unescape(file.get("alt_txt"))))


class TranscriptPreview(NamedTuple):
    words: str
    has_more: bool


def transcript_preview(file: Node) -> TranscriptPreview:
    preview = mapping(mapping(file.get("transcription")).get("preview"))
    return TranscriptPreview(string(preview.get("content")), bool(preview.get("has_more")))


def transcript(file: Node) -> str:
    words, has_more = transcript_preview(file)
    return f"{words} [transcript continues]" if words and has_more else words


def render_file(file: Node, context: RenderContext) -> str:
    kind = file_kind(file)
    if kind == "gone":
        return tag(_why_gone(file))
    if kind != "external" and not context.in_preview:
        context.media.append(file)
    is_described = string(file.get("id")) in context.described
    # Until 2018, people reacted to a file and not to its message.
    return lines(
        _heading(file, kind) if kind in CLIPS or not is_described else "",
        "" if is_described else _content(file, kind),
        reactions_tag(file),
    )


def reactions_tag(holder: Node) -> str:
    """The reactions to a message or a file."""
    reactions = [
        join(" ", f":{string(reaction.get('name'))}:", string(reaction.get("count")))
        for reaction in nodes(holder.get("reactions"))
    ]
    return tag("reactions", ", ".join(reactions)) if reactions else ""


def _heading(file: Node, kind: str) -> str:
    if kind == "external":
        return tag(
            "external file", file_label(file), string(file.get("external_url") or file.get("url_private"))
        )
    if kind == "email":
        return tag("email", unescape(file.get("subject")) or file_label(file))
    return tag(kind, join(", ", file_label(file), _duration(file.get("duration_ms"))))


def _content(file: Node, kind: str) -> str:
    if kind == "email":
        return block_quote(_headers_and_body(file))
    return lines(block_quote(transcript(file)), _preview(file, kind))


def _preview(file: Node, kind: str) -> str:
    text = string(file.get("preview")) or string(file.get("preview_plain_text"))
    if not text:
        # Some old snippets have only this, in which each line is a <pre> of coloured words.
        coloured = string(file.get("preview_highlight")).replace("</pre>\n", "</pre>").replace("</pre>", "\n")
        text = html.unescape(_HTML_TAG.sub("", coloured))
    if kind in ("snippet", "file"):
        text = fence(text)
    elif kind in ("post", "canvas") and text.lstrip().startswith("<"):
        text = canvas_text(text)
    if not text.strip():
        return ""
    if (more := string(file.get("lines_more"))) not in ("", "0"):
        return lines(block_quote(text), tag(f"{more} more lines"))
    return lines(block_quote(text), tag("preview cut short") if file.get("preview_is_truncated") else "")


def _why_gone(file: Node) -> str:
    for flag, mode in _GONE_FLAGS.items():
        if file.get(flag):
            return _GONE[mode]
    return _GONE.get(string(file.get("mode"))) or _GONE.get(string(file.get("file_access")), "")


def _duration(milliseconds: object) -> str:
    if not isinstance(milliseconds, int) or milliseconds <= 0:
        return ""
    minutes, seconds = divmod(milliseconds // 1000, 60)
    return f"{minutes}:{seconds:02}"


def email_body(file: Node) -> str:
    """The whole body, or "" if the record has at most a preview."""
    return string(file.get("plain_text")) or canvas_text(string(file.get("simplified_html")))


def email_attachments(file: Node) -> list[Node]:
    """A file record for each attachment. They have no ids, so each gets the email's and its number."""
    if not file.get("id") or file_kind(file) != "email":
        return []
    return [
        {
            "id": f"{string(file['id'])}/{number}",
            "name": attachment.get("filename"),
            "mimetype": attachment.get("mimetype"),
            "size": attachment.get("size"),
            "url_private": attachment.get("url"),
        }
        for number, attachment in enumerate(nodes(file.get("attachments")), 1)
    ]


def email_text(file: Node) -> str:
    return lines(_heading(file, "email"), _headers_and_body(file))


def _headers_and_body(file: Node) -> str:
    headers = {
        "From": _addresses(file.get("from")),
        "To": _addresses(file.get("to")),
        "Cc": _addresses(file.get("cc")),
        "Date": string(mapping(file.get("headers")).get("date")),
        "Attached": ", ".join([string(item.get("filename")) for item in nodes(file.get("attachments"))]),
    }
    body = (
        email_body(file) or string(file.get("preview_plain_text")) or canvas_text(string(file.get("preview")))
    )
    return lines(*[f"{key}: {one_line(value)}" for key, value in headers.items() if value], body.strip())


def _addresses(people: object) -> str:
    return join(", ", *map(_address, nodes(people))) if people else ""


def _address(person: Node) -> str:
    name, address = string(person.get("name")), string(person.get("address"))
    return f"{name} <{address}>" if name and address and name != address else name or address
