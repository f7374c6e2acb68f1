"""A blocking Slack agent that keeps no history: each turn reads the conversation from Slack.

It works in Slack's agent view, and in the older Assistant pane.
Set SLACK_BOT_TOKEN, SLACK_APP_TOKEN, ANTHROPIC_API_KEY and MODEL, and run:

    uv run python examples/assistant.py
"""

import os
from typing import Any

from anthropic import Anthropic
from slack_bolt import App, Say
from slack_bolt.adapter.socket_mode import SocketModeHandler

from slack_context.bolt import ReadChat, ThreadContextMiddleware

MODEL = os.environ["MODEL"]

app, claude = App(), Anthropic()
app.use(ThreadContextMiddleware())


def is_question(event: dict[str, Any]) -> bool:
    return event.get("channel_type") == "im" and event.get("subtype") in (None, "file_share")


# A conversation starts as a top-level DM, which Bolt's `Assistant.user_message` never hears.
@app.event("message", matchers=[is_question])
def reply(event: dict[str, Any], read_chat: ReadChat, say: Say) -> None:
    answer = claude.messages.create(model=MODEL, max_tokens=1000, messages=read_chat().to_anthropic())
    words = "".join(block.text for block in answer.content if block.type == "text")
    say(words, thread_ts=event.get("thread_ts", event["ts"]))


if __name__ == "__main__":
    SocketModeHandler(app).start()
