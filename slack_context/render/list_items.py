"""Items of a Slack list, as a link to one unfolds."""

from ..payload import Node, items, mapping, nodes, string
from .context import RenderContext
from .elements import text_field
from .markdown import block_quote, join, labelled, lines, tag
from .mrkdwn import mention, unescape


def list_items(attachment: Node, context: RenderContext) -> str:
    owner = mapping(attachment.get("list"))
    schema = nodes(attachment.get("list_schema")) or nodes(mapping(owner.get("list_metadata")).get("schema"))
    column_names = {
        string(column.get(key)): string(column.get("name")) for column in schema for key in ("id", "key")
    }
    option_labels = {
        string(choice.get("value")): string(choice.get("label"))
        for column in schema
        for choice in nodes(mapping(column.get("options")).get("choices"))
    }
    parts = []
    for item in nodes([attachment.get("list_record"), *nodes(attachment.get("list_records"))]):
        cells = []
        for field in nodes((mapping(item.get("record")) or item).get("fields")):
            key = string(field.get("key") or field.get("column_id"))
            if value := _chosen(field, option_labels, context) or field_value(field, context):
                cells.append(labelled(column_names.get(key) or key, value))
        parts += [tag("list item", unescape(owner.get("title"))), block_quote(lines(*cells))]
    return lines(*parts)


def _chosen(field: Node, option_labels: dict[str, str], context: RenderContext) -> str:
    """The options, people and channels that a field holds by id, or the state of its checkbox."""
    if isinstance(is_ticked := field.get("checkbox", field.get("value")), bool):
        return "[x]" if is_ticked else "[ ]"
    return join(
        ", ",
        *(option_labels.get(option) or option for option in map(string, items(field.get("select")))),
        *(mention("@", string(user), context) for user in items(field.get("user"))),
        *(mention("#", string(channel), context) for channel in items(field.get("channel"))),
    )


def field_value(field: Node, context: RenderContext) -> str:
    return (
        context.render(field.get("rich_text"))
        or text_field(field, "text", context)
        or string(field.get("value"))
    )
