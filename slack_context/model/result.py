"""What a read returns."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias, cast

from ..formats.parts import ANTHROPIC, CHAT_COMPLETIONS, RESPONSES, P, Part, Provider
from . import LeftOut, Media, Passage, ThreadMessage
from .unlisted import unlisted

if TYPE_CHECKING:
    # Neither package is a dependency. Where one is missing, a type checker takes its types as Any.
    from anthropic.types import DocumentBlockParam, ImageBlockParam, MessageParam, TextBlockParam
    from openai.types.chat import ChatCompletionContentPartParam, ChatCompletionMessageParam
    from openai.types.responses import ResponseInputItemParam

    AnthropicBlock: TypeAlias = TextBlockParam | ImageBlockParam | DocumentBlockParam

Role = Literal["user", "assistant"]


@unlisted("messages")
@dataclass(frozen=True)
class ThreadContext:
    """`text` is empty when there is nothing to tell. Store `cursor`, and pass it as `since` next time."""

    text: str
    media: tuple[Media, ...] = ()
    """In the order in which `text` names them."""
    messages: tuple[ThreadMessage, ...] = field(repr=False, default=())
    left_out: tuple[LeftOut, ...] = ()
    cursor: dict[str, Any] = field(repr=False, default_factory=dict)
    failure: str = ""
    """Why the thread could not be read at all. Empty if any of it was."""
    read_from: tuple[str, ...] = ()
    """The ids of the conversations, other than the audience's own, whose words or files are in it."""

    @classmethod
    def of(cls, text: str, passages: Sequence[Passage], left_out: Iterable[LeftOut]) -> Self:
        files = [file for passage in passages for message in passage.messages for file in message.files]
        messages = [m for passage in passages if passage.kind != "trigger" for m in passage.messages]
        return cls(
            text, tuple(media for file in files for media in file.media), tuple(messages), tuple(left_out)
        )

    def __str__(self) -> str:
        return self.text

    def to_openai(self) -> "list[ChatCompletionContentPartParam]":
        """Content parts for a user message in the Chat Completions API."""
        return cast(
            "list[ChatCompletionContentPartParam]", CHAT_COMPLETIONS.parts([[self.text, *self.media]])[0]
        )

    def to_anthropic(self) -> "list[AnthropicBlock]":
        """Content blocks for a user message, or a tool result, in the Messages API."""
        return cast("list[AnthropicBlock]", ANTHROPIC.parts([[self.text, *self.media]])[0])

    def to_responses(self) -> list[Any]:
        """Content parts for a user message, or a function's output, in the Responses API."""
        return RESPONSES.parts([[self.text, *self.media]])[0]


@dataclass(frozen=True)
class ChatTurn:
    role: Role
    parts: tuple[str | Media, ...]
    """Texts, each followed by the files that it names. The assistant's turns hold no files."""

    @property
    def text(self) -> str:
        return "\n\n".join(part for part in self.parts if part and isinstance(part, str))


@unlisted("messages")
@dataclass(frozen=True)
class Chat:
    """A whole conversation. Roles alternate, and the first and last turns are the user's."""

    turns: tuple[ChatTurn, ...]
    messages: tuple[ThreadMessage, ...] = field(repr=False, default=())
    left_out: tuple[LeftOut, ...] = ()
    failure: str = ""
    """Why the conversation could not be read at all. Empty if any of it was."""

    @property
    def media(self) -> tuple[Media, ...]:
        return tuple(part for turn in self.turns for part in turn.parts if isinstance(part, Media))

    def __str__(self) -> str:
        return "\n\n".join(f"[{turn.role}]\n{turn.text}" for turn in self.turns)

    def to_openai(self) -> "list[ChatCompletionMessageParam]":
        """`messages` for the Chat Completions API."""
        return self._messages_for(CHAT_COMPLETIONS)

    def to_anthropic(self) -> "list[MessageParam]":
        """`messages` for the Messages API."""
        return self._messages_for(ANTHROPIC)

    def to_responses(self) -> "list[ResponseInputItemParam]":
        """`input` for the Responses API."""
        return self._messages_for(RESPONSES)

    def _messages_for(self, provider: Provider[Part]) -> list[Any]:
        return [{"role": role, "content": content} for role, content in contents(self, provider)]


def contents(chat: Chat, provider: Provider[P]) -> Iterator[tuple[Role, str | list[P]]]:
    """Each turn's role and content, for one provider."""
    for turn, parts in zip(chat.turns, provider.parts([turn.parts for turn in chat.turns]), strict=True):
        # Every API takes a plain string, and the Responses API takes no `input_text` from the assistant.
        is_plain = turn.role == "assistant" or len(parts) == 1
        yield turn.role, turn.text if is_plain and turn.text else parts
