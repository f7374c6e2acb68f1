"""Which strings of a message a person can see, worked out without the renderers.

It goes by key names alone, so that a fault in a renderer cannot hide itself here too.
"""

import html
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

_TOP_LEVEL = ("text", "blocks", "attachments", "files", "file", "room", "assistant_app_thread", "reactions")
_CONTENT = ("text", "blocks", "attachments", "files")
# These hold a copy of another message, or an app's private data.
_COPIES = ("root", "item", "original", "previous_message", "latest", "metadata")
_VISIBLE = frozenset(
    """address alt_text alt_txt author_name author_subname body caption content description external_url
    filename footer initial_date initial_time initial_value join_url label name plain_text pretext preview
    provider_name service_name subject subtitle text title title_link title_url url value x_label y_label
    image_url preview_plain_text categories salesforce_field_label""".split()
)
_HIDDEN = frozenset(
    """confirm fallback headers icon icons initial_comment list_metadata list_schema list_view list metadata
    shares workflow trigger slack_file column_settings reactions_users active_participants bot_profile
    user_profile last_read_by editors""".split()
)
_NODE_KEYS = frozenset(
    {"blocks", "elements", "accessory", "element", "child_blocks", "block", "rows", "actions"}
)
_OFFERS = frozenset({"placeholder", "options", "option_groups"})
_TOKEN = re.compile(r"<([^<>|]*)\|?([^<>]*)>")
_ADDED_MARKS = re.compile(r"<br>|&gt;|[\s>`*_~\\]")
_NOT_WORD = re.compile(r"[\W_]+")
_FILLER = re.compile(r"This (content can.t be displayed|message contains interactive elements)\.?")
_ELLIPSIS = re.compile(r"…|\.\.\.")
_HTML_TAG = re.compile(r"<[^<>]*>")
_HTML_PREVIEW_MODES = ("post", "space", "docs", "quip", "canvas")
_FULLER_THAN_PLAIN_PREVIEW = ("preview", "plain_text", "simplified_html")
_GONE_FLAGS = ("is_tombstoned", "is_deleted", "is_hidden_by_limit")


class Sighting(NamedTuple):
    path: tuple[str | int, ...]
    value: str
    is_type: bool = False


def sightings(message: dict[str, Any]) -> Iterator[Sighting]:
    """Each visible string, and the type of each block and element."""
    if message.get("subtype") in ("tombstone", "message_deleted", "ekm_access_denied"):
        return
    unseen = _unseen(message, "")
    stack: list[tuple[tuple[str | int, ...], str, Any]] = [
        ((key,), key, message[key]) for key in reversed(_TOP_LEVEL) if key in message and key not in unseen
    ]
    while stack:
        path, key, value = stack.pop()
        if isinstance(value, dict):
            if key in _NODE_KEYS and isinstance(value.get("type"), str):
                yield Sighting(path, value["type"], is_type=True)
            unseen = _unseen(value, key)
            if value.get("mode") in _HTML_PREVIEW_MODES and isinstance(value.get("preview"), str):
                # Only the words between an HTML preview's tags are visible.
                words = map(html.unescape, _HTML_TAG.split(value["preview"]))
                yield from (Sighting((*path, "preview"), part) for part in words if part.strip())
                unseen.add("preview")
            stack += [
                ((*path, name), name, item)
                for name, item in reversed(value.items())
                if (name in _VISIBLE or isinstance(item, (dict, list)))
                and name not in _HIDDEN
                and name not in unseen
            ]
        elif isinstance(value, list):
            stack += [((*path, index), key, value[index]) for index in reversed(range(len(value)))]
        elif key in _VISIBLE and type(value) in (str, int, float) and not _FILLER.fullmatch(str(value)):
            yield Sighting(path, str(value))


def messages_within(path: str, value: object) -> Iterator[tuple[str, dict[str, Any]]]:
    """Everything in `value` that looks like a message, wherever it is, with its JSON path."""
    stack = [(path, value)]
    while stack:
        path, value = stack.pop()
        if isinstance(value, list):
            stack += [(f"{path}[{index}]", value[index]) for index in reversed(range(len(value)))]
        elif isinstance(value, dict):
            if "ts" in value and any(map(value.get, _CONTENT)):
                yield path, value
            stack += [
                (f"{path}.{key}", item)
                for key, item in reversed(value.items())
                if isinstance(item, dict | list) and key not in _COPIES and key not in _CONTENT
            ]


def _unseen(node: dict[str, Any], key: str) -> set[str]:
    """The keys of this node that Slack does not show, or that only repeat another of its keys."""
    kind, unseen = node.get("type"), set()
    is_field = key in ("fields", "data", "segments") or kind in ("raw_number", "color")
    if not is_field or any(map(node.get, ("text", "rich_text", "select", "user", "channel"))):
        unseen.add("value")
    if (
        (node.get("blocks") and key in ("", "attachments", "message"))
        or node.get("rich_text")
        or node.get("message_blocks")
    ):
        unseen.add("text")
    if key in ("files", "file"):
        unseen |= set(node) if any(map(node.get, _GONE_FLAGS)) else set()
        unseen |= {"name"} if node.get("title") or node.get("subject") else set()
        unseen |= {"preview", "title"} if node.get("subject") else set()
        unseen |= {"preview_plain_text"} if any(map(node.get, _FULLER_THAN_PLAIN_PREVIEW)) else set()
    if key == "actions" or (key == "attachments" and "filename" in node):
        unseen |= {"name"} if key == "actions" else {"url"}
    if kind == "image" or key == "icon":
        unseen.add("image_url")
    if kind == "emoji" or (
        kind == "link" and _is_autolink(str(node.get("url")), str(node.get("text") or ""))
    ):
        unseen.add("url")
    if node.get("is_msg_unfurl") or node.get("is_share"):
        unseen |= {"footer", "author_subname"} | ({"blocks"} if node.get("message_blocks") else set())
    if kind in ("checkboxes", "radio_buttons"):
        unseen |= {"initial_option", "initial_options"}
    elif not _OFFERS.isdisjoint(node) and any(
        name.startswith(("initial_", "selected_")) and node[name] for name in node
    ):
        unseen |= _OFFERS
    if "expanded" in node:
        unseen.add("compact")
    if node.get("is_label_visible") is False:
        unseen.add("label")
    return unseen


class Rendering:
    """A rendered message to look for strings in. Markup differs, so only letters and digits are compared."""

    def __init__(self, text: str) -> None:
        self._text = text

    @cached_property
    def _letters(self) -> str:
        return _letters_of(self._text)

    @cached_property
    def _unspaced(self) -> str:
        return _marks_of(self._text)

    def shows(self, visible: str) -> bool:
        if visible in self._text:
            return True
        if not (letters := _letters_of(visible)):
            return _marks_of(visible) in self._unspaced
        if letters in self._letters:
            return True
        for index, piece in enumerate(parts := _TOKEN.split(visible)):
            is_markup = index % 3 and parts[index - index % 3 + 1].startswith(("@", "#", "!"))
            is_autolink = index % 3 == 1 and _is_autolink(piece, parts[index + 1])
            if not (is_markup or is_autolink or self._has(piece) or self._has(_unescaped(piece))):
                return False
        return True

    def _has(self, piece: str) -> bool:
        # A label that Slack shortened with an ellipsis is shown as the whole address.
        return all(_letters_of(part) in self._letters for part in _ELLIPSIS.split(piece))


def _letters_of(text: str) -> str:
    return _NOT_WORD.sub("", text.replace("<br>", ""))


def _marks_of(text: str) -> str:
    """`text` without spaces, and without the marks that quoting, styles and tables add around line breaks."""
    return _ADDED_MARKS.sub("", text)


def _is_autolink(url: str, label: str) -> bool:
    """True if Slack made the address from the label, so that only the label was ever visible."""
    is_number = url.startswith("tel:") and _NOT_WORD.sub("", url[4:]) == _NOT_WORD.sub("", label)
    return bool(label) and (is_number or url.endswith(label))


def _unescaped(text: str) -> str:
    return text.replace("&lt;", "").replace("&gt;", "").replace("&amp;", "")
