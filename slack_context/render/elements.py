"""Text objects and interactive elements. Their payloads and confirmation dialogs are not shown."""

from ..payload import Node, items, mapping, nodes, string
from .context import RenderContext, Renderer
from .links import link
from .markdown import join, labelled, tag, utc
from .mrkdwn import mention, mrkdwn, unescape

_CHOSEN_IDS = {
    "initial_user": "@",
    "initial_users": "@",
    "initial_channel": "#",
    "initial_channels": "#",
    "initial_conversation": "#",
    "initial_conversations": "#",
}


def text_field(node: Node, key: str, context: RenderContext) -> str:
    """A field that holds a text object, or in older shapes a bare escaped string."""
    if key not in node:
        return ""
    value = node[key]
    return unescape(value) if isinstance(value, str) else context.render(value)


def mrkdwn_text(node: Node, context: RenderContext) -> str:
    return mrkdwn(node.get("text"), context)


def plain_text(node: Node, context: RenderContext) -> str:
    return unescape(node.get("text")).strip()


def button(node: Node, context: RenderContext) -> str:
    label = text_field(node, "text", context)
    if url := node.get("url"):
        return link(label, unescape(url))
    return f"[{label}]" if label else ""


def feedback_buttons(node: Node, context: RenderContext) -> str:
    positive, negative = mapping(node.get("positive_button")), mapping(node.get("negative_button"))
    return join(" ", button(positive, context), button(negative, context))


def _option(option: Node, context: RenderContext) -> str:
    label = text_field(option, "text", context)
    if "url" in option:
        label = link(label, unescape(option["url"]))
    return (
        join(" — ", label, text_field(option, "description", context)) if "description" in option else label
    )


def _chosen(node: Node) -> list[Node]:
    if option := node.get("initial_option"):
        return nodes([option])
    return nodes(node.get("initial_options") or node.get("selected_options"))


def menu(node: Node, context: RenderContext) -> str:
    """A menu shows its selection, or offers its options when it has none."""
    label = text_field(node, "placeholder", context) or text_field(node, "text", context) or "menu"
    if selection := _selection(node, context):
        return tag(label, f"{selection} (selected)")
    offers = [_option(option, context) for option in nodes(node.get("options"))]
    for group in nodes(node.get("option_groups")):
        options = join(", ", *[_option(option, context) for option in nodes(group.get("options"))])
        name = text_field(group, "label", context) or text_field(group, "text", context)
        offers.append(labelled(name, options))
    return tag(label, join(" / ", *offers))


def _selection(node: Node, context: RenderContext) -> str:
    shown = [_option(option, context) for option in _chosen(node)]
    for key in filter(node.get, _CHOSEN_IDS):
        for slack_id in items(node[key]) or [node[key]]:
            shown.append(mention(_CHOSEN_IDS[key], string(slack_id), context))
    return join(", ", *shown)


def choices(node: Node, context: RenderContext) -> str:
    ticked = {string(option.get("value")) or _option(option, context) for option in _chosen(node)}
    rows = []
    for option in nodes(node.get("options")):
        label = _option(option, context)
        rows.append(
            f"- [x] {label}" if (string(option.get("value")) or label) in ticked else f"- [ ] {label}"
        )
    return "\n".join(rows)


def entry_field(node: Node, context: RenderContext) -> str:
    shown = context.render(node.get("initial_value")) or text_field(node, "placeholder", context)
    return f"[{shown}]" if shown else ""


def time_picker(node: Node, context: RenderContext) -> str:
    chosen = string(node.get("initial_date") or node.get("initial_time")) or utc(
        node.get("initial_date_time")
    )
    shown = join(" ", chosen or text_field(node, "placeholder", context), string(node.get("timezone")))
    return f"[{shown}]" if shown else ""


_MENUS = [
    f"{multi}{source}_select"
    for multi in ("", "multi_")
    for source in ("static", "external", "users", "conversations", "channels")
]
_INPUTS = ["plain_text_input", "email_text_input", "url_text_input", "number_input", "rich_text_input"]

RENDERERS: dict[str, Renderer] = {
    "mrkdwn": mrkdwn_text,
    "plain_text": plain_text,
    **dict.fromkeys(["button", "workflow_button", "icon_button"], button),
    "feedback_buttons": feedback_buttons,
    **dict.fromkeys([*_MENUS, "overflow", "select"], menu),
    **dict.fromkeys(["checkboxes", "radio_buttons"], choices),
    **dict.fromkeys(_INPUTS, entry_field),
    **dict.fromkeys(["datepicker", "timepicker", "datetimepicker"], time_picker),
    "file_input": lambda node, context: tag("file upload"),
}
