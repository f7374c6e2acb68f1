"""What a read returns."""

import base64
from dataclasses import dataclass, field
from typing import Any, Literal

Change = Literal["new", "edited", "deleted", "files"]
Hidden = Literal["own", "app", "unverified"]


@dataclass(frozen=True)
class Media:
    """A downloaded file. `path` is set when the reader was given somewhere to save it."""

    name: str
    mime_type: str
    data: bytes = field(repr=False)
    message_ts: str
    path: str | None = None

    @property
    def is_image(self) -> bool:
        return self.mime_type.startswith("image/")


@dataclass(frozen=True)
class ThreadMessage:
    """One message as it was shown. `count` is above 1 when identical alerts were folded into it."""

    ts: str
    author: str
    author_id: str
    text: str
    change: Change
    count: int
    is_root: bool
    is_app: bool
    is_own: bool
    is_unverified: bool
    raw: dict[str, Any] = field(repr=False)


@dataclass(frozen=True)
class LeftOut:
    """Something that the agent was not shown. `note` is the line that tells it so."""

    reason: Hidden | Literal["budget", "unread", "cut", "file"]
    count: int
    note: str


@dataclass(frozen=True)
class ThreadContext:
    """`text` is empty when there is nothing to tell. Store `cursor`, and pass it as `since` next time."""

    text: str
    media: tuple[Media, ...]
    messages: tuple[ThreadMessage, ...]
    left_out: tuple[LeftOut, ...]
    cursor: dict[str, Any] = field(repr=False)

    def to_openai(self) -> list[dict[str, Any]]:
        """Content parts for a user message in the Chat Completions API."""
        return self._text_parts() + [
            {"type": "image_url", "image_url": {"url": f"data:{mime_type};base64,{data}"}}
            for mime_type, data in self._images()
        ]

    def to_anthropic(self) -> list[dict[str, Any]]:
        """Content blocks for a user message in the Messages API."""
        return self._text_parts() + [
            {"type": "image", "source": {"type": "base64", "media_type": mime_type, "data": data}}
            for mime_type, data in self._images()
        ]

    def _text_parts(self) -> list[dict[str, Any]]:
        return [{"type": "text", "text": self.text}] if self.text else []

    def _images(self) -> list[tuple[str, str]]:
        return [
            (item.mime_type, base64.b64encode(item.data).decode()) for item in self.media if item.is_image
        ]
