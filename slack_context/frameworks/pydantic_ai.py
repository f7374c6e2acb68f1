"""For Pydantic AI."""

from pydantic_ai import BinaryContent, FunctionToolset, Tool
from pydantic_ai.messages import ModelMessage, ModelRequest, ModelResponse, TextPart, UserPromptPart

from ..formats.parts import Provider
from ..model import Audience
from ..model.files import Media
from ..model.result import Chat, contents
from .turn_tool import Caller, TurnTool


def _binary(media: Media) -> BinaryContent:
    return BinaryContent(media.data, media_type=media.mime_type)


_CONTENT = Provider[str | BinaryContent](text=str, image=_binary, pdf=_binary)


def slack_history(chat: Chat) -> list[ModelMessage]:
    """The `message_history` of `Agent.run`. It ends with the question, so give no prompt."""
    return [
        ModelRequest([UserPromptPart(content)]) if role == "user" else ModelResponse([TextPart(str(content))])
        for role, content in contents(chat, _CONTENT)
    ]


def slack_toolset(
    caller: Caller, audience: Audience | None = None, *, chat: Chat | None = None
) -> FunctionToolset[object]:
    """`slack_read` for one turn, as an item of `toolsets`."""
    tool = TurnTool(_CONTENT, caller, audience, chat)

    async def answer(**arguments: object) -> object:
        parts = await tool.answer(arguments)
        # A list of texts would be sent as JSON, with every line break escaped.
        text = "\n".join(part for part in parts if isinstance(part, str))
        files = [part for part in parts if not isinstance(part, str)]
        return [text, *files] if files else text

    return FunctionToolset([Tool.from_schema(answer, tool.name, tool.description, tool.schema)])
