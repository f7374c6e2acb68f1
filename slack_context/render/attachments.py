"""Legacy attachments, link previews and work objects."""

from ..payload import Node, items, mapping, nodes, string
from .blocks import actions, image
from .colours import state_colour
from .context import RenderContext
from .elements import text_field
from .files import render_file
from .links import link
from .list_items import field_value, list_items
from .markdown import block_quote, join, labelled, lines, one_line, tag, utc
from .mirrors import is_filler, text_not_in
from .mrkdwn import mrkdwn, unescape
from .unknown import render_unknown

# No time in seconds is this large before the year 5000.
_MIN_MILLISECONDS = 10**11


def render_attachment(attachment: Node, context: RenderContext, shown_above: str) -> str:
    """One attachment. `shown_above` is the message's body, whose addresses a preview need not repeat."""
    if entity := attachment.get("work_object_entity"):
        return _work_object(mapping(entity), attachment, context)
    if _previewed_url(attachment) or attachment.get("is_app_unfurl"):
        return _preview(attachment, context, shown_above)
    content = _content(attachment, context)
    if not content and "fallback" not in attachment:
        content = render_unknown(attachment, context)
    colour = attachment.get("color")
    # An attachment that names a service is a preview too, and has that service's brand colour.
    if isinstance(colour, str) and not attachment.get("service_name") and (name := state_colour(colour[:9])):
        return f"({name})\n{content}" if content else f"({name})"
    return content


def _content(attachment: Node, context: RenderContext) -> str:
    get = attachment.get
    body = context.render(attachment["blocks"]) if "blocks" in attachment else ""
    if text := get("text"):
        text = mrkdwn(text, context)
        body = lines(text_not_in(text, body), body) if body else text
    content = titled_parts(attachment, context, body)
    if get("author_name") or get("author_subname"):
        content = lines(_author(attachment, context), content)
    if files := get("files") or get("file"):
        content = lines(content, *[render_file(file, context) for file in nodes(items(files) or [files])])
    if "list_record" in attachment or "list_records" in attachment:
        content = lines(content, list_items(attachment, context))
    # Slack shows the fallback only in notifications, but a bare attachment may have its facts only there.
    if not (body or get("title") or get("fields") or get("pretext") or get("image_url")):
        content = lines(text_not_in(mrkdwn(get("fallback"), context), content), content)
    pretext = mrkdwn(pretext, context) if (pretext := get("pretext")) else ""
    footer = mrkdwn(footer, context) if (footer := get("footer")) else ""
    if "ts" in attachment:
        footer = join(" · ", footer, _time(get("ts")))
    return lines(pretext, content, footer) if pretext or footer else content


def _time(ts: object) -> str:
    """The footer's time. Some apps give it in milliseconds."""
    return utc(ts // 1000 if isinstance(ts, int) and ts >= _MIN_MILLISECONDS else ts)


def titled_parts(attachment: Node, context: RenderContext, body: str) -> str:
    """An attachment's title, then `body`, then its fields, image and buttons."""
    get = attachment.get
    parts = []
    if get("title") or get("title_link"):
        title, url = mrkdwn(get("title"), context), unescape(get("title_link")).strip()
        parts.append(link(title, "" if f"]({url})" in title else url))
    parts.append(body)
    if "fields" in attachment:
        for field in nodes(attachment["fields"]):
            parts.append(labelled(mrkdwn(field.get("title"), context), mrkdwn(field.get("value"), context)))
    if get("image_url"):
        fallback = "" if any(parts) else mrkdwn(get("fallback"), context)
        alt = "" if fallback and is_filler(fallback) else fallback
        parts.append(image({"image_url": attachment["image_url"], "alt_text": alt}, context))
    if get("actions"):
        parts.append(actions(attachment, context))
    return "\n".join(filter(None, parts))


def _author(attachment: Node, context: RenderContext) -> str:
    name = mrkdwn(attachment.get("author_name"), context)
    if "author_subname" in attachment and (subname := mrkdwn(attachment["author_subname"], context)) != name:
        name = join(" ", name, subname)
    return one_line(link(name, unescape(attachment.get("author_link"))))


def _previewed_url(attachment: Node) -> object:
    return attachment.get("from_url") or attachment.get("original_url") or attachment.get("app_unfurl_url")


def _preview(attachment: Node, context: RenderContext, shown_above: str) -> str:
    url = unescape(_previewed_url(attachment))
    title_link = unescape(attachment.get("title_link"))
    was_in_preview, context.in_preview = context.in_preview, True
    if title_link == url:
        # A page without a title, such as an image, may have its address for one.
        title = attachment.get("title")
        attachment = {**attachment, "title_link": None, "title": None if unescape(title) == url else title}
    content = _content(attachment, context)
    context.in_preview = was_in_preview
    summary = mapping(attachment.get("preview"))
    summaries = [text_not_in(text_field(summary, key, context), content) for key in ("title", "subtitle")]
    video = unescape(attachment.get("video_url"))
    kind = (
        "link preview, the app's words"
        if attachment.get("is_app_unfurl")
        else "link preview, the page's words"
    )
    return lines(
        tag(kind, mrkdwn(attachment.get("service_name"), context), "" if url in shown_above else url),
        block_quote(lines(*summaries, content, tag("video", url=video) if video else "")),
    )


def _work_object(entity: Node, attachment: Node, context: RenderContext) -> str:
    layouts = mapping(entity.get("layouts"))
    # The expanded layout repeats the compact one, and adds to it.
    layout = {**mapping(layouts.get("compact")), **mapping(layouts.get("expanded"))}
    fields = [
        labelled(text_field(field, "label", context), field_value(field, context))
        for field in nodes(mapping(layout.get("fields")).get("elements"))
    ]
    kind = join(
        " ", *dict.fromkeys(string(entity.get(key)) for key in ("app_name", "product_name", "display_type"))
    )
    url = unescape(entity.get("external_url") or attachment.get("from_url"))
    return lines(
        tag(kind or "item", text_field(layout, "title", context), url),
        block_quote(lines(text_field(layout, "subtitle", context), *fields)),
    )
