"""Each question takes one call on a new reader, and the result says what it did not cover."""

import asyncio
import re

import pytest

from slack_context import Audience, Settings
from slack_context.hermes.rehearsal.slack import HOME_TEAM

from ..support.fakes import Paging, error
from ..support.messages import app, ours, said
from .conftest import HISTORY, REPLIES


def firing(name):
    return app(f"ALARM {name} in eu-west-1\nThreshold crossed. " + "Details follow. " * 30, "aws")


def notes(context, reason):
    return [note for note in context.left_out if note.reason == reason and "search" in note.fetch]


async def test_an_alarms_firings_come_compactly_with_the_fix_from_an_old_thread(office):
    for number in range(2_100):
        office.now -= 3_600
        root = office.post(firing("orders-api-5xx-high" if number % 111 == 5 else "orders-api-latency-high"))
        replies = ["looking", "raised the PgBouncer pool"] if number == 5 else ["flapping"] * (number % 3) * 4
        for reply in replies * (number % 111 == 5 or number % 10 == 0):
            office.post(reply, root["ts"])
    context = await office.search("has orders-api-5xx-high fired before, and what fixed it?")
    assert "raised the PgBouncer pool" in context.text and "latency" not in context.text
    (times,) = re.findall(
        r"19 posts have its heading, of (.*)\. Those that have replies follow", context.text
    )
    assert times.count(":") == 19 and context.text.count("Threshold") == 1
    assert len(context.text) <= 10_000 and not office.slack.rate_limited


async def test_a_named_persons_reply_comes_with_its_root_and_its_link(office):
    backend = office.slack.add_channel("backend")
    root, reply = office.thread("checkout is slow", said("pool size is now 45", office.mira), channel=backend)
    office.chatter(299, backend)
    context = await office.search("from:Mira pool size", backend)
    assert [message.text for message in context.messages] == ["checkout is slow", "pool size is now 45"]
    assert f"[Thread {backend}/{root['ts']}:]" in context.text and f"ts {reply['ts']}" in context.text
    assert f"https://example-co.slack.com/archives/{backend}/p{{ts without its dot}}" in context.text
    assert context.read_from == (backend,)
    assert office.slack.count(REPLIES) == 35
    assert [note.count for note in notes(context, "unread")] == [265]


async def test_what_was_not_read_is_never_called_absent_and_its_note_leads_to_it(office):
    office.thread("an old thread", "the needle")
    office.chatter(60)
    context = await office.search("[needle]")
    assert "Searched 96 messages" in context.text and "the replies of 26 threads" in context.text
    (note,) = context.left_out
    office.lift_limits()
    assert note.fetch["search"] == "[needle]" and await office.matches(**note.fetch) == ["the needle"]


async def test_posts_beyond_the_limit_of_days_are_named_and_can_be_fetched(office):
    office.now -= 900 * 86_400
    office.thread("ancient", "the needle")
    for _ in range(1_010):
        office.now += 43_200
        office.post("later")
    (note,) = (await office.search("needle")).left_out
    assert "were not searched" in note.note and await office.matches(**note.fetch) == ["the needle"]


@pytest.mark.parametrize("in_thread", [False, True])
async def test_following_the_notes_reaches_every_match(office, in_thread):
    office.lift_limits()
    root = office.post("start")["ts"] if in_thread else None
    wanted = {office.post(f"disk {n} " + "full " * (n % 7 * 30), root)["ts"] for n in range(45)}
    found, waiting = set(), [{"search": "disk", "target": root or "channel"}]
    while waiting:
        context = await office.search(**waiting.pop())
        assert len(context.text) <= 10_000
        found |= {message.ts for message in context.messages if message.is_match}
        waiting += [note.fetch for note in notes(context, "budget")]
    assert found == wanted


@pytest.mark.parametrize("max_chars", [2_500, 24_000])
async def test_long_messages_are_cut_around_the_match_and_within_the_limit(office, max_chars):
    office.new_reader(settings=Settings(max_chars=max_chars))
    for _ in range(12):
        office.thread("root " * 900, "hay " * 2_000 + "needle " + "hay " * 2_000, "more " * 900)
    context = await office.search("needles")
    assert len(context.text) <= min(max_chars, 10_000)
    assert {"needle" in message.text for message in context.messages if message.is_match} == {True}


async def test_before_and_after_narrow_it_and_an_old_roots_new_reply_counts(office):
    old, _ = office.thread("old root", "disk one")
    middle = office.post("disk two")
    office.post("disk three", old["ts"])
    assert await office.matches("disk", after=middle["ts"]) == ["disk three"]
    assert await office.matches("disk", before=middle["ts"]) == ["disk one"]


async def test_an_answer_at_the_top_level_comes_with_the_question_before_it(office):
    office.post("unrelated")
    office.post("who has the VPN password?")
    office.now -= 7_000
    office.post("it is in the vault")
    assert [m.text for m in (await office.search("vpn")).messages] == [
        "who has the VPN password?",
        "it is in the vault",
    ]


async def test_the_question_and_the_agents_own_posts_do_not_crowd_out_evidence(office):
    office.thread("certificates", "renew with certbot")
    asked = {"user": office.mira, "text": f"<@{HOME_TEAM.bot_user}> how to renew tls certificates"}
    for _ in range(12):
        office.thread(asked, ours("I do not know how to renew TLS certificates"))
    question = office.post("how to renew tls certificates?")
    context = await office.search(
        "how to renew tls certificates", audience=Audience.of(question | {"channel": office.channel})
    )
    assert context.messages[1].text == "renew with certbot"
    assert question["ts"] not in [message.ts for message in context.messages]


async def test_a_warm_search_takes_twelve_calls_and_a_turn_is_never_refused(office):
    for number in range(60):
        office.thread(f"topic {number}", "disk is full")
    searches = [office.search(words) for words in ("disk", "full", "topic", "disk full")]
    for context in await asyncio.gather(*searches):
        assert sum(message.is_root for message in context.messages) == 10
    for _ in range(3):
        await office.search("disk")
    for _ in range(10):
        assert not (await office.reader.read(office.channel, office.thread("a", "b")[0]["ts"])).failure
    assert not office.slack.rate_limited
    await office.fill()
    assert len(await office.matches("disk")) == 10 and len(office.slack.calls) == 12


async def test_candidates_that_cannot_be_read_now_are_not_shown_nor_called_absent(office):
    office.thread("root", "the needle")
    await office.fill()
    office.slack.faults[REPLIES] += [error("invalid_auth")] * 3
    context = await office.search("needle")
    assert not context.messages and "None of those matches" not in context.text
    assert "1 thread that may match could not be read now: conversations.replies failed" in context.text


async def test_a_channel_that_cannot_be_read_is_a_failure(office):
    office.slack.faults[HISTORY].append(error("missing_scope"))
    context = await office.search("needle")
    assert "missing_scope" in context.failure and "Searched" not in context.text


async def test_an_app_with_one_call_a_minute_spends_it_on_the_best_thread(office):
    office.chatter(20)
    office.thread("the disk", "cleaned it")
    office.chatter(5)
    office.slack.paging, office.slack.calls_per_minute = Paging(cap=15), {HISTORY: 1, REPLIES: 1}
    office.hurry()
    context = await office.search("disk")
    assert "cleaned it" in context.text and "Not searched yet" in context.text
    assert "meanwhile" not in context.text
    office.lift_limits()
    office.slack.calls.clear()
    await office.settled()
    assert office.slack.calls == []


async def test_hidden_authors_and_attachments_neither_match_nor_lend_their_words(office):
    office.new_reader(settings=Settings(include_apps=False, hide_unverified=True, include_attachments=False))
    office.thread(app("secret"), said("after an app", office.mira))
    office.thread("secret", said("after Tomas", office.mira))
    office.post(said("see", office.mira, attachments=[{"text": "secret"}]))
    for search in ("secret", "from:mira secret"):
        context = await office.search(search, is_trusted=office.mira.__eq__)
        assert not context.messages and "None of those matches" in context.text
        assert {("app", 1), ("unverified", 1)} <= {(note.reason, note.count) for note in context.left_out}


async def test_firings_with_headings_of_their_own_do_not_crowd_out_the_fix(office):
    office.lift_limits()
    for number in range(24):
        replies = ["raised the pool", "thanks"] if number == 0 else ["ack", "seen", "looking", "went away"]
        office.thread(firing(f"#{4800 + number} login-rate-low"), *replies)
    context = await office.search("login-rate-low")
    assert "raised the pool" in context.text and len(context.text) <= 10_000


async def test_all_gives_the_best_of_every_channel_and_names_those_not_reached(office):
    channels = [office.slack.add_channel(f"team-{number}") for number in range(40)]
    security = office.slack.add_channel("security", purpose={"value": "Keys and secrets"})
    office.thread("key rotation", "run keyctl, then flip the kid", channel=security)
    for channel in channels:
        office.thread("where are my keys", "on the desk", channel=channel)
    context = await office.search("steps for rotating keys", "all")
    assert context.messages[1].text.startswith("run keyctl") and "in #security" in context.text
    assert "posts in #team-33, #team-34" in context.text and not office.slack.rate_limited
    (note,) = notes(context, "unread")
    await office.fill("all")
    assert note.fetch["target"] == "all" and not notes(await office.search(**note.fetch), "unread")


async def test_an_indexed_channel_that_may_not_be_read_changes_nothing(office):
    guest = office.slack.add_person("Gil", guest=True)
    shared, plans = office.slack.add_channel("shared", members=[guest]), office.slack.add_channel("plans")
    for text in ("merger", "date", "date"):
        office.post(text, channel=shared)
    audience = Audience(office.slack.add_dm(guest), [guest])
    await office.fill(shared)
    before = await office.search("merger date", "all", audience)
    for _ in range(30):
        office.post("merger", channel=plans)
    await office.fill("all")
    after = await office.search("merger date", "all", audience)
    assert after == before and after.messages[0].text == "merger" and after.read_from == (shared,)
    assert "Other channels may not be read from here" in after.text


async def test_a_noisy_alarm_takes_neither_all_the_places_nor_all_the_calls(office):
    security = office.slack.add_channel("security")
    office.thread("how do we roll the secrets?", "key rotation: run keyctl", channel=security)
    office.chatter(7, security)
    for _ in range(150):
        office.thread(app(":rotating_light: cache keys evicted"), "ack")
    context = await office.search("rotate keys", "all")
    assert context.messages[1].text == "key rotation: run keyctl"
    assert re.search(r"the replies of 1\d\d threads in #alerts \(1\d\d\)", context.text)
    await office.fill()
    assert "150 posts match alike. At least" in (await office.search(":rotating_light:")).text
    assert not await office.matches("rotate")
