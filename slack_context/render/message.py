"""A whole message: its body, attachments, forwards, files and marks."""

from ..payload import Node, items, mapping, nodes, string
from .attachments import render_attachment, titled_parts
from .blocks import without_repeated_image_addresses
from .context import RenderContext
from .files import reactions_tag, render_file
from .markdown import block_quote, join, lines, tag, utc
from .mirrors import is_filler, repeats_heading, text_not_in
from .mrkdwn import mention, mrkdwn, unescape

_DELETED = "[This message was deleted.]"
_NOTICES = {
    "tombstone": _DELETED,
    "message_deleted": _DELETED,
    "ekm_access_denied": "[This message is withheld by the workspace's key management.]",
}
_STREAMING = {"in_progress": "(still being written)", "errored": "(stopped by an error)"}
_EXTRA_PARTS = frozenset(
    {
        "files",
        "file",
        "comment",
        "room",
        "slack_list",
        "assistant_app_thread",
        "reactions",
        "edited",
        "streaming_state",
    }
)


def render_message(message: Node, context: RenderContext) -> str:
    if "subtype" in message and isinstance(subtype := message["subtype"], str):
        if subtype in _NOTICES:
            return _NOTICES[subtype]
        if subtype in ("message_changed", "message_replied"):
            return context.nested(render_message, mapping(message.get("message")))
    text = _body(message, context)
    if "attachments" in message and (attached := _attachments(items(message["attachments"]), context, text)):
        is_new = text and (message.get("client_msg_id") or not repeats_heading(text, attached))
        text = f"{text}\n{attached}" if is_new else attached
    if not _EXTRA_PARTS.isdisjoint(message):
        text = _with_extra_parts(text, message, context)
    if context.image_tags and not context.depth:
        text = without_repeated_image_addresses(text, context)
    return text


def _with_extra_parts(body: str, message: Node, context: RenderContext) -> str:
    files = nodes(message.get("files") or [message.get("file")])
    # A huddle names its notes, and whatever else was shared in it, by id alone.
    huddle_ids = items(mapping(message.get("room")).get("attached_file_ids"))
    uploaded_ids = [file.get("id") for file in files]
    files += [{"id": file_id} for file_id in huddle_ids if string(file_id) and file_id not in uploaded_ids]
    # Before 2018, words about a file were a comment on it.
    comment = mapping(message.get("comment"))
    if message.get("upload"):
        comment = comment or mapping(mapping(message.get("file")).get("initial_comment"))
    return lines(
        _huddle(mapping(message["room"]), context) if message.get("room") else "",
        _assistant_title(message, context) if "assistant_app_thread" in message else "",
        _list_item(mapping(message["slack_list"])) if message.get("slack_list") else "",
        body,
        text_not_in(mrkdwn(comment.get("comment"), context), body) if comment else "",
        *[render_file(file, context) for file in files],
        _marks(message),
    )


def _body(message: Node, context: RenderContext) -> str:
    """The blocks, after anything that only `text` says. Without blocks, `text` is the body."""
    blocks, text = message.get("blocks"), message.get("text", "")
    if not isinstance(text, str):
        text = string(text)
    body = ""
    if blocks:
        context.notification, context.mention_labels = text, None
        body = context.render(blocks[0] if isinstance(blocks, list) and len(blocks) == 1 else blocks)
    if not body:
        body = text and mrkdwn(text, context)
        has_more = message.get("attachments") or message.get("files")
        return "" if body and has_more and is_filler(body) else body
    # Slack's composer sets `client_msg_id`, and its `text` never says more than its blocks.
    if message.get("client_msg_id") or not text or body == text:
        return body
    addition = text_not_in(mrkdwn(text, context), body)
    return f"{addition}\n{body}" if addition else body


def _attachments(attachments: list[object], context: RenderContext, body: str) -> str:
    # With several previews, each needs its address to say which link it belongs to.
    shown_above = body if len(attachments) == 1 else ""
    parts = []
    for attachment in attachments:
        if not isinstance(attachment, dict):
            continue
        if attachment.get("is_msg_unfurl") or attachment.get("is_share") or attachment.get("message_blocks"):
            parts.append(context.nested(_forward, attachment))
        elif text := render_attachment(attachment, context, shown_above):
            parts.append(text)
    return "\n\n".join(parts)


def _forward(attachment: Node, context: RenderContext) -> str:
    """A forwarded or linked message. Slack sends its body up to three times, and its files up to twice."""
    originals = [mapping(entry.get("message")) for entry in nodes(attachment.get("message_blocks"))]

    def gathered(key: str) -> list[Node]:
        return [node for original in originals for node in nodes(original.get(key))]

    files = gathered("files") + nodes(attachment.get("files"))
    original = {
        "text": attachment.get("text") or lines(*(string(original.get("text")) for original in originals)),
        "blocks": gathered("blocks") or attachment.get("blocks"),
        "attachments": gathered("attachments") or attachment.get("attachments"),
        "files": list({string(file.get("id")) or id(file): file for file in files}.values()),
    }
    content = lines(
        mrkdwn(attachment.get("pretext"), context),
        titled_parts(attachment, context, render_message(original, context)),
    )
    author = unescape(attachment.get("author_name") or attachment.get("author_subname"))
    channel_name = unescape(attachment.get("channel_name"))
    source = join(
        ", ",
        author or mention("@", string(attachment.get("author_id")), context),
        f"#{channel_name}" if channel_name else mention("#", string(attachment.get("channel_id")), context),
        utc(attachment.get("ts")),
    )
    url = unescape(attachment.get("from_url") or attachment.get("original_url"))
    return lines(
        tag("forwarded message" if attachment.get("is_share") else "linked message", source, url),
        block_quote(content or text_not_in(mrkdwn(attachment.get("fallback"), context), source)),
    )


def _huddle(room: Node, context: RenderContext) -> str:
    ids = items(room.get("participant_history")) or items(room.get("participants"))
    span = join(" to ", utc(room.get("date_start")), utc(room.get("date_end")))
    summary = join(", ", unescape(room.get("name")), span, "ended" if room.get("has_ended") else "ongoing")
    return join(
        " with ", tag("huddle", summary), join(", ", *(mention("@", string(i), context) for i in ids))
    )


def _list_item(place: Node) -> str:
    """The item that a comment on a list is about."""
    return tag(
        "on a list's item",
        join(" in the list ", string(place.get("list_record_id")), string(place.get("list_id"))),
    )


def _assistant_title(message: Node, context: RenderContext) -> str:
    title = mrkdwn(mapping(message["assistant_app_thread"]).get("title"), context)
    return tag("assistant thread", title) if title != message.get("text") else ""


def _marks(message: Node) -> str:
    return join(
        " ",
        "(edited)" if message.get("edited") else "",
        _STREAMING.get(string(message.get("streaming_state")), ""),
        reactions_tag(message),
    )
