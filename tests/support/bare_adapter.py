"""Run by Hermes's interpreter: its real adapter with no gateway, up for one message and then disconnected."""

import asyncio
import json
import sys

from gateway.config import PlatformConfig
from plugins.platforms.slack.adapter import SlackAdapter

from slack_context import Audience


def is_filling():
    return any(task.get_coro().__qualname__.startswith("Filler") for task in asyncio.all_tasks())


async def main(token):
    adapter, events = SlackAdapter(PlatformConfig(enabled=True, token=token)), asyncio.Queue()
    adapter.set_message_handler(events.put)
    adapter.set_authorization_check(lambda *sender: True)
    await adapter.connect()
    event = await events.get()
    await asyncio.sleep(0.3)
    audience = Audience(event.source.chat_id, [event.source.user_id])
    reader = adapter.slack_context._arrivals.reader(event.source)
    await reader.call_tool({"target": "channel", "search": "anything"}, audience)
    filling = [is_filling()]
    await adapter.disconnect()
    filling.append(is_filling())
    print(json.dumps([event.text, event.channel_context, event.media_types, filling]), flush=True)
    await asyncio.to_thread(sys.stdin.read)


asyncio.run(main(sys.argv[1]))
