"""For the Claude Agent SDK."""

from collections.abc import AsyncIterator
from dataclasses import replace
from typing import Any

from claude_agent_sdk import ClaudeAgentOptions, SdkMcpTool, ToolAnnotations, create_sdk_mcp_server

from ..formats.parts import ANTHROPIC, MAX_BYTES, Part, Provider, encoded, text_part
from ..formats.quoting import quote
from ..model import Audience
from ..model.files import Media
from ..model.result import Chat
from .turn_tool import Caller, TurnTool

_SERVER = "slack_context"
# The SDK drops a PDF from a tool's result, so the model is told instead.
_MCP = Provider[Part](
    text=text_part, image=lambda media: {"type": "image", "data": encoded(media), "mimeType": media.mime_type}
)
# Claude Code repeats a result to the SDK twice in one line, in base64. The default limit on a line is 1 MB.
_LINE_BYTES = 3 * MAX_BYTES
# Claude Code would move a long result to a file. Ours are already cut to `max_chars`.
_RESULT_CHARS = 500_000


async def slack_history(chat: Chat) -> AsyncIterator[Part]:
    """The `prompt` of `query`. The SDK takes no assistant turns, so the agent's answers are quoted in it."""
    content: list[str | Media] = []
    for turn in chat.turns:
        content += turn.parts if turn.role == "user" else [f"[You answered:]\n{quote(turn.text)}"]
    yield {
        "type": "user",
        "message": {"role": "user", "content": ANTHROPIC.parts([content])[0]},
        "parent_tool_use_id": None,
        # Otherwise Claude Code would attach the local file that anyone names as @/path, and run a /command.
        "client_composed": True,
    }


def with_slack_tool(
    options: ClaudeAgentOptions, caller: Caller, audience: Audience | None = None, *, chat: Chat | None = None
) -> ClaudeAgentOptions:
    """A copy of `options` that offers and allows `slack_read`, for one turn."""
    if not isinstance(options.mcp_servers, dict):
        raise TypeError("options.mcp_servers must be a dict, so that a server can be added to it")
    tool = TurnTool(_MCP, caller, audience, chat)

    async def answer(arguments: object) -> Part:
        return {"content": await tool.answer(arguments)}

    hints = ToolAnnotations(readOnlyHint=True, maxResultSizeChars=_RESULT_CHARS)
    server = create_sdk_mcp_server(
        _SERVER, tools=[SdkMcpTool(tool.name, tool.description, tool.schema, answer, hints)]
    )
    # Without this, the model must search for the tool before it can call it.
    in_sight: Any = {**server, "alwaysLoad": True}
    return replace(
        options,
        mcp_servers={**options.mcp_servers, _SERVER: in_sight},
        allowed_tools=[*options.allowed_tools, f"mcp__{_SERVER}__{tool.name}"],
        max_buffer_size=max(options.max_buffer_size or 0, _LINE_BYTES),
    )
