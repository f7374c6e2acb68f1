"""Against a model of what the agent knows: whatever happens, each message is shown once or counted."""

import json
import random

import pytest

from slack_context import Settings, read_thread

from ..support.fakes import Paging, error, rate_limit
from ..support.messages import TOMAS, app, ours, said


class World:
    def __init__(self, client, seed, is_flat):
        self.client, self.slack, self.chance = client, client.slack, random.Random(seed)
        self.slack.paging = Paging(seed % 2 == 1, cap=self.chance.choice([1000, 1000, 15]))
        self.settings = Settings(max_chars=self.chance.choice([2000, 5000, 24_000]))
        channel, root_ts = self.slack.thread(said("root"))
        self.thread = (channel, None if is_flat else root_ts)
        self.method = "conversations.history" if is_flat else "conversations.replies"
        self.invisible, self.session_posts, self.cursor = [], set(), None
        self.known = {}
        """The text that the agent has of each message that it was shown."""
        self.given = set()
        """The ts of all that it has been shown or has written."""
        self.counted, self.edits = 0, 0
        self.noted_before = ""
        """A channel does not say how many messages it has, so a note on its unread ones gives only a time."""
        self.may_be_deleted = set()

    @property
    def messages(self):
        return sorted((m for thread in self.slack.threads.values() for m in thread), key=lambda m: m["ts"])

    def remove(self, message):
        if self.thread[1]:
            self.slack.threads[self.thread].remove(message)
        else:
            del self.slack.threads[self.thread[0], message["ts"]]
        return message

    def restore(self, message):
        if self.thread[1]:
            self.slack.threads[self.thread].append(message)
            self.slack.threads[self.thread].sort(key=lambda message: message["ts"])
        else:
            self.slack.post(*self.thread, message)

    def change(self):
        chance, post = self.chance, lambda message: self.slack.post(*self.thread, message)
        victim = chance.choice(self.messages[1:] or [None])
        match chance.choice(["say"] * 3 + ["alerts", "burst", "answer", "late", "appear", "edit", "delete"]):
            case "say":
                post(said("word " * chance.choice([1, 20, 900]) + "end", TOMAS))
            case "alerts":
                for _ in range(chance.randrange(2, 9)):
                    post(app(chance.choice(["OK", "ALARM", "ALARM"])))
            case "burst":
                for number in range(chance.randrange(40)):
                    post(said(f"chatter {number}"))
            case "answer" if self.cursor and self.known:
                self.session_posts.add(post(ours("an answer"))["ts"])
            case "late":
                self.invisible.append(self.remove(post(said("slow to appear"))))
            case "appear" if self.invisible and self.slack.paging.cap > 15:
                self.restore(self.invisible.pop())
            case "edit" if victim and victim["ts"] in self.known:
                self.edits += 1
                victim.update(text=f"edit {self.edits}", blocks=None)
            case "delete" if victim and victim["ts"] in self.known:
                self.remove(victim)
                self.may_be_deleted.add(victim["ts"])

    async def read(self, *, may_fail):
        faults = [[], [], [error("not_in_channel")], [None, rate_limit(60), rate_limit(60)]]
        self.slack.faults[self.method] = self.chance.choice(faults) if may_fail else []
        # A channel's past is not read, so there the first question comes before anything else happens.
        is_asked = (may_fail and self.chance.random() < 0.6) or not (self.thread[1] or self.cursor)
        trigger = self.slack.post(*self.thread, said("?")) if is_asked else None
        context = await read_thread(
            self.client,
            *self.thread,
            settings=self.settings,
            since=self.cursor,
            trigger=trigger,
            session_posts=self.session_posts,
        )
        assert len(context.text) <= self.settings.max_chars
        self.cursor = json.loads(json.dumps(context.cursor))
        if trigger:
            self.given.add(trigger["ts"])
        for message in context.messages:
            self.learn(message)
        self.counted += sum(
            gap.count for gap in context.left_out if gap.reason == "budget" and "edits" not in gap.note
        )
        for gap in context.left_out:
            if (
                not self.thread[1]
                and gap.reason == "unread"
                and gap.note.startswith("[Some older messages not")
            ):
                self.noted_before = max(self.noted_before, gap.fetch["before"])
        return context

    def learn(self, message):
        assert message.ts not in self.session_posts
        if message.change == "new":
            for ts in (message.ts, *message.repeats):
                assert ts not in self.given, "shown twice"
                self.given.add(ts)
                self.known[ts] = message.raw["text"]
        elif message.change == "deleted":
            self.may_be_deleted.remove(message.ts)
            del self.known[message.ts]
        else:
            assert self.known[message.ts] != message.raw["text"], "a false edit"
            self.known[message.ts] = message.raw["text"]


@pytest.mark.parametrize("is_flat", [False, True], ids=["thread", "flat channel"])
@pytest.mark.parametrize("seed", range(40))
async def test_each_message_is_shown_once_or_counted(local, seed, is_flat):
    world = World(local, seed, is_flat)
    if is_flat:
        await world.read(may_fail=True)
    for _ in range(10):
        for _ in range(world.chance.randrange(5)):
            world.change()
        await world.read(may_fail=True)
    world.slack.paging = Paging(world.slack.paging.newest_first)
    quiet = [(await world.read(may_fail=False)).text for _ in range(4)]
    assert quiet[-1] == ""
    now = {message["ts"]: message["text"] for message in world.messages}
    missing = now.keys() - world.given - world.session_posts
    assert sum(ts >= world.noted_before for ts in missing) <= world.counted <= len(missing)
    assert world.known == {ts: now.get(ts) for ts in world.known}
