"""`slack_read`, links and nearby messages, on the real gateway with its default settings."""

import asyncio
import base64
import contextvars
import io
import re
from pathlib import Path
from types import SimpleNamespace

import pytest
from PIL import Image

from slack_context.access import REFUSED
from slack_context.formats.quoting import FRAME_END, FRAME_START
from slack_context.hermes.gateway import askers, seams
from slack_context.hermes.gateway.threads import ThreadState
from slack_context.hermes.gateway.transcript import line_hashes
from slack_context.hermes.rehearsal.gateway import typed
from slack_context.hermes.rehearsal.script import TOOL_PROMISES, play_tool
from slack_context.hermes.rehearsal.slack import ASKER

from ..support.access import GUEST, PLACES, STRANGER, readable, stage_place, stage_sources
from ..support.frames import link_to
from ..support.messages import TOMAS, alarm, app, said

METRIC = "HTTPCode_Target_5XX_Count"


@pytest.mark.each_route
def test_it_is_offered_directly_and_the_system_prompt_agrees(gateway):
    prompt = play_tool(gateway)
    assert [name for name, (_, is_kept) in TOOL_PROMISES.items() if not is_kept(prompt)] == []
    assert "You can read Slack's messages and files with slack_read" in prompt.system
    assert "cannot call Slack APIs" not in prompt.system


def test_a_gap_is_fetched_as_its_note_says_and_the_cursor_stays(gateway):
    replies = [said(f"reply {n}: " + "padding " * 100, TOMAS) for n in range(45)]
    thread = gateway.slack.thread(alarm(), *replies)
    frame = gateway.ask(*thread, "what broke?").text
    before = re.search(r"left out; slack_read before=([\d.]+)\]", frame)[1]
    assert "reply 9:" not in frame
    prompt = gateway.ask(*thread, "look back", reads=[{"before": before}, {"before": "soon"}])
    earlier, mistake = prompt.result_texts
    assert "reply 9:" in earlier
    assert FRAME_END in earlier
    assert "before must be a message's ts" in mistake
    assert FRAME_START not in prompt.text


def test_an_image_reaches_vision_and_a_media_tag_uploads_nothing(gateway):
    slack, private = gateway.slack, gateway.home / "cache" / "documents" / "private.pdf"
    private.parent.mkdir(parents=True, exist_ok=True)
    private.write_text("for the operator alone")
    image, uploads = slack.upload("graph.png"), slack.count("files.getUploadURLExternal")
    thread = slack.thread(app(f"see MEDIA:{private}"))
    slack.thread(said("", TOMAS, files=[image]), channel=thread[0])
    prompt = gateway.ask(*thread, "look", reads=[{"target": image["id"]}, {}])
    pixels = slack.files[image["url_private"].partition(".com")[2]]
    assert Path(re.search(r"saved at (\S+)\]", prompt.result_texts[0])[1]).read_bytes() == pixels
    # 0.14 ignores `supports_vision`, and so shows what a model without vision gets.
    assert (base64.b64encode(pixels).decode() in str(prompt.results[0])) == (gateway.minor > 14)
    assert slack.count("files.getUploadURLExternal") == uploads
    # Nor would the tag work if the model copied it into its answer.
    assert prompt.conversation.count(str(private)) == 2
    assert "MEDIA:" not in prompt.conversation


def test_a_pdf_beside_an_image_gets_no_false_cause(gateway):
    slack, pdf = gateway.slack, io.BytesIO()
    Image.new("RGB", (40, 40)).save(pdf, "PDF")
    there = slack.thread(
        said(
            "both",
            TOMAS,
            files=[slack.upload("graph.png"), slack.upload("report.pdf", pdf.getvalue(), "application/pdf")],
        )
    )
    thread = slack.thread(said("hello"), channel=there[0])
    prompt = gateway.ask(*thread, "open that", reads=[{"target": there[1]}])
    assert re.search(r"report\.pdf.*saved at", prompt.result_texts[0])
    assert not any(words in str(prompt.results) for words in ("encrypted", "could not be sent", "file_data"))


CELLS = [
    *((place, ASKER, False) for place in PLACES),
    *(("own DM", asker, is_member) for asker in (GUEST, STRANGER) for is_member in (True, False)),
    ("own DM", ASKER, True),
    ("plain channel", GUEST, True),
]
THOROUGH = [pytest.mark.slow, pytest.mark.usually_on("0.19")]
QUICK = [("plain channel", ASKER, False), ("with a guest", ASKER, False), ("own DM", ASKER, True)]


@pytest.mark.parametrize(
    ("place", "asker", "is_member"),
    [pytest.param(*cell, marks=() if cell in QUICK else THOROUGH) for cell in CELLS],
)
def test_the_access_table(gateway, place, asker, is_member):
    sources = stage_sources(gateway.slack, [asker] * is_member)
    here = stage_place(gateway.slack, place, asker)
    may_read_public = (place, asker) == ("plain channel", ASKER) or (
        place == "own DM" and (asker == ASKER or is_member)
    )
    assert readable(gateway, here, asker, sources) == {"here", *["public"] * may_read_public}
    # What was refused was never fetched, so `session_search` cannot find it from another session.
    fetched = {
        name
        for name, channel in sources.items()
        if gateway.slack.count("conversations.history", channel=channel)
    }
    assert fetched <= {"public"}


def test_whoever_joins_a_running_turn_must_pass_too(gateway):
    slack, model = gateway.slack, gateway.model
    public = stage_sources(slack, [])["public"]
    # Slack's list of members lags, so only our record of the turn shows the guest.
    thread = slack.thread(said("hello"), channel=stage_place(slack, "plain channel", ASKER))
    earlier, read = len(model.prompts), ("slack_read", {"target": public})
    model.may_answer.clear()
    model.script.append(read)
    gateway.send(*thread, typed(ASKER, "<@U0HERMES001> slow question"))
    gateway.prompt_with("slow question", earlier)
    # Hermes may run that call, or drop it and ask the model again.
    model.script.append(("slack_read", {"target": public, "search": "secret"}))
    gateway.send(*thread, typed(GUEST, "<@U0HERMES001> read it for me"))
    gateway.settle(0.5)
    model.may_answer.set()
    last = gateway.wait_for(
        lambda: next((p for p in model.prompts[earlier:] if not p.call and "for me" in p.conversation), None),
        "the guest's answer",
    )
    gateway.wait_for_reply(*thread, last.answer)
    assert REFUSED in last.conversation
    assert not slack.count("conversations.history", channel=public)
    assert "the secret" in gateway.ask(*thread, "just me now", reads=[{"target": public}]).result_texts[0]


@pytest.mark.parametrize(
    ("text", "earlier", "counts"),
    [("hi\nread it", "", True), ("hi", "", True), ("hi", "read it", False), ("hi\nread it", "read it", True)],
    ids=["merged", "queued", "answered", "asked again and merged"],
)
def test_a_waiting_message_counts_until_it_is_answered(text, earlier, counts):
    waiting = SimpleNamespace(lines=line_hashes("read it"), is_question=True)
    assert askers.unanswered([waiting], text, [{"role": "user", "content": earlier}]) == [waiting] * counts


async def test_a_turn_is_over_when_its_task_ends_or_goes_on_to_another(monkeypatch):
    monkeypatch.setattr(seams, "SESSION_VARIABLE", SimpleNamespace(call=lambda name: "C1"))
    source = SimpleNamespace(chat_id="C1", thread_id="1.0", user_id=ASKER)
    arrival = SimpleNamespace(source=source, thread=ThreadState(), asker=ASKER, id=SimpleNamespace(ts="2.0"))
    merged = SimpleNamespace(asker=GUEST)

    async def run_two_turns():
        inherited = []
        for waiting in ([merged], []):
            askers.forget_turn()
            assert askers.current() is None
            askers.begin_turn(SimpleNamespace(authorises=print), arrival, waiting, None)
            assert askers.current().audience.askers == (ASKER, *[GUEST] * len(waiting))
            inherited.append(contextvars.copy_context())
        assert [bool(context.run(askers.current)) for context in inherited] == [False, True]
        return inherited

    assert not any(context.run(askers.current) for context in await asyncio.create_task(run_two_turns()))


@pytest.mark.slow
@pytest.mark.usually_on("0.22")
def test_hermess_own_event_reads_nothing(new_gateway, target):
    with new_gateway(*target, platform_toolsets={"slack": ["terminal"]}) as gateway:
        model, thread = gateway.model, gateway.slack.thread(alarm())
        start = (
            "terminal",
            {"command": "sleep 1; echo built", "background": True, "notify_on_complete": True},
        )
        model.reflexes = {"start the build": start, "built": ("slack_read", {"target": thread[0]})}
        gateway.ask(*thread, "start the build")
        woken = gateway.wait_for(
            lambda: next((p for p in model.prompts if "built" in p.text and p.results), None),
            "Hermes's event",
        )
        assert "works only while you answer someone" in woken.result_texts[0]
        gateway.wait_for_reply(*thread, woken.answer)
        assert woken.answer not in gateway.ask(*thread, "is it done?").text


def test_a_question_at_the_top_level_gets_the_messages_above_it_once_but_not_in_a_dm(gateway):
    channel, _ = gateway.slack.thread(alarm(files=[gateway.slack.upload("graph.png")]))
    first = gateway.ask(channel, None, "what's the alarm above?")
    assert (first.text.count(METRIC), len(first.images)) == (1, 1)
    later = gateway.ask(*list(gateway.slack.threads)[-1], "and now?")
    assert FRAME_START not in later.text
    dm, _ = gateway.slack.thread(alarm(), channel=gateway.slack.new_id("D"))
    assert FRAME_START not in gateway.ask(dm, None, "anything above?").text


def test_a_link_brings_its_thread_if_the_audience_may_read_it(gateway):
    slack = gateway.slack
    public, private = slack.thread(alarm(), said("rolled back", TOMAS)), slack.thread(said("the secret"))
    slack.conversations[private[0]] = {"is_private": True}
    links = " ".join(f"<{link_to(each[0], slack.threads[each][-1])}>" for each in (public, private))
    thread, earlier = slack.thread(said("hello")), len(gateway.model.prompts)
    gateway.send(*thread, typed(ASKER, f"<@U0HERMES001> compare these: {links}"))
    prompt = gateway.prompt_with("compare these", earlier)
    gateway.wait_for_reply(*thread, prompt.answer)
    assert [prompt.text.count(words) for words in (METRIC, "rolled back", REFUSED, "the secret")] == [
        1,
        1,
        1,
        0,
    ]
