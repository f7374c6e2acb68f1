"""At every turn the agent knows what the people know, and has been told each thing once."""

import re
import time

import pytest

from slack_context.formats.quoting import FRAME_START
from slack_context.hermes.rehearsal.gateway import typed
from slack_context.hermes.rehearsal.slack import ASKER

from ..support.commands import failed_turn
from ..support.fakes import TOO_LONG, error
from ..support.messages import TOMAS, alarm, app, said

METRIC = "HTTPCode_Target_5XX_Count"


@pytest.fixture
def thread(gateway):
    """An alarm thread in which the agent has had one turn."""
    thread = gateway.slack.thread(
        alarm(files=[gateway.slack.upload("graph.png")]), said("looking into it", TOMAS)
    )
    gateway.ask(*thread, "what broke?")
    return thread


def ledger_of(gateway, thread):
    (path,) = (gateway.home / "slack-context" / "threads").glob(f"{thread[0]}-*.json")
    return path


@pytest.mark.parametrize("mention", [True, False])
def test_only_what_is_new_is_sent(gateway, thread, mention):
    gateway.slack.post(*thread, app("Rolled back to v3"))
    gateway.slack.post(*thread, said("errors are falling", TOMAS))
    calls = gateway.slack.count("conversations.replies")
    prompt = gateway.ask(*thread, "and now?", mention=mention)
    assert gateway.slack.count("conversations.replies") <= calls + 2
    assert "Rolled back to v3" in prompt.text
    for once in (METRIC, "looking into it", "what broke?", "errors are falling", "Answer number"):
        assert prompt.conversation.count(once) == 1
    assert prompt.images == []


def test_with_nothing_new_nothing_is_added(gateway, thread):
    for _ in range(2):
        assert FRAME_START not in gateway.ask(*thread, "anything else?").text


def test_a_failed_read_loses_nothing(gateway, thread):
    gateway.slack.post(*thread, app("Rolled back to v3"))
    gateway.slack.faults["conversations.replies"] += [error("missing_scope") for _ in range(4)]
    assert "missing_scope" in gateway.ask(*thread, "and now?").text
    gateway.slack.faults.clear()
    prompt = gateway.ask(*thread, "try again")
    for once in (METRIC, "Rolled back to v3", "and now?"):
        assert prompt.conversation.count(once) == 1


@pytest.mark.parametrize("is_first", [True, False])
@pytest.mark.slow
def test_a_failed_turn_loses_nothing(gateway, is_first):
    thread = gateway.slack.thread(alarm())
    if not is_first:
        gateway.ask(*thread, "what broke?")
    gateway.slack.post(*thread, app("Rolled back to v3"))
    gateway.model.refusal = "the model refuses this request"
    failed_turn(gateway, thread, "and now?")
    gateway.model.refusal = None
    prompt = gateway.ask(*thread, "try again")
    # Older versions store a failed turn twice, question and all.
    copies = max(prompt.conversation.count("and now?"), 1)
    assert prompt.conversation.count(METRIC) == (copies if is_first else 1)
    assert prompt.conversation.count("Rolled back to v3") == copies


def test_a_command_loses_nothing(gateway, thread):
    gateway.slack.post(*thread, app("Rolled back to v3"))
    gateway.command(*thread, "status")
    prompt = gateway.ask(*thread, "and now?")
    assert prompt.conversation.count("Rolled back to v3") == prompt.conversation.count(METRIC) == 1


def test_what_an_undone_turn_was_told_is_told_again(gateway, thread):
    gateway.slack.post(*thread, app("Rolled back to v3"))
    gateway.ask(*thread, "and now?")
    gateway.command(*thread, "undo")
    prompt = gateway.ask(*thread, "once more")
    assert "Rolled back to v3" in prompt.text
    assert prompt.conversation.count("Rolled back to v3") == prompt.conversation.count(METRIC) == 1


@pytest.mark.slow
def test_a_retried_turn_is_not_told_twice(gateway, thread):
    gateway.slack.post(*thread, app("Rolled back to v3"))
    gateway.ask(*thread, "and now?")
    earlier = len(gateway.model.prompts)
    gateway.model.script.append(("slack_read", {"target": gateway.slack.thread(said("elsewhere"))[0]}))
    gateway.command(*thread, "retry")
    prompt = gateway.wait_for(
        lambda: next((p for p in gateway.model.prompts[earlier:] if p.results), None), "it"
    )
    assert prompt.conversation.count("Rolled back to v3") == prompt.conversation.count(METRIC) == 1
    assert "> elsewhere" in prompt.result_texts[0]


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1)], ids=["in order", "overtaken"])
@pytest.mark.slow
def test_a_burst_of_questions_shows_each_once(gateway, order):
    thread, questions = gateway.slack.thread(alarm()), [f"question {word}?" for word in ("one", "two", "six")]
    gateway.slack.latency = 0.03
    posted = [
        gateway.slack.post(*thread, typed(ASKER, f"<@U0HERMES001> {question}")) for question in questions
    ]
    for number in order:
        gateway.slack.announce(thread[0], posted[number])
    gateway.wait_for_reply(*thread, "Answer number")
    gateway.wait_for(lambda: time.monotonic() - gateway.slack.last_call > 1, "the last turn to end")
    conversation = gateway.ask(*thread, "all clear?").conversation
    assert [conversation.count(once) for once in (METRIC, *questions)] == [1, 1, 1, 1], conversation


@pytest.mark.slow
def test_a_slow_read_does_not_let_a_later_follow_up_overtake(gateway, thread):
    slack, model = gateway.slack, gateway.model
    if gateway.minor < 21:
        pytest.skip("the graft reads for a running turn only from 0.21")
    model.may_answer.clear()
    gateway.send(*thread, typed(ASKER, "<@U0HERMES001> slow question"))
    gateway.prompt_with("slow question", len(model.prompts))
    gateway.settle()
    slack.latency = 1
    gateway.send(*thread, typed(ASKER, "<@U0HERMES001> scale up"))
    time.sleep(0.5)
    slack.latency = 0
    gateway.send(*thread, typed(ASKER, "<@U0HERMES001> no, roll back"))
    gateway.settle(1.5)
    model.may_answer.set()
    gateway.wait_for(lambda: model.prompts[-1].answer in str(slack.threads[thread]), "the answer")
    gateway.settle(1)
    conversation = gateway.ask(*thread, "all clear?").conversation
    assert re.findall("scale up|no, roll back", conversation) == ["scale up", "no, roll back"], conversation


def test_messages_behind_a_busy_turn_lose_nothing(gateway, thread):
    model = gateway.model
    model.may_answer.clear()
    gateway.send(*thread, typed(ASKER, "<@U0HERMES001> slow question"))
    gateway.prompt_with("slow question", len(model.prompts))
    for step in ("alpha", "beta"):
        gateway.slack.post(*thread, app(f"update {step}"))
        gateway.send(*thread, typed(ASKER, f"<@U0HERMES001> follow-up {step}"))
        time.sleep(0.7)
    model.may_answer.set()
    gateway.wait_for(lambda: "follow-up beta" in model.prompts[-1].conversation, "the last follow-up")
    gateway.wait_for_reply(*thread, model.prompts[-1].answer)
    if gateway.minor != 20:
        assert "update beta" in model.prompts[-1].conversation
    final = gateway.ask(*thread, "all clear?")
    for once in (METRIC, "update alpha", "update beta", "follow-up beta"):
        assert final.conversation.count(once) == 1, once
    assert "follow-up alpha" in final.conversation


@pytest.mark.parametrize("cause", ["overflow", pytest.param("command", marks=pytest.mark.exhaustive)])
@pytest.mark.slow
def test_compression_does_not_cause_a_resend(gateway, thread, cause):
    if cause == "command" and gateway.minor == 17:
        pytest.skip("this Hermes discards the result of /compress")
    for number in range(12):
        gateway.slack.post(*thread, app(f"update {number}: " + "padding " * 2000))
        gateway.ask(*thread, "go on" if number == 1 else f"question {number}")
    # The same words as in a turn that is about to be summarised away.
    gateway.ask(*thread, "go on")
    if cause == "command":
        gateway.command(*thread, "compress")
    else:
        gateway.model.refusal, gateway.model.refusals_left = TOO_LONG, 1
        gateway.send(*thread, typed(ASKER, "<@U0HERMES001> one too many"))
        gateway.wait_for(lambda: "CONTEXT COMPACTION" in gateway.model.prompts[-1].conversation, "a retry")
        gateway.wait_for_reply(*thread, gateway.model.prompts[-1].answer)
    gateway.slack.post(*thread, app("Rolled back to v3"))
    prompt = gateway.ask(*thread, "and now?")
    assert "CONTEXT COMPACTION" in prompt.conversation
    assert "Rolled back to v3" in prompt.text
    assert not any(held in prompt.text for held in (METRIC, "padding", "go on"))


def test_our_record_holds_no_text_and_without_it_the_thread_is_resent(gateway, thread):
    path = ledger_of(gateway, thread)
    assert not any(word in path.read_text() for word in ("looking", "broke", "orders", "graph", "Tomas"))
    path.unlink()
    prompt = gateway.ask(*thread, "and now?")
    assert METRIC in prompt.text
