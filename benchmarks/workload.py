"""Seeded synthetic messages."""

import json
import random
from pathlib import Path

FIXTURES = [
    json.loads(p.read_bytes())
    for p in sorted((Path(__file__).parents[1] / "fixtures/messages").glob("*.json"))
]
APP_POSTS = [fixture["message"] for fixture in FIXTURES if "bot_id" in fixture["message"]]

_WORDS = "the deploy pool error is we rolled back after latency on db-2 rose p99 retry ok at 09:14".split()


def typed_message(chance, user="U0MIRA00001"):
    """`text` with its rich_text mirror: 1 to 5 runs of words, with mentions, links, code, emoji and lists."""
    text, elements, extra_blocks = "", [], []
    for _ in range(chance.choice([1, 1, 1, 2, 2, 3, 5])):
        words = " ".join(chance.choices(_WORDS, k=chance.randint(3, 18))) + " "
        url = f"https://logs.example.com/q?id={chance.randrange(10**6)}&level=error"
        mrkdwn, element = chance.choice(
            [
                ("", None),
                ("", None),
                (f"<@{user}>", {"type": "user", "user_id": user}),
                (f"<{url.replace('&', '&amp;')}|logs>", {"type": "link", "url": url, "text": "logs"}),
                ("`max_pool`", {"type": "text", "text": "max_pool", "style": {"code": True}}),
                (":eyes:", {"type": "emoji", "name": "eyes"}),
            ]
        )
        text += words + mrkdwn
        elements += [{"type": "text", "text": words}, *filter(None, [element])]
    if chance.random() < 0.1:
        text += "\n• one\n• two"
        items = [
            {"type": "rich_text_section", "elements": [{"type": "text", "text": word}]}
            for word in ("one", "two")
        ]
        extra_blocks.append({"type": "rich_text_list", "style": "bullet", "indent": 0, "elements": items})
    body = [{"type": "rich_text_section", "elements": elements}, *extra_blocks]
    blocks = [{"type": "rich_text", "block_id": "b", "elements": body}]
    return {"type": "message", "user": user, "client_msg_id": "c", "text": text, "blocks": blocks}


def thread_mix(size, seed=1):
    """80% typed messages and 20% app posts."""
    chance = random.Random(seed)
    return [chance.choice(APP_POSTS) if number % 5 == 4 else typed_message(chance) for number in range(size)]
