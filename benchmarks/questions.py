"""What each everyday question costs in one call of the tool, on a new reader. All the data is synthetic."""

import asyncio
import json
import random
import time

from slack_context import Audience, ThreadReader
from slack_context.hermes.rehearsal.slack import ASKER
from tests.support.fakes import Slack
from tests.support.messages import alarm, app, said

NOW, DAY = time.time(), 86_400
ALARM = "orders-api-5xx-high"
WORDS = "cache index retry queue schema worker timeout release flag client server migration build".split()


def ago(days):
    return f"{NOW - days * DAY:.6f}"


def stage_alerts(slack, chance, kenji):
    """4,800 alarms, 560 of them this week and 19 of one kind. One in 20 has a reply."""
    channel, template = (
        slack.add_channel("alerts", topic={"value": f"On call: <@{kenji}>"}),
        json.dumps(alarm()),
    )
    days = [
        chance.uniform(*span) for span, count in {(7, 300): 4240, (0, 7): 560}.items() for _ in range(count)
    ]
    for number, day in enumerate(sorted(days, reverse=True)):
        name = (
            ALARM
            if number % 253 == 0
            else chance.choice(["db-cpu", "queue-depth", "queue-depth", "disk-free"])
        )
        root = slack.post(channel, None, json.loads(template.replace(ALARM, name)) | {"ts": ago(day)})["ts"]
        if number == 253:
            slack.post(channel, root, said("raised max_client_conn", kenji, ts=ago(day - 0.01)))
        elif number == 3000:
            slack.post(channel, root, said("it was a faulty cable", kenji, ts=ago(0.4)))
        elif chance.random() < 0.05:
            slack.post(channel, root, said("ack", kenji, ts=ago(day - 0.001)))
    return channel


def stage_talk(slack, chance, people, name, threads, planted):
    channel = slack.add_channel(name)
    for number in range(threads):
        days = (200 - number / 2 - reply / 100 for reply in range(chance.randint(2, 7)))
        talk = [
            said(" ".join(chance.choices(WORDS, k=9)), chance.choice(people), ts=ago(day)) for day in days
        ]
        root = slack.thread(*talk, channel=channel)[1]
        if number == threads // 3:
            slack.post(channel, root, said(planted, ASKER, ts=ago(199.9 - number / 2)))


def stage():
    slack, chance = Slack(), random.Random(1)
    people = [slack.add_person(name, tz="Asia/Tokyo") for name in ("Kenji Sato", "Ann", "Luis")]
    alerts = stage_alerts(slack, chance, people[0])
    stage_talk(slack, chance, people, "backend", 300, "keep default_pool_size above 40")
    stage_talk(slack, chance, people, "security", 9, "Key rotation: run vault write, then redeploy")
    deploys = slack.add_channel("deploys")
    for number in range(3000):
        slack.post(deploys, None, app(f"Deployed web v{number}", ts=ago(250 - number / 12.1)))
    slack.post(deploys, None, said("invoices are blank", people[1], ts=ago(189.98)))
    slack.latency = 0.1
    return slack, Audience(alerts, [people[1]])


# Each question's arguments, and what its result must hold.
QUESTIONS = {
    "Has this fired before?": ({"target": "channel", "search": ALARM}, "max_client_conn"),
    "What did Mira say?": ({"target": "#backend", "search": "from:Mira pool size"}, "above 40"),
    "Where are the steps?": ({"target": "all", "search": "steps for rotating keys"}, "vault write"),
    "Hand-over since yesterday": ({"target": "channel", "after": ago(1)}, "faulty cable"),
    "The week's noisiest alarm": ({"target": "channel", "after": ago(7)}, "counted by heading"),
    "What followed the deploy?": ({"target": "#deploys", "after": ago(190)}, "invoices are blank"),
    "Who is on call?": ({"target": "channel"}, "On call: @Kenji"),
    "When is 3pm for Kenji?": ({"target": "@Kenji Sato"}, "Asia/Tokyo"),
}


async def main():
    slack, audience = stage()
    for question, (arguments, evidence) in QUESTIONS.items():
        slack.calls.clear()
        async with ThreadReader(slack) as reader:
            start = time.perf_counter()
            text = (await reader.call_tool(arguments, audience)).text
            seconds = time.perf_counter() - start
        most = max(slack.count(method) for method in ("conversations.history", "conversations.replies"))
        figures = (
            f"{seconds:.1f} s, {len(slack.calls)} calls, at most {most} of a method, {len(text):,} characters"
        )
        print(f"{question} {'Found' if evidence in text else 'NOT FOUND'}: {figures}")


if __name__ == "__main__":
    asyncio.run(main())
