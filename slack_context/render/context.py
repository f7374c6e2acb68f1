"""The state of one message's rendering."""

from collections.abc import Callable, Container, Mapping

from ..payload import Node, string

Renderer = Callable[[Node, "RenderContext"], str]

UNKNOWN = "(unknown)"
"""The key of the renderer for types that have none."""
MAX_DEPTH = 40
DEPTH_MARK = "[deeper content cut]"


def _by_name(sigil: str, slack_id: str, name: str) -> str:
    return sigil + name


class RenderContext:
    """Handed to every renderer. It also notes the mentions and media that it meets."""

    def __init__(self, renderers: Mapping[str, Renderer], names: Mapping[str, str] | None) -> None:
        self._renderers = renderers
        self._names = names
        self.depth = 0
        self.in_preview = False
        """True inside a link preview, whose images are the page's and are not fetched."""
        self.beside_text = False
        """True inside a row of small elements, where an image is an icon."""
        self.described: Container[str] = ()
        """Ids of files that the caller presents itself, so the rendering leaves them out."""
        self.notification = ""
        """The message's `text`. It can give the name for a mention that rich_text gives only as an id."""
        self.mention_labels: dict[str, str] | None = None
        """Those names by id, once they have been looked for."""
        self.image_tags: tuple[tuple[str, str], ...] = ()
        """The description and address of each image, to find addresses that are shown twice."""
        self.write_mention: Callable[[str, str, str], str] = _by_name
        """Given "@" or "#", an id and a name. A broadcast, such as @here, has no id."""
        self.mentioned: list[str] = []
        self.media: list[Node] = []
        """File records, and `{"image_url", "name"}` for images hosted elsewhere."""

    def render(self, value: object) -> str:
        """Render a block, element or text object, or a list of them one to a line."""
        if isinstance(value, list):
            return "\n".join(filter(None, self.render_each(value)))
        if not isinstance(value, dict):
            return string(value)
        depth = self.depth
        if depth >= MAX_DEPTH:
            return DEPTH_MARK
        try:
            renderer = self._renderers[value["type"]]
        except (KeyError, TypeError):
            renderer = self._renderers[UNKNOWN]
        self.depth = depth + 1
        text = renderer(value, self)
        self.depth = depth
        return text

    def render_each(self, values: object) -> list[str]:
        """Render each item of a list. Most nodes are in one, so it calls their renderers directly."""
        if not isinstance(values, list):
            return []
        depth = self.depth
        if depth >= MAX_DEPTH:
            return [DEPTH_MARK]
        self.depth = depth + 1
        texts = []
        for value in values:
            try:
                renderer = self._renderers[value["type"]]
            except (KeyError, TypeError):
                texts.append(self.render(value))
            else:
                texts.append(renderer(value, self))
        self.depth = depth
        return texts

    def nested(self, renderer: Renderer, node: Node) -> str:
        """Render a message inside a message, within the limit on depth."""
        if self.depth >= MAX_DEPTH:
            return DEPTH_MARK
        self.depth += 1
        text = renderer(node, self)
        self.depth -= 1
        return text

    def name(self, slack_id: str) -> str | None:
        """The caller's name for a user, channel or group id, if there is one."""
        self.mentioned.append(slack_id)
        return self._names.get(slack_id) if self._names else None
