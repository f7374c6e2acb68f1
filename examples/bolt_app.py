"""A Bolt app that answers a mention with a summary of what it can see in the thread.

Set SLACK_BOT_TOKEN and SLACK_APP_TOKEN, and run: uv run --extra bolt python examples/bolt_app.py
"""

import asyncio

from slack_bolt.adapter.socket_mode.async_handler import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp

from slack_context.bolt import ThreadContextMiddleware

app = AsyncApp()
threads = ThreadContextMiddleware()
app.use(threads)


@app.event("app_mention")
async def answer(event, say, read_thread):
    context = await read_thread()
    # An agent would now send context.to_openai() or context.to_anthropic() to its model.
    summary = f"I can see {len(context.messages)} earlier messages and {len(context.media)} files."
    await say(summary, thread_ts=event.get("thread_ts", event["ts"]))


async def main():
    async with threads:
        await AsyncSocketModeHandler(app).start_async()


if __name__ == "__main__":
    asyncio.run(main())
