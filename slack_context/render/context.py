"""The state of one rendering, and typed access to fields that may hold anything."""

from collections.abc import Callable, Container, Mapping
from typing import Any

Node = dict[str, Any]
Renderer = Callable[[Node, "RenderContext"], str]

MAX_DEPTH = 40
DEPTH_MARK = "[deeper content cut]"


class RenderContext:
    """Handed to every renderer. It also notes the mentions and media that it meets."""

    described: Container[str] = ()
    """Ids of files that the caller presents itself."""
    notification = ""
    """The message's `text`, which labels some mentions that rich_text leaves bare."""
    labels: dict[str, str] | None = None
    in_preview = False
    depth = 0

    def __init__(
        self, renderers: Mapping[str, Renderer], fallback: Renderer, names: Mapping[str, str]
    ) -> None:
        self._renderers = renderers
        self._fallback = fallback
        self._names = names
        self.mentioned: list[str] = []
        self.media: list[Node] = []
        """File records, and `{"image_url", "name"}` for images hosted elsewhere."""

    def render(self, value: object) -> str:
        """Render a block, element or text object, or a list of them one to a line."""
        if isinstance(value, dict):
            kind = value.get("type")
            known = self._renderers.get(kind) if isinstance(kind, str) else None
            return self.nested(known or self._fallback, value)
        if isinstance(value, list):
            return self.nested(_render_lines, value)
        return string(value)

    def nested(self, renderer: Callable[[Any, "RenderContext"], str], value: object) -> str:
        if self.depth >= MAX_DEPTH:
            return DEPTH_MARK
        self.depth += 1
        try:
            return renderer(value, self)
        finally:
            self.depth -= 1

    def name(self, slack_id: str) -> str | None:
        """The caller's name for a user, channel or group id, if there is one."""
        self.mentioned.append(slack_id)
        return self._names.get(slack_id)


def _render_lines(values: list[object], context: RenderContext) -> str:
    return "\n".join([text for value in values if (text := context.render(value))])


def string(value: object) -> str:
    if isinstance(value, str):
        return value
    return str(value) if type(value) in (int, float) else ""


def mapping(value: object) -> Node:
    return value if isinstance(value, dict) else {}


def items(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def nodes(value: object) -> list[Node]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
