"""A sample alarm and a search for its past, through the real reader."""

from ..data import ALARM_THREAD, GRAPH
from ..model import Audience
from ..sync import ThreadReader
from ..testing import Workspace
from .console import say

_MIRA, _TOMAS = "U0MIRA00001", "U0TOMAS0002"
_FIRING = {"bot_id": "B0AWS000001", "username": "aws", "text": "CloudWatch Alarm | orders-api-5xx-high"}
_EARLIER_THREADS = [
    [
        _FIRING | {"ts": "1769787720.100200"},
        {"ts": "1769788080.100300", "user": _TOMAS, "text": "Requests are queueing for a connection."},
        {"ts": "1769788500.100400", "user": _MIRA, "text": "Fixed: I put the pool back to 50."},
    ],
    [_FIRING | {"ts": "1772506860.100200"}],
]
_SEARCH = {"target": "channel", "search": "orders-api-5xx-high", "before": "2026-03-12"}


def show_demo() -> None:
    slack = Workspace(agent="U0HERMES001")
    channel = slack.add_channel("alerts")
    for messages in _EARLIER_THREADS:
        slack.thread(*messages, channel=channel)
    _, thread_ts = slack.load(ALARM_THREAD, channel=channel, files={"orders-5xx.png": GRAPH})
    with ThreadReader(slack) as reader:
        context = reader.read(channel, thread_ts)
        found = reader.call_tool(_SEARCH, Audience(channel, [_MIRA], thread_ts))

    say(f"Someone asks under an alarm. The agent reads:\n\n{context.text}")
    for item in context.media:
        say(f"\nSent with it: {item.name} ({item.mime_type}, {len(item.data):,} bytes)")
    arguments = " ".join(f"{name}={value}" for name, value in _SEARCH.items())
    say(f"\nHas it fired before? The agent calls slack_read {arguments}\n\n{found.text}")
