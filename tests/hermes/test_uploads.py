"""Files on the question itself come as they do earlier in a thread: once, and never worse than in stock."""

import base64
import io
import zipfile

import pytest
from aiohttp import web
from PIL import Image

from slack_context.hermes.rehearsal.gateway import typed
from slack_context.hermes.rehearsal.slack import ASKER, png

from ..support.fakes import error
from ..support.messages import alarm

SVG = b'<svg xmlns="http://www.w3.org/2000/svg"><text>gateway to database</text></svg>'
CANVAS = b"<html><body><h1>Runbook</h1><p>Drain the queue first</p></body></html>"
DOCX = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
WORD_BODY = (
    '<w:document xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main">'
    "<w:body><w:p><w:r><w:t>Rotate the keys</w:t></w:r></w:p></w:body></w:document>"
)
LEGACY_CSV = "ville;propriétaire;état\nOrléans;Hélène Lefèvre;déjà réglé\nBesançon;François;à vérifier\n" * 3


def picture(kind, size=(60, 40)):
    Image.new("RGB", size, "teal").save(data := io.BytesIO(), kind)
    return data.getvalue()


def sizes(prompt):
    return [Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))).size for url in prompt.images]


def ask_with(gateway, *files, root=None):
    thread, earlier = gateway.slack.thread(root or alarm()), len(gateway.model.prompts)
    gateway.send(*thread, typed(ASKER, "<@U0HERMES001> see these") | {"files": list(files)})
    prompt = gateway.prompt_with("see these", earlier)
    gateway.wait_for_reply(*thread, prompt.answer)
    return thread, prompt


def test_what_hermes_cannot_open_is_opened_and_the_rest_is_left_to_it(gateway):
    slack = gateway.slack
    log = "".join(f"line {number} of the log\n" for number in range(2_000))
    thumbnail = slack.upload("thumb.png", png(7))["url_private"]
    thread, prompt = ask_with(
        gateway,
        slack.upload("photo.heic", b"\0\0\0\x18ftypheic" + bytes(99), "image/heic", thumb_1024=thumbnail),
        slack.upload("app.log", log.encode(), "text/plain"),
        slack.upload("diagram.svg", SVG, "image/svg+xml"),
        slack.upload("plain.png", picture("PNG"), "image/png"),
        slack.upload("Runbook", CANVAS, "application/vnd.slack-docs", filetype="quip", mode="quip"),
        slack.upload("villes.csv", LEGACY_CSV.encode("cp1252"), "text/csv"),
    )
    facts = ["line 1000 of the log", "gateway to database", "Drain the queue first"]
    assert [prompt.text.count(fact) for fact in (*facts, "Orléans")] == [1, 1, 1, 3]
    # Before 0.18, Hermes takes every file beside an image for an image, the log too.
    assert gateway.minor < 18 or sizes(prompt) == [(64, 64), (60, 40)]
    assert not any(words in prompt.text for words in ("scope", "binary format", "<h1>"))
    later = gateway.ask(*thread, "and now?")
    assert (later.images, [later.conversation.count(fact) for fact in facts]) == ([], [1, 1, 1])


@pytest.mark.slow
@pytest.mark.usually_on("0.22")
def test_a_large_image_is_made_to_fit_and_none_is_lost_to_the_limit(gateway):
    if gateway.minor < 17:
        pytest.skip("this Hermes comes without Pillow")
    slack = gateway.slack
    tiff = slack.upload("scan.tiff", picture("TIFF"), "image/tiff")
    _, prompt = ask_with(gateway, tiff, slack.upload("wide.png", picture("PNG", (3000, 1500))))
    assert sizes(prompt) == [(60, 40), (2000, 1000)]
    shots = [slack.upload("shot.png", picture("PNG", (2400, 1200 + number))) for number in range(6)]
    _, prompt = ask_with(gateway, *shots, root=alarm(files=[slack.upload("graph.png")]))
    assert len(prompt.images) == 7
    assert "not attached" not in prompt.text


@pytest.mark.slow
@pytest.mark.usually_on("0.22")
def test_hermess_copy_stays_if_ours_fails_and_ours_comes_if_only_the_thread_fails(gateway):
    slack = gateway.slack
    sheet = slack.upload("villes.csv", LEGACY_CSV.encode("cp1252"), "text/csv")
    slack.faults[sheet["url_private"].partition(".com")[2]] += [
        None,
        *(web.Response(status=403) for _ in range(3)),
    ]
    assert "villes.csv'" in ask_with(gateway, sheet)[1].text
    slack.faults["conversations.replies"].append(error("missing_scope"))
    assert "gateway to database" in ask_with(gateway, slack.upload("a.svg", SVG, "image/svg+xml"))[1].text


@pytest.mark.slow
@pytest.mark.usually_on("0.22")
def test_a_documents_text_comes_once_and_a_video_is_left_to_hermes(gateway):
    if gateway.minor < 19:
        pytest.skip("this Hermes has no converter")
    with zipfile.ZipFile(document := io.BytesIO(), "w") as archive:
        archive.writestr("word/document.xml", WORD_BODY)
    slack = gateway.slack
    files = [
        slack.upload("plan.docx", document.getvalue(), DOCX),
        slack.upload("demo.mp4", bytes(99), "video/mp4"),
    ]
    text = ask_with(gateway, *files)[1].text
    assert [text.count(words) for words in ("Rotate the keys", "binary format", "not attached")] == [1, 0, 0]
    assert "video attachment" in text
