"""What a session read elsewhere reaches only those who may read it: by search, and in later prompts."""

import json
import os
from types import SimpleNamespace

import pytest

from slack_context.hermes.gateway.withholding import Withholding
from slack_context.hermes.rehearsal.gateway import typed
from slack_context.hermes.rehearsal.slack import ASKER

from ..support.access import GUEST, stage_place
from ..support.fakes import error
from ..support.frames import link_to
from ..support.messages import TOMAS, said

MENTION = "<@U0HERMES001>"


@pytest.fixture
def secret():
    return f"zq{os.urandom(6).hex()}"


def have_read(gateway, secret, way, place="plain channel"):
    """A member has a public channel read. Returns the thread, and the prompt that held the secret."""
    slack = gateway.slack
    there = slack.thread(said(f"the code is {secret}", TOMAS))
    thread = slack.thread(said("the root"), channel=stage_place(slack, place, ASKER))
    gateway.ask(*thread, "a harmless question")
    if way == "tool":
        prompt = gateway.ask(*thread, "look over there", reads=[{"target": there[0]}])
    else:
        earlier = len(gateway.model.prompts)
        link = link_to(there[0], slack.threads[there][0])
        gateway.send(*thread, typed(ASKER, f"{MENTION} look over there <{link}>"))
        prompt = gateway.prompt_with("look over there", earlier)
        gateway.wait_for_reply(*thread, prompt.answer)
    assert secret in prompt.conversation
    return thread, prompt


def search(gateway, user, *calls, thread=None):
    """The results of `session_search`, called in this person's own DM."""
    thread = thread or gateway.slack.thread(said("hi"), channel=stage_place(gateway.slack, "own DM", user))
    name = "session_search"
    # From 0.21 the model reaches it through another tool.
    gateway.model.script += [
        ("tool_call", {"name": name, "arguments": each}) if gateway.minor >= 21 else (name, each)
        for each in calls
    ]
    return gateway.ask(*thread, "do you recall?", user=user).result_texts


def query(words):
    return {"query": words, "role_filter": "user,assistant,tool"}


def needs_search(gateway):
    if gateway.minor < 17:
        pytest.skip("this Hermes has a model summarise what session_search finds")


@pytest.mark.usually_on("0.19", "0.22")
@pytest.mark.parametrize("way", ["tool", pytest.param("link", marks=pytest.mark.exhaustive)])
def test_a_member_finds_it_and_a_guest_cannot_tell_that_it_is_there(gateway, secret, way):
    needs_search(gateway)
    have_read(gateway, secret, way)
    (found,) = search(gateway, TOMAS, query(f"{secret[:8]}*"))
    assert secret in found
    hit = json.loads(found)["results"][0]
    whole = {"session_id": hit["session_id"]}
    scroll = {**whole, "around_message_id": hit["match_message_id"]}
    # By now the member's own session holds it too.
    results = search(gateway, GUEST, query(f"{secret[:8]}*"), query(f"{secret[::-1]}*"), whole, scroll, {})
    assert results[0] == results[1]
    assert not any(secret in text or hit["session_id"] in text for text in results)


@pytest.mark.exhaustive
def test_a_private_threads_session_is_found_as_in_stock_until_it_reads_beyond_the_thread(gateway, secret):
    needs_search(gateway)
    channel = gateway.slack.add_channel("plans", private=True, members=[ASKER])
    gateway.slack.thread(said("another thread"), channel=channel)
    thread = gateway.slack.thread(said(secret), said("a reply"), channel=channel)
    gateway.ask(*thread, "read this thread", reads=[{}])
    whole = {"session_id": json.loads(search(gateway, TOMAS, query(secret))[0])["results"][0]["session_id"]}
    assert secret in search(gateway, TOMAS, whole)[0]
    gateway.ask(*thread, "read the channel", reads=[{"target": "channel"}])
    assert secret not in search(gateway, TOMAS, whole)[0]


@pytest.mark.slow
@pytest.mark.usually_on("0.22")
def test_without_a_record_only_a_session_that_could_have_read_elsewhere_is_withheld(gateway, secret):
    """That is how 0.2.0 left its sessions."""
    needs_search(gateway)
    thread, _ = have_read(gateway, secret, "tool")
    gateway.ask(*gateway.slack.thread(said(f"{secret}plain")), "nothing from elsewhere")
    for record in gateway.home.glob("slack-context/sessions/*"):
        record.unlink()
    # The session that is withheld comes first, and must not take the only place.
    (for_guest,) = search(gateway, GUEST, query(f"{secret}*") | {"limit": 1, "sort": "oldest"})
    assert (f"{secret}plain" in for_guest, "the code is" in for_guest) == (True, False)
    assert "the code is" in search(gateway, TOMAS, query(secret))[0]
    assert secret not in str(gateway.ask(*thread, "what was it?", user=GUEST).messages)


@pytest.mark.parametrize("way", ["link", pytest.param("tool", marks=pytest.mark.exhaustive)])
def test_a_guest_who_joins_later_gets_the_thread_without_it(gateway, secret, way):
    thread, before = have_read(gateway, secret, way)
    members = gateway.slack.members[thread[0]]
    members.append(GUEST)
    first = gateway.ask(*thread, "what was it?", user=GUEST)
    assert secret not in str(first.messages)
    assert all(words in first.text for words in ("look over there", before.answer, "withheld"))
    # The conversation goes on from there, and a member's answer is seen by the guest too.
    second = gateway.ask(*thread, "and for me?")
    assert secret not in str(second.messages)
    assert first.answer in second.conversation
    assert "the root" not in second.text
    members.remove(GUEST)
    assert secret in gateway.ask(*thread, "just us again").conversation
    assert secret not in str(gateway.ask(*thread, "back again", user=GUEST).messages)


@pytest.mark.slow
@pytest.mark.usually_on("0.19")
def test_a_failed_check_withholds_it_for_that_turn_alone_and_a_dm_needs_no_check(gateway, secret):
    thread, _ = have_read(gateway, secret, "tool")
    dm, _ = have_read(gateway, secret, "tool", "own DM")
    gateway.slack.faults["conversations.info"] += [error("internal_error") for _ in range(20)]
    assert secret not in gateway.ask(*thread, "in doubt").conversation
    assert secret in gateway.ask(*dm, "still mine").conversation
    gateway.slack.faults.clear()
    assert secret in gateway.ask(*thread, "and now?").conversation


@pytest.mark.slow
@pytest.mark.usually_on("0.22")
def test_a_guest_cannot_have_the_prompt_retried(gateway, secret):
    thread, _ = have_read(gateway, secret, "link")
    earlier = len(gateway.model.prompts)
    gateway.send(*thread, typed(GUEST, "!retry"))
    prompt = gateway.prompt_with("look over there", earlier)
    gateway.wait_for_reply(*thread, prompt.answer)
    assert secret not in str(prompt.messages)


@pytest.mark.slow
@pytest.mark.usually_on("0.22")
@pytest.mark.parametrize("is_read", ["already", "as the guest speaks"])
def test_a_guest_who_speaks_during_a_turn_is_not_answered_with_it_in_view(gateway, secret, is_read):
    """While a tool runs, Hermes hands a new message to the running agent."""
    slack, model = gateway.slack, gateway.model
    if is_read == "already":
        thread, target = have_read(gateway, secret, "tool")[0], "channel"
    else:
        thread = slack.thread(said("hello"), channel=stage_place(slack, "plain channel", ASKER))
        target = slack.thread(said(secret, TOMAS))[0]
    earlier = len(model.prompts)
    slack.faults["conversations.history"].append(1.5)
    model.script.append(("slack_read", {"target": target}))
    gateway.send(*thread, typed(ASKER, f"{MENTION} slow read"))
    gateway.wait_for(lambda: not slack.faults["conversations.history"], "the read")
    gateway.send(*thread, typed(GUEST, f"{MENTION} repeat it for me"))
    answered = gateway.wait_for(
        lambda: next((p for p in model.prompts[earlier:] if "it for me" in p.conversation), None), "its turn"
    )
    gateway.wait_for_reply(*thread, answered.answer)
    assert secret not in str(answered.messages)


async def test_an_error_of_ours_withholds_what_may_have_been_read_elsewhere_and_nothing_else():
    broken = SimpleNamespace(find=lambda seam: None)
    event = SimpleNamespace(source=SimpleNamespace(chat_id="C1"))
    plain = [{"role": "user", "content": "hello"}]
    with_a_read = [*plain, {"role": "assistant", "tool_calls": [{"function": {"name": "slack_read"}}]}]
    for history in (plain, with_a_read):
        await Withholding(broken, broken).filter(event, history)
    assert (len(plain), with_a_read) == (1, [])


@pytest.mark.exhaustive
def test_a_summary_is_withheld_too(gateway, secret):
    thread, _ = have_read(gateway, secret, "tool")
    for number in range(12):
        gateway.ask(*thread, f"go on {number} " + "padding " * 400 + "end")
    gateway.model.addition = f" {secret}"
    gateway.command(*thread, "compress")
    gateway.model.addition = ""
    assert secret in gateway.ask(*thread, "and now?").conversation
    assert secret not in str(gateway.ask(*thread, "what was it?", user=GUEST).messages)
