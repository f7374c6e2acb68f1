"""For the OpenAI Agents SDK, `openai-agents`."""

from agents import FunctionTool, TResponseInputItem

from ..formats.parts import Part, Provider, data_url, pdf_name, text_part
from ..model import Audience
from ..model.result import Chat
from .turn_tool import Caller, TurnTool

_TOOL_OUTPUT = Provider[Part](
    text=text_part,
    image=lambda media: {"type": "image", "image_url": data_url(media), "detail": "auto"},
    pdf=lambda media: {"type": "file", "filename": pdf_name(media), "file_data": data_url(media)},
)


def slack_history(chat: Chat) -> list[TResponseInputItem]:
    """The `input` of `Runner.run`."""
    return chat.to_responses()


def slack_tool(
    caller: Caller, audience: Audience | None = None, *, chat: Chat | None = None, text_only: bool = False
) -> FunctionTool:
    """`slack_read` for one turn. `text_only` is for Chat Completions, whose tool results hold no files."""
    tool = TurnTool(Provider(text_part) if text_only else _TOOL_OUTPUT, caller, audience, chat)
    return FunctionTool(
        name=tool.name,
        description=tool.description,
        params_json_schema=tool.schema,
        on_invoke_tool=lambda _context, arguments: tool.answer(arguments),
        strict_json_schema=False,
    )
