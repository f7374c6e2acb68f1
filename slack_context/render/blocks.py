"""Block Kit's layout blocks."""

import re

from ..payload import Node, mapping, nodes, string
from .context import RenderContext, Renderer
from .elements import text_field
from .files import render_file
from .links import link
from .markdown import join, labelled, lines, one_line, tag
from .mrkdwn import mention, unescape
from .rich_text import file_reference

_BOLD_LABEL = re.compile(r"\*([^*\n]++)\*(?:\n|(?<=:\*)|:(?!\S)|[ \t]*+(?:\n|$))\s*+((?s:.*+))")
# A longer image address is mostly a signature, which nobody sees and which costs many tokens.
_MAX_IMAGE_URL = 300
# Each image that is checked for a repeated address costs a pass over the message.
_MAX_IMAGES_CHECKED = 50


def section(node: Node, context: RenderContext) -> str:
    text = context.render(node["text"]) if "text" in node else ""
    if "fields" in node:
        fields = _fields(context.render_each(node["fields"]))
        text = f"{text}\n{fields}" if text and fields else text or fields
    if "accessory" in node and (accessory := _side_element(node["accessory"], context)):
        return f"{text}\n{accessory}" if text else accessory
    return text


def _fields(fields: list[str]) -> str:
    """A section's fields, with each bold label joined to its value.

    Slack lays them out in two columns, so the value may be in the label's own field, beside it or below it.
    """
    cells: list[str] = []
    bare_labels = []  # The places of fields that hold a label and no value.
    for cell in fields:
        if match := _BOLD_LABEL.match(cell):
            label, value = match.groups()
            cell = labelled(label, value)
            if not value:
                bare_labels.append(len(cells))
        cells.append(cell)
    if bare_labels:
        # The value is in the next field, or in the next row, which is two fields on.
        for distance in (2, 1):
            label_places = [i for i in range(len(cells)) if i // distance % 2 == 0]
            if len(cells) % (2 * distance) == 0 and bare_labels == label_places:
                return lines(*[labelled(cells[i], cells[i + distance]) for i in bare_labels])
    return lines(*cells)


def _side_elements(elements: object, context: RenderContext) -> list[str]:
    """Renders elements that stand beside text or in a row, where an image is only an icon."""
    was_beside_text, context.beside_text = context.beside_text, True
    texts = context.render_each(elements)
    context.beside_text = was_beside_text
    return texts


def _side_element(element: object, context: RenderContext) -> str:
    return _side_elements([element], context)[0]


def _row(separator: str, key: str = "elements") -> Renderer:
    def render(node: Node, context: RenderContext) -> str:
        parts = _side_elements(node.get(key), context)
        row = join(separator, *parts)
        return lines(*parts) if "\n" in row or row[:3] == "- [" else row

    return render


actions = _row(" ", "actions")


def header(node: Node, context: RenderContext) -> str:
    return _heading(context.render(node.get("text")))


def _heading(text: str) -> str:
    return f"# {text}" if text else ""


def image(node: Node, context: RenderContext) -> str:
    if context.beside_text:
        description = unescape(node.get("alt_text")).strip()
        return tag("image", description) if description else ""
    url = unescape(node.get("image_url")).strip()
    title, alt = text_field(node, "title", context), unescape(node.get("alt_text"))
    description = title if alt == title else join(" — ", title, alt)
    if not context.in_preview:
        name = title or alt or "image"
        hosted = mapping(node.get("slack_file"))
        if hosted:
            record = {"id": hosted.get("id"), "url_private": hosted.get("url")}
            context.media.append({**record, "name": name, "mimetype": "image/*"})
        elif url:
            context.media.append({"image_url": url, "name": name})
    if not url or len(url) > _MAX_IMAGE_URL:
        return tag("image", description)
    if len(context.image_tags) < _MAX_IMAGES_CHECKED:
        context.image_tags += ((description, url),)
    return tag("image", description, url)


def without_repeated_image_addresses(text: str, context: RenderContext) -> str:
    """Takes the address off each image's tag if the message shows it elsewhere too."""
    for description, url in context.image_tags:
        if text.count(url) > 1:
            shorter = text.replace(tag("image", description, url), tag("image", description), 1)
            if any(url + end in shorter + "\n" for end in ("\n", " ", ")", "]", "*", "`")):
                text = shorter
    context.image_tags = ()
    return text


def input_block(node: Node, context: RenderContext) -> str:
    field = labelled(text_field(node, "label", context), context.render(node.get("element")))
    return lines(field, text_field(node, "hint", context)) if "hint" in node else field


def alert(node: Node, context: RenderContext) -> str:
    level = string(node.get("level"))
    return join(" ", tag(level) if level not in ("", "default") else "", context.render(node.get("text")))


def card(node: Node, context: RenderContext) -> str:
    """Cards and containers: a title over whichever parts are present."""
    return lines(
        _heading(text_field(node, "title", context) or context.render(node.get("rich_text_title"))),
        text_field(node, "subtitle", context),
        _side_element(node["icon"], context) if mapping(node.get("icon")).get("alt_text") else "",
        context.render(node["hero_image"]) if "hero_image" in node else "",
        text_field(node, "body", context),
        text_field(node, "subtext", context),
        context.render(node["child_blocks"]) if "child_blocks" in node else "",
        actions(node, context) if "actions" in node else "",
    )


def layout(node: Node, context: RenderContext) -> str:
    cells = [item.get("block") for row in nodes(node.get("rows")) for item in nodes(row.get("items"))]
    label = text_field(node, "label", context) if node.get("is_label_visible", True) else ""
    return lines(label, context.render(cells) or context.render(node.get("fallback")))


def plan(node: Node, context: RenderContext) -> str:
    tasks = [task(card, context) for card in nodes(node.get("tasks"))]
    return lines(tag("plan", text_field(node, "title", context)), *tasks)


def task(node: Node, context: RenderContext) -> str:
    status = string(node.get("status")).replace("_", " ")
    title = text_field(node, "title", context)
    sources = join(", ", *context.render_each(node["sources"])) if "sources" in node else ""
    text = lines(
        f"{tag(status)} {title}".rstrip() if status else title,
        context.render(node.get("details")),
        context.render(node.get("output")),
        sources and f"Sources: {sources}",
    )
    return "- " + text.replace("\n", "\n  ") if text else ""


def auth_provider(node: Node, context: RenderContext) -> str:
    name = text_field(node, "name", context)
    if not name and (substitute := context.render(node.get("fallback"))):
        return substitute
    return lines(
        tag("connected" if node.get("is_connected") else "not connected", name),
        text_field(node, "description", context),
        text_field(node, "connected_identity", context),
        text_field(node, "connected_context", context),
        _side_element(node.get("accessory"), context),
    )


def video(node: Node, context: RenderContext) -> str:
    title, alt = text_field(node, "title", context), unescape(node.get("alt_text"))
    return lines(
        tag("video", title or alt, unescape(node.get("title_url") or node.get("video_url"))),
        one_line(join(", ", unescape(node.get("author_name")), unescape(node.get("provider_name")))),
        text_field(node, "description", context),
        alt if title and alt != title else "",
    )


def file(node: Node, context: RenderContext) -> str:
    """A file block, or a reference to a file inside rich_text. Slack uses one type for both."""
    if record := mapping(node.get("file")):
        return render_file(record, context)
    if "external_id" in node:
        return tag("remote file", string(node["external_id"]))
    return file_reference(node, context)


def call(node: Node, context: RenderContext) -> str:
    details = mapping(mapping(node.get("call")).get("v1"))
    people = [
        string(person.get("display_name")) or mention("@", string(person.get("slack_id")), context)
        for person in nodes(details.get("all_participants"))
    ]
    title = link(string(details.get("name")), string(details.get("join_url")))
    summary = join(", ", title, "ended" if details.get("has_ended") else "")
    return join(" with ", tag("call", summary), one_line(join(", ", *people)))


RENDERERS: dict[str, Renderer] = {
    "section": section,
    "header": header,
    "context": _row(" · "),
    "actions": _row(" "),
    "context_actions": _row(" "),
    "divider": lambda node, context: "",
    "markdown": lambda node, context: string(node.get("text")).strip("\n"),
    "image": image,
    "input": input_block,
    "alert": alert,
    "card": card,
    "container": card,
    "carousel": lambda node, context: context.render(node.get("elements")),
    "layout": layout,
    "plan": plan,
    "task_card": task,
    "auth_provider": auth_provider,
    "video": video,
    "file": file,
    "call": call,
}
