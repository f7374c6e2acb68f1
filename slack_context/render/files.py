"""What a file record shows without being downloaded."""

from ..payload import Node, mapping, nodes, string
from .canvas import canvas_text
from .context import RenderContext
from .markdown import block_quote, fence, join, lines, one_line, tag
from .mrkdwn import unescape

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


def transcript(file: Node) -> str:
    preview = mapping(mapping(file.get("transcription")).get("preview"))
    words = string(preview.get("content"))
    return f"{words} [transcript continues]" if words and preview.get("has_more") else words


def render_file(file: Node, context: RenderContext) -> str:
    kind = file_kind(file)
    if kind == "gone":
        return tag(_why_gone(file))
    if kind == "email":
        return _email(file)
    if kind == "external":
        return tag(
            "external file", file_label(file), string(file.get("external_url") or file.get("url_private"))
        )
    if not context.in_preview:
        context.media.append(file)
    if string(file.get("id")) in context.described:
        return ""
    return lines(
        tag(kind, join(", ", file_label(file), _duration(file.get("duration_ms")))),
        block_quote(transcript(file)),
        _preview(file, kind),
    )


def _preview(file: Node, kind: str) -> str:
    text = string(file.get("preview"))
    if kind in ("snippet", "file"):
        text = fence(text)
    elif kind in ("post", "canvas") and text.lstrip().startswith("<"):
        text = canvas_text(text)
    if not text:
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


def _email(file: Node) -> str:
    headers = {
        "From": _addresses(file.get("from")),
        "To": _addresses(file.get("to")),
        "Cc": _addresses(file.get("cc")),
        "Date": string(mapping(file.get("headers")).get("date")),
        "Attached": ", ".join([string(item.get("filename")) for item in nodes(file.get("attachments"))]),
    }
    body = (
        string(file.get("plain_text"))
        or canvas_text(string(file.get("simplified_html")))
        or string(file.get("preview_plain_text"))
        or canvas_text(string(file.get("preview")))
    )
    return lines(
        tag("email", unescape(file.get("subject")) or file_label(file)),
        block_quote(
            lines(*[f"{key}: {one_line(value)}" for key, value in headers.items() if value], body.strip())
        ),
    )


def _addresses(people: object) -> str:
    return join(", ", *map(_address, nodes(people))) if people else ""


def _address(person: Node) -> str:
    name, address = string(person.get("name")), string(person.get("address"))
    return f"{name} <{address}>" if name and address and name != address else name or address
