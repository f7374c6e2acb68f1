"""Turns a thread into one that has its structure and none of its words or numbers.

Everything is replaced unless `vocabulary` lists it for the place where it stands. So a key, type or field
that Slack adds tomorrow is replaced too.
"""

import re
from collections.abc import Iterator
from random import Random, SystemRandom
from typing import Any

from ....payload import Node, items, nodes, string
from ....render import extract_text
from ....render.files import file_kind
from ....render.markdown import list_marker
from . import vocabulary
from .text import Echoes, TextReplacer, is_time
from .words import Words

_ID = re.compile(r"[A-Z][A-Z0-9]+")
_HEX_COLOUR = re.compile(r"#?((?:[0-9a-fA-F]{3}){1,2})")
_CODE_POINTS = re.compile(r"[0-9a-f]{4,5}(?:-[0-9a-f]{4,5})*")
_COLOUR_DRAWS = 200
_UNKNOWN_FIELD = "(unknown)"
"""The place of all that is under a key that Slack does not define. No value there is Slack's."""
_CUT_WORD = re.compile(r"(?<![^\W_])([^\W_]++)(?:…|\.\.\.)\Z")
_SPLIT_WORD = re.compile(r"(?<![^\W_])[^\W_]++(?:\0[^\W_]++)+")


def anonymise(
    channel: str, names: dict[str, str], messages: list[Node], chance: Random | None = None
) -> Node:
    """The `channel`, `names` and `messages` of a fixture. Only tests pass `chance`."""
    chance = chance or SystemRandom()
    words = Words(chance, vocabulary.RESERVED)
    words.note_ids(filter(_ID.fullmatch, [channel, *names]))
    replacer = _Replacer(words, chance)
    # The first pass only shows `words` what there is to replace.
    replacer.thread(channel, names, messages)
    words.make_up()
    return replacer.thread(channel, names, messages)


class _Replacer:
    def __init__(self, words: Words, chance: Random) -> None:
        self._words = words
        self._chance = chance
        self._strings = TextReplacer(words, chance)
        self._colours: dict[str, str] = {}

    def thread(self, channel: str, names: dict[str, str], messages: list[Node]) -> Node:
        return {
            "channel": self._free_form(channel),
            "names": self._free_form(names),
            "messages": [self._message(message) for message in messages],
        }

    def _message(self, message: Node) -> Node:
        self._strings.echoes = _echoes(message)
        return self._node(message, "messages")

    def _free_form(self, value: Any) -> Any:
        """Replace a value in which nothing is Slack's, not even the keys."""
        if isinstance(value, dict):
            return {self._free_form(key): self._free_form(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._free_form(item) for item in value]
        if isinstance(value, str):
            return self._strings.text(value)
        return self._number(value) if type(value) in (int, float) else value

    def _node(self, node: Node, place: str) -> Node:
        """`place` is the key that holds the node, or its list."""
        # A style can start in mid-word, and then the message's `text` may have the word in one piece.
        runs = [string(element.get("text")) for element in nodes(node.get("elements"))]
        for word in _SPLIT_WORD.findall("\0".join(runs)) if len(runs) > 1 else ():
            self._words.note_compound(word.split("\0"))
        new = {}
        for key, value in node.items():
            # The renderer reads Slack's keys under an unknown key of a block, but not of a message.
            is_free_form = (
                key == "event_payload"
                or (place == "messages" and key not in vocabulary.MESSAGE_KEYS)
                or (place == "metadata" and key != "event_type")
            )
            new[self._key(key, place)] = (
                self._free_form(value) if is_free_form else self._value(value, key, node, place)
            )
        return new

    def _key(self, key: str, place: str) -> str:
        if place == "metadata" and key not in ("event_type", "event_payload"):
            return self._strings.text(key)
        if key in vocabulary.KEYS:
            return key
        prefix = next(filter(key.startswith, vocabulary.KEY_PREFIXES), "")
        rest = key.removeprefix(prefix)
        suffix = next(filter(rest.endswith, vocabulary.KEY_SUFFIXES), "")
        return prefix + self._strings.text(rest.removesuffix(suffix)) + suffix

    def _value(self, value: Any, key: str, node: Node, place: str) -> Any:
        if isinstance(value, dict):
            is_slacks = key in vocabulary.KEYS and place != _UNKNOWN_FIELD
            is_block = string(value.get("type")) in vocabulary.VALUES["type"]
            return self._node(value, key if is_slacks or is_block else _UNKNOWN_FIELD)
        if isinstance(value, list):
            return [self._value(item, key, node, place) for item in value]
        if place == _UNKNOWN_FIELD:
            return self._free_form(value)
        if isinstance(value, str):
            return self._string(value, key, node, place)
        if type(value) not in (int, float):
            return value
        if key in vocabulary.TIME_KEYS and is_time(str(value)):
            return type(value)(self._strings.time(str(value)))
        if _is_layout(value, key, node, place):
            return value
        if key in vocabulary.MEASURE_KEYS or key in vocabulary.TIME_KEYS:
            return value and (self._number(value) or 1)
        return self._number(value)

    def _number(self, number: float) -> float:
        digits, e, exponent = str(number).partition("e")
        if digits.endswith(("nan", "inf")):
            return number
        return type(number)(self._words.replace(digits) + e + exponent)

    def _string(self, value: str, key: str, node: Node, place: str) -> str:
        strings, kind = self._strings, node.get("type")
        if value in vocabulary.VALUES.get(key, ()):
            return value
        if key in vocabulary.TIME_KEYS:
            return strings.time(value)
        if key.endswith(vocabulary.ID_KEY_ENDINGS) and key in vocabulary.KEYS and _ID.fullmatch(value):
            self._words.note_ids([value])
        if key == "name" and (kind == "emoji" or place == "reactions"):
            return strings.text(f":{value}:")[1:-1]
        if (
            key == "unicode"
            and string(node.get("name")) in vocabulary.EMOJI
            and _CODE_POINTS.fullmatch(value)
        ):
            return value
        if key == "color" and (colour := _HEX_COLOUR.fullmatch(value)):
            digits = colour[1].lower()
            if digits not in self._colours:
                self._colours[digits] = _similar_colour(digits, self._chance)
            return value.removesuffix(colour[1]) + self._colours[digits]
        if key == "mimetype" and (family := next(filter(value.startswith, vocabulary.MIME_FAMILIES), "")):
            return family + strings.text(value.removeprefix(family))
        if key == "format" and kind == "date":
            return strings.date_format(value)
        is_html_preview = key == "preview" and file_kind(node) in ("post", "canvas", "email")
        if is_html_preview or key in ("simplified_html", "preview_highlight"):
            return strings.html(value)
        if key == "text" and kind == "link":
            return strings.link_label(value, string(node.get("url")))
        if key == "title" and place in ("file", "files") and string(node.get("name")).startswith(value):
            return strings.excerpt(value, string(node.get("name")))
        if key in ("text", "fallback") and place in ("messages", "attachments"):
            return self._notification(value, node)
        return strings.text(value)

    def _notification(self, text: str, node: Node) -> str:
        """If it was cut short in one of the body's words, it ends in part of that word's replacement."""
        if end := _CUT_WORD.search(text):
            cut = end[1]
            parts = (string(part.get(key)) for part in _nodes_in(node) for key in ("text", "title", "value"))
            words = [word for part in parts if part != text for word in re.findall(r"[^\W_]+", part)]
            if cut not in words and (whole := next((word for word in words if word.startswith(cut)), "")):
                return self._strings.text(text[: end.start()]) + self._strings.excerpt(end[0], whole)
        return self._strings.text(text)


def _similar_colour(digits: str, chance: Random) -> str:
    """Another colour, close to this one, which the renderer takes for the same state."""

    def shown(colour: str) -> str:
        return extract_text({"attachments": [{"color": f"#{colour}", "text": "x"}]})

    width = len(digits) // 3
    reach, highest = (1, 0xF) if width == 1 else (12, 0xFF)
    levels = [int(digits[start : start + width], 16) for start in range(0, len(digits), width)]
    draws = (
        "".join(f"{chance.randint(max(n - reach, 0), min(n + reach, highest)):0{width}x}" for n in levels)
        for _ in range(_COLOUR_DRAWS)
    )
    others = [new for new in draws if new != digits]
    return next((new for new in others if shown(new) == shown(digits)), others[0])


def _is_layout(number: float, key: str, node: Node, place: str) -> bool:
    """True for a number that only describes the message's structure."""
    if key in ("indent", "offset", "border"):
        return string(node.get("type")).startswith("rich_text_")
    if key == "skin_tone":
        return node.get("type") == "emoji"
    if key in ("reply_count", "reply_users_count"):
        return place in ("messages", "root")
    return key.startswith(("is_", "has_")) and key in vocabulary.KEYS and number in (0, 1)


def _echoes(message: Node) -> Echoes:
    emoji, numbers, count, has_buttons = set(), set[int](), 0, False
    for node in _nodes_in(message):
        kind = string(node.get("type"))
        if kind == "emoji":
            emoji.add(string(node.get("name")))
        elif kind.endswith("button"):
            has_buttons = True
        elif kind == "rich_text_list" and node.get("style") == "ordered":
            length, offset = len(items(node.get("elements"))), node.get("offset")
            count += length
            if isinstance(offset, int):
                numbers.update(range(offset + 1, offset + length + 1))
    # A list without an offset may go on from an earlier one.
    numbers.update(range(1, count + 1))
    markers = {list_marker(level, number).strip(" .") for number in numbers for level in range(3)}
    return Echoes(emoji, markers, has_buttons)


def _nodes_in(value: object) -> Iterator[Node]:
    stack = [value]
    while stack:
        if isinstance(value := stack.pop(), dict):
            yield value
            stack += value.values()
        else:
            stack += items(value)
