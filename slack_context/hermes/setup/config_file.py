"""Edits the lists under `plugins` in config.yaml, and leaves every other byte as it is.

ruamel.yaml finds the place to edit. It does not write the file, because it would indent it afresh, and drop
a repeated key.
"""

import copy
import os
import re
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from ...cli.console import Failure
from ...payload import items, mapping
from ..gateway.storage import replace_file

# Marks the keys that were added, so that they can be taken out again.
_ADDED_MARK = "  # added by slack-context"
_BOM = "\ufeff"


def _yaml() -> YAML:
    yaml = YAML(typ="safe", pure=True)
    yaml.allow_duplicate_keys = True
    return yaml


class ConfigFile:
    def __init__(self, home: Path) -> None:
        self.path = home / "config.yaml"
        self._original = self.path.read_bytes() if self.path.exists() else b""
        try:
            text = self._original.decode()
            self._bom = _BOM if text.startswith(_BOM) else ""
            self._newline = "\r\n" if "\r\n" in text else "\n"
            self._text = text.removeprefix(_BOM)
            loaded = _yaml().load(self._text)
        except (UnicodeDecodeError, YAMLError) as error:
            # The error's own text quotes the line, which may hold a key.
            mark = getattr(error, "problem_mark", None)
            problem = f"valid YAML (line {mark.line + 1})" if mark else "YAML in UTF-8"
            raise Failure(f"{self.path} is not {problem}. Nothing was changed.") from None
        if not isinstance(loaded, dict | None):
            raise Failure(f"{self.path} does not hold a mapping of settings. Nothing was changed.")
        self.data: dict[str, Any] = loaded or {}

    def add_to_list(self, key: str, name: str) -> None:
        listed = self._list(key)
        if name in listed:
            return
        root = _yaml().compose(self._text)
        plugins_key, plugins = _entry(root, "plugins")
        list_key, sequence = _entry(plugins, key)
        if isinstance(sequence, SequenceNode):
            self._prepend(sequence, f'"{name}"' if _is_json(root) else name, [f"- {name}"])
        elif list_key:
            self._set_empty_key(list_key, sequence, f"[{name}]")
        elif isinstance(plugins, MappingNode):
            self._prepend(plugins, f'"{key}": ["{name}"]', [f"{key}:{_ADDED_MARK}", f"  - {name}"])
        elif plugins_key:
            self._set_empty_key(plugins_key, plugins, f"{{{key}: [{name}]}}")
        elif _is_json(root):
            self._prepend(root, f'"plugins": {{"{key}": ["{name}"]}}', [])
        else:
            lines = [f"plugins:{_ADDED_MARK}", f"  {key}:{_ADDED_MARK}", f"    - {name}", ""]
            self._text += self._newline * (self._text[-1:] not in ("", "\n")) + self._newline.join(lines)
        self._verify(key, [name, *listed])

    def remove_from_list(self, key: str, name: str) -> None:
        listed = self._list(key)
        if name not in listed:
            return
        for _ in range(listed.count(name)):
            sequence = _entry(_entry(_yaml().compose(self._text), "plugins")[1], key)[1]
            for item in [item for item in items(getattr(sequence, "value", None)) if item.value == name][:1]:
                self._remove_item(item, sequence)
        for added_key in (key, "plugins"):
            now_empty = rf"^( *){added_key}:{_ADDED_MARK}\r?\n(?!(?:\s*#.*\n|\s*\n)*\1[ -])"
            self._text = re.sub(now_empty, "", self._text, flags=re.MULTILINE)
        self._verify(key, [other for other in listed if other != name])

    def check_writable(self, remedy: str) -> None:
        real = self.path.resolve()
        locked = any(path.exists() and not os.access(path, os.W_OK) for path in (real, real.parent))
        if locked and self._content != self._original:
            raise Failure(f"{self.path} cannot be written. Nothing was changed. {remedy}")

    def save(self) -> bool:
        if changed := self._content != self._original:
            replace_file(self.path, self._content)
        return changed

    @property
    def _content(self) -> bytes:
        return (self._bom + self._text).encode()

    def _list(self, key: str) -> list[Any]:
        plugins = self.data.get("plugins")
        if not isinstance(plugins, dict | None) or not isinstance(mapping(plugins).get(key), list | None):
            raise Failure(f"plugins.{key} in {self.path} is not a list. Nothing was changed.")
        return items(mapping(plugins).get(key))

    def _splice(self, start: int, end: int, text: str) -> None:
        self._text = self._text[:start] + text + self._text[end:]

    def _prepend(self, collection: Any, in_brackets: str, as_lines: list[str]) -> None:
        """Add a first item, written to suit a collection in brackets or one with an item on each line."""
        if collection.flow_style:
            opening = re.compile(r"[\[{]").search(self._text, collection.start_mark.index)
            start = opening.end() if opening else 0
            self._splice(start, start, in_brackets + ", " * bool(collection.value))
            return
        first = collection.value[0][0] if isinstance(collection, MappingNode) else collection.value[0]
        start = self._text.rfind("\n", 0, first.start_mark.index) + 1
        line = self._text[start : first.start_mark.index]
        margin = line[: len(line) - len(line.lstrip())]
        self._splice(start, start, "".join(margin + added + self._newline for added in as_lines))

    def _set_empty_key(self, key: Node, null: Any, value: str) -> None:
        colon = self._text.index(":", key.end_mark.index) + 1
        self._splice(colon, null.end_mark.index if null.value else colon, f" {value}")

    def _remove_item(self, item: Node, sequence: Any) -> None:
        start, end = item.start_mark.index, item.end_mark.index
        if sequence.flow_style:
            comma = re.compile(r"\s*, ?").match(self._text, end)
            self._splice(start, comma.end() if comma else end, "")
        else:
            self._splice(
                self._text.rfind("\n", 0, start) + 1, self._text.find("\n", end) + 1 or len(self._text), ""
            )

    def _verify(self, key: str, expected: list[Any]) -> None:
        """Fail unless the edit changed that list and nothing else. With YAML anchors, it may not have."""
        try:
            edited = mapping(_yaml().load(self._text))
        except YAMLError:
            edited = {}
        if _with_list(edited, key, None) != _with_list(self.data, key, expected):
            raise Failure(
                f"plugins.{key} in {self.path} cannot be edited safely. Edit it by hand, and run this again."
            )
        self.data = edited


def _with_list(config: dict[str, Any], key: str, value: list[Any] | None) -> dict[str, Any]:
    """A copy of `config` with `value` at plugins.`key`. For None, the list that is there, or an empty one."""
    plugins = copy.copy(mapping(config.get("plugins")))
    plugins[key] = items(plugins.get(key)) if value is None else value
    return {**config, "plugins": plugins}


def _entry(node: Node | None, key: str) -> tuple[Any, Any]:
    """The nodes of a mapping's key and of its value, or two Nones."""
    pairs = node.value if isinstance(node, MappingNode) else []
    return next(((name, value) for name, value in pairs if name.value == key), (None, None))


def _is_json(root: Node | None) -> bool:
    return isinstance(root, MappingNode) and bool(root.flow_style)
