"""For LangGraph and LangChain."""

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage
from langchain_core.tools import BaseTool, StructuredTool

from ..formats.parts import Part, Provider, encoded, pdf_name, text_part
from ..model import Audience
from ..model.files import Media
from ..model.result import Chat, contents
from ..slack.background import wait_for
from .turn_tool import Caller, TurnTool


def _data(media: Media) -> Part:
    return {"base64": encoded(media), "mime_type": media.mime_type}


_BLOCKS = Provider[str | Part](
    text=text_part,
    image=lambda media: {"type": "image", **_data(media)},
    pdf=lambda media: {"type": "file", **_data(media), "extras": {"filename": pdf_name(media)}},
)


def slack_history(chat: Chat) -> list[AnyMessage]:
    """The `messages` of a graph's input."""
    return [
        HumanMessage(content) if role == "user" else AIMessage(content)
        for role, content in contents(chat, _BLOCKS)
    ]


def slack_tool(
    caller: Caller, audience: Audience | None = None, *, chat: Chat | None = None, text_only: bool = False
) -> BaseTool:
    """`slack_read` for one turn. `text_only` is for Chat Completions, whose tool results hold no files."""
    tool = TurnTool(Provider[str | Part](text_part) if text_only else _BLOCKS, caller, audience, chat)

    async def answer(**arguments: object) -> object:
        return await tool.answer(arguments)

    return StructuredTool(
        name=tool.name,
        description=tool.description,
        args_schema=tool.schema,
        coroutine=answer,
        func=lambda **arguments: wait_for(answer(**arguments)),
    )
