"""Transcripts, emails, huddles and canvases, whose content is elsewhere than in their own download."""

import pytest
from aiohttp.web import Response

from slack_context import Settings
from slack_context.hermes.rehearsal.slack import png

from ..support.messages import OUTSIDER, TOMAS, forward, said

CUES = b"""\xef\xbb\xbfWEBVTT\r
\r
NOTE made by a machine\r
\r
1\r
00:00.000 --> 00:03.000 align:start\r
- Here is the bug.\r
\r
01:10.000 --> 01:14.000\r
<v Mira>It needs <i>two</i>\r
coupons &amp; a cart.</v>\r
"""
WHOLE = "> Here is the bug.\n> Mira: It needs two coupons & a cart.\n"


def clip(desk, has_more=True, **fields):
    transcription = {"status": "complete", "preview": {"content": "Here is the bug.", "has_more": has_more}}
    fields = {"vtt": desk.host(CUES), "transcription": transcription, "size": 10**9} | fields
    return desk.upload("repro.mp4", b"\0\0\0 ftypmp42", "video/mp4", duration_ms=80_000, **fields)


def email(desk, *attachments, **fields):
    listed = [
        {"filename": name, "mimetype": mimetype, "size": len(content), "url": desk.host(content)}
        for name, mimetype, content in attachments
    ]
    fields = {"subject": "Nightly", "plain_text": "See attached.", "attachments": listed} | fields
    return desk.upload("Nightly", b"<html><p>The whole body.</p>", "text/html", mode="email", **fields)


def canvas(desk, body, **fields):
    page = f"<div class='quip-canvas-content'>{body}</div>".encode()
    return desk.upload("Plan", page, "application/vnd.slack-docs", **{"mode": "quip"} | fields)


def picture_tag(file):
    address, mark = (
        f"/collab-slack-blob/AB1/{file['id']}?size_name=a",
        f"_SLACK_FILE_ALT_PLACEHOLDER_{file['id']}",
    )
    return f"<img src='{address}' alt='chart.png{mark}'></img>"


def stub(file):
    return {"id": file["id"], "mode": "file_access", "file_access": "check_file_info"}


def shared_elsewhere(desk, file):
    desk.slack.thread(said("", files=[file]), channel=desk.slack.add_channel("board", private=True))
    return file


ROWS = ("failures.csv", "text/csv", b"job,failed\nsync,37")


async def test_a_clips_whole_transcript_is_read_and_never_its_bytes(desk):
    file = clip(desk)
    read, asked = await desk.read(file), await desk.ask(target=file["id"])
    assert WHOLE in read.text and WHOLE in asked.text
    assert "[video: repro.mp4, 1:20]" in read.text and read.text.count("Here is the bug") == 1
    assert not any(file["id"] in path for path in desk.downloads)
    assert len(asked.to_openai()) == 1


async def test_a_transcript_that_the_record_holds_whole_costs_no_download(desk):
    assert "Here is the bug." in (await desk.read(clip(desk, has_more=False))).text
    assert desk.downloads == []


async def test_a_transcript_that_fails_gives_its_start_and_a_way_to_the_rest(desk):
    file = clip(desk)
    desk.slack.faults[file["vtt"].removeprefix("https://files.slack.com")].append(Response(status=503))
    context = await desk.read(file)
    assert "Here is the bug." in context.text and "only the start of its transcript" in context.text
    assert WHOLE in (await desk.ask(**context.left_out[0].fetch)).text


async def test_a_video_without_a_transcript_says_so(desk):
    desk.post(file := clip(desk, vtt=None, transcription=None))
    assert "Slack has no transcript" in (await desk.ask(target=file["id"])).text
    assert desk.downloads == []


async def test_slack_connect_stubs_give_the_transcript_the_email_and_its_attachments(desk):
    text = (await desk.read(stub(clip(desk)), stub(email(desk, ROWS)))).text
    assert WHOLE in text and "[email: Nightly]" in text and "See attached." in text and "sync,37" in text


async def test_an_emails_attachments_share_the_limits_and_each_can_be_asked_for(desk):
    desk.options["settings"] = Settings(max_files=1)
    file = email(desk, ROWS, ("graph.png", "image/png", png()), ("notes.txt", "text/plain", b"second file"))
    context = await desk.read(file)
    assert [item.name for item in context.media] == ["failures.csv", "graph.png"]
    assert context.text.count("See attached.") == 1 and "sync,37" in context.text
    (over,) = context.left_out
    assert "second file" in (await desk.ask(**over.fetch)).text
    assert "no such attachment" in (await desk.ask(target=f"{file['id']}/4")).text


async def test_the_tool_opens_an_email_with_its_attachments_within_its_budget(desk):
    long = [(f"{n}.log", "text/plain", f"line of log {n}\n".encode() * 3000) for n in range(40)]
    desk.post(file := email(desk, ROWS, *long, plain_text="word " * 9000))
    context = await desk.ask(target=file["id"])
    assert "sync,37" in context.text and len(context.text) <= Settings().max_chars
    assert "line of log" in (await desk.ask(**context.left_out[-1].fetch)).text


async def test_an_email_whose_record_has_only_a_preview_is_downloaded(desk):
    text = (await desk.read(email(desk, ROWS, plain_text=None, preview_plain_text="The who"))).text
    assert "> The whole body." in text and text.count("sync,37") == 1


async def test_an_attachment_is_guarded_as_its_email_is(desk):
    secret = shared_elsewhere(desk, email(desk, ROWS, user=OUTSIDER))
    forwarded = await desk.read(attachments=[forward("fyi", files=[secret])])
    asked = await desk.ask(target=f"{secret['id']}/1")
    assert "may not be read from here" in forwarded.text and "may not be read from here" in asked.text
    outside = email(desk, attachments=[{"filename": "a.csv", "url": "https://example.com/a.csv"}])
    assert "not hosted by Slack" in (await desk.read(outside)).text
    assert desk.downloads == []


async def test_a_huddles_notes_are_opened_if_they_may_be_read(desk):
    notes = canvas(desk, "<p>Roll back at noon</p>", channels=[desk.channel])
    secret = shared_elsewhere(desk, canvas(desk, "<p>Layoffs</p>", user=OUTSIDER))
    text = (await desk.read(room={"has_ended": True, "attached_file_ids": [notes["id"], secret["id"]]})).text
    assert "[attached file: Plan, which reads:]\n> Roll back at noon" in text
    assert "Layoffs" not in text and "may not be read from here" in text


async def test_a_canvas_reads_as_it_looks_and_names_no_private_channel(desk):
    public, private = desk.slack.add_channel("deploys"), desk.slack.add_channel("board", private=True)
    chips = [f"<a>@{TOMAS}</a>", f"<a>#{public}</a>", f"<a>#{private}</a>", "<a>F0OTHER0001</a>"]
    chips.append("<img src='https://emoji.slack-edge.com/1.png' alt='warning' data-is-slack>:warning:</img>")
    line = " ".join(f"<control data-remapped='true'>{chip}</control>" for chip in chips)
    text = (await desk.read(canvas(desk, f"<p>{line}</p>"))).text
    assert f"> @Tomas ({TOMAS}) #deploys ({public}) #{private} [file: F0OTHER0001] :warning:\n" in text


@pytest.mark.parametrize("owner", [TOMAS, "U0EDITOR001"])
async def test_a_canvass_picture_opens_though_it_is_shared_nowhere(desk, owner):
    picture = desk.upload("chart.png", png(3), "image/png", user=owner)
    file = canvas(desk, picture_tag(picture), editors=["U0EDITOR001"])
    target = f"{file['id']}/{picture['id']}"
    assert f"> [image: chart.png; target={target}]\n" in (await desk.read(file)).text
    assert [item.data for item in (await desk.ask(target=target)).media] == [png(3)]


@pytest.mark.parametrize(
    "trick",
    ["not shown", "only described", "a stranger's", "from a private channel", "no canvas", "hidden canvas"],
)
async def test_a_canvas_opens_no_other_file(desk, trick):
    picture = desk.upload(
        "chart.png", png(3), "image/png", user=OUTSIDER if trick == "a stranger's" else TOMAS
    )
    if trick == "from a private channel":
        shared_elsewhere(desk, picture)
    body = {
        "not shown": "",
        "only described": picture_tag(picture).replace("src='", "src='https://example.com"),
    }
    mode = "hosted" if trick == "no canvas" else "quip"
    file = canvas(desk, body.get(trick, picture_tag(picture)), mode=mode, filetype="quip")
    shared_elsewhere(desk, file) if trick == "hidden canvas" else desk.post(file)
    context = await desk.ask(target=f"{file['id']}/{picture['id']}")
    assert context.media == () and "may not be read from here" in context.text


async def test_a_permalink_with_a_segment_before_archives_is_followed(desk):
    _, ts = desk.slack.thread(said("the key rotates at noon"), channel=desk.channel)
    link = f"https://example.enterprise.slack.com/x-p1-2-3/archives/{desk.channel}/p{ts.replace('.', '')}"
    thread = desk.post()
    question = desk.slack.ask(*thread, f"see <{link}>", user=TOMAS)
    assert "rotates at noon" in (await desk.reader.read(*thread, trigger=question)).text
