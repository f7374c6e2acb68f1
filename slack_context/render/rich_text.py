"""rich_text: what Slack's composer produces. Its strings are literal, not escaped."""

from ..payload import Node, items, mapping, nodes, string
from .context import RenderContext, Renderer
from .emphasis import Run, styled_text
from .links import link, link_in_code, with_addresses
from .markdown import MAX_LIST_LEVEL, block_quote, fence, join, list_marker, one_line, tag, utc
from .mrkdwn import date, mention


def rich_text(node: Node, context: RenderContext) -> str:
    parts = node.get("elements")
    if not isinstance(parts, list):
        return ""
    if len(parts) == 1 and isinstance(only := parts[0], dict) and only.get("type") == "rich_text_section":
        # Most messages are one section, which needs none of the work below.
        return section(only, context).strip("\n")
    texts = context.render_each(_with_offsets(parts) if len(parts) > 2 else parts)
    return "\n".join([text.removesuffix("\n") for text in texts if text not in ("", "\n")]).strip("\n")


def _with_offsets(parts: list[object]) -> list[object]:
    """`parts`, with an offset on each numbered list. Slack may omit it where one resumes after a sublist."""
    counts: list[int] = []  # How many numbered items each open level has had, outermost first.
    result = []
    for part in parts:
        if not (isinstance(part, dict) and part.get("type") == "rich_text_list"):
            counts = []
        elif counts or part.get("style") == "ordered":
            level, count = _level(part), 0
            if part.get("style") == "ordered":
                follows_nested_list = len(counts) > level + 1
                offset = _count(part.get("offset"), counts[level] if follows_nested_list else 0)
                part, count = {**part, "offset": offset}, offset + len(items(part.get("elements")))
            counts = [*(counts + [0] * level)[:level], count]
        result.append(part)
    return result


def _level(node: Node) -> int:
    return min(_count(node["indent"]), MAX_LIST_LEVEL) if node.get("indent") else 0


def _count(value: object, default: int = 0) -> int:
    return value if isinstance(value, int) and value >= 0 else default


def section(node: Node, context: RenderContext) -> str:
    elements = node.get("elements")
    if not isinstance(elements, list):
        return ""
    texts: list[str] = []
    styled: list[Run] = []  # Styled elements in a row, which share their marks.
    follows_mention = False
    for element in elements:
        if not isinstance(element, dict):
            element = {"type": "text", "text": element}
        is_styled = "style" in element
        # Colour sets a mention or a bare address apart in Slack. In plain text it takes a space.
        if element.get("type") == "text" and isinstance(text := element.get("text", ""), str):
            if not (follows_mention or styled or is_styled):
                if text:  # Plain words, by far the commonest element.
                    texts.append(text)
                continue
            url = ""
            if follows_mention and text:
                follows_mention = False
                if text[0].isalnum() and not _is_code(element):
                    text = " " + text
        elif is_styled and _is_code(element):
            (text, url), follows_mention = _code_text(element, context), False
        else:
            text, url = context.render(element), ""
            if follows_mention and text[:1] == ":" and "://" in (styled[-1][0] if styled else texts[-1]):
                text = " " + text  # An emoji would read as part of the address.
            follows_mention = text != "" and (text[0] in "@#" or text == element.get("url"))
            if follows_mention and (styled[-1][0] if styled else texts[-1] if texts else " ")[-1].isalnum():
                text = " " + text
        if not text:
            continue
        if is_styled and isinstance(style := element["style"], dict):
            styled.append((text, style, url))
            continue
        if styled:
            texts.append(styled_text(styled))
            styled = []
        texts.append(text)
    if styled:
        texts.append(styled_text(styled))
    return "".join(texts)


def _is_code(element: Node) -> bool:
    return isinstance(style := element.get("style"), dict) and bool(style.get("code"))


def _code_text(element: Node, context: RenderContext) -> tuple[str, str]:
    """An element of code as it was typed, and the address of a link that the code does not show."""
    if element.get("type") == "link":
        return link_in_code(string(element.get("text")), string(element.get("url")))
    return context.render(element), ""


def quoted(node: Node, context: RenderContext) -> str:
    return block_quote(section(node, context).rstrip("\n"))


def preformatted(node: Node, context: RenderContext) -> str:
    parts = [_code_text(element, context) for element in nodes(node.get("elements"))]
    code = fence("".join([text for text, _ in parts]), one_line(string(node.get("language"))))
    return _bordered(code and with_addresses(code, [url for _, url in parts]), node)


def listed(node: Node, context: RenderContext) -> str:
    level, rows = _level(node), []
    number = _count(node.get("offset")) if node.get("style") == "ordered" else None
    marker = list_marker(level, None)
    for text in context.render_each(node.get("elements")):
        if number is not None:
            number += 1
            marker = list_marker(level, number)
        if "\n" in text:
            text = text.rstrip("\n").replace("\n", "\n" + " " * len(marker))
        rows.append(marker + text)
    return _bordered("\n".join(rows), node)


def _bordered(text: str, node: Node) -> str:
    """`text` as a quotation if the node has `border`, which is how Slack marks a quoted list or code."""
    return block_quote(text) if node.get("border") else text


def _field(key: str) -> Renderer:
    return lambda node, context: text if isinstance(text := node.get(key), str) else context.render(text)


def _mention(sigil: str, key: str) -> Renderer:
    return lambda node, context: mention(sigil, string(node.get(key)), context)


def _reference(kind: str, id_key: str) -> Renderer:
    def render(node: Node, context: RenderContext) -> str:
        label = string(node.get("text")) or string(node.get("label"))
        url = string(node.get("url"))
        slack_id = "" if url else string(node.get(id_key))
        # Without an address, a file's id is the only way to open it.
        detail = join(", ", label, slack_id) if id_key == "file_id" else label or slack_id
        return tag(string(node.get("product_name")) or kind, detail, url)

    return render


def linked(node: Node, context: RenderContext) -> str:
    label, url = string(node.get("text")), string(node.get("url"))
    # Spaces at the ends of a label are all that separates it from the words around it.
    words = label.strip()
    return link(label, url) if words == label else label.replace(words, link(words, url), 1)


def emoji(node: Node, context: RenderContext) -> str:
    name, tone = string(node.get("name")), node.get("skin_tone")
    return name and (f":{name}::skin-tone-{string(tone)}:" if tone else f":{name}:")


def dated(node: Node, context: RenderContext) -> str:
    template, fallback, url = (string(node.get(key)) for key in ("format", "fallback", "url"))
    return date(node.get("timestamp"), template, fallback, url)


def message_mention(node: Node, context: RenderContext) -> str:
    channel = string(node.get("channel_id") or node.get("root_message_channel"))
    place = join(
        ", ",
        mention("@", string(node.get("author_id")), context),
        mention("#", channel, context),
        utc(node.get("message_ts") or node.get("root_message_ts")),
    )
    return tag("message", string(node.get("text")) or place, string(node.get("url")))


def citation(node: Node, context: RenderContext) -> str:
    details = mapping(node.get("details"))
    about = dict.fromkeys(string(details.get(key)) for key in ("display_name", "title", "snippet"))
    about.pop(string(node.get("text")), None)
    source = one_line(join(" — ", *about))
    return join(" ", linked(node, context), source and f"({source})")


def salesforce_field(node: Node, context: RenderContext) -> str:
    label = node.get("salesforce_field_label") or node.get("salesforce_field_api_name")
    return tag("Salesforce field", string(label))


file_reference = _reference("file", "file_id")

RENDERERS: dict[str, Renderer] = {
    "rich_text": rich_text,
    "rich_text_section": section,
    "rich_text_quote": quoted,
    "rich_text_preformatted": preformatted,
    "rich_text_list": listed,
    "text": _field("text"),
    "tag": _field("text"),
    "color": _field("value"),
    "link": linked,
    "url": linked,
    "emoji": emoji,
    "date": dated,
    "user": _mention("@", "user_id"),
    "canvas_user_mention": _mention("@", "user_id"),
    "usergroup": _mention("@", "usergroup_id"),
    "team": _mention("@", "team_id"),
    "channel": _mention("#", "channel_id"),
    "broadcast": lambda node, context: context.write_mention("@", "", string(node.get("range")) or "here"),
    "message_mention": message_mention,
    "canvas_message_unfurl": message_mention,
    "attachment_mention": _reference("link", "entity_id"),
    "work_object_mention": _reference("item", "entity_id"),
    "workflow_mention": _reference("workflow", "workflow_id"),
    "canvas": _reference("canvas", "file_id"),
    "list_record": _reference("list item", "record_id"),
    "citation": citation,
    "salesforce_data_field": salesforce_field,
}
