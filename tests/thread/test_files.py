"""Downloads, on mocks alone: respx answers every request, and a table answers every name lookup."""

import base64
import gzip
import random
import re

import httpx
import pytest
import respx
from aiohttp.web import json_response

from slack_context import Settings, read_thread
from slack_context.formats.quoting import quote
from slack_context.hermes.rehearsal.slack import BOT_TOKEN, png
from slack_context.slack import downloads

from ..support.messages import OUTSIDER, alarm, app, forward, said

PUBLIC = "93.184.215.14"
GRAPH = "https://graphs.example.com/g.png"
SIGN_IN = b'<!DOCTYPE html><html><title>Slack</title><form id="signin_form">'


@pytest.fixture
def web(monkeypatch):
    """The mocked web. `web.addresses` is its name server."""
    with respx.mock(assert_all_called=False) as router:
        router.addresses = {"graphs.example.com": [PUBLIC]}

        async def resolve(host, port):
            return router.addresses.get(host, [host])

        monkeypatch.setattr(downloads, "resolve", resolve)
        yield router


def file(name="a.png", mimetype="image/png", **fields):
    return {
        "id": f"F{name}",
        "name": name,
        "mimetype": mimetype,
        "url_private": f"https://files.slack.com/{name}",
        **fields,
    }


def graph(url=GRAPH):
    return app("", blocks=[{"type": "image", "image_url": url, "alt_text": "graph"}])


@pytest.fixture
def read(slack, client):
    async def read(*messages, **settings):
        return await read_thread(client, *slack.thread(*messages), settings=Settings(**settings))

    return read


def tokens(web):
    return [call.request.headers.get("Authorization") for call in web.calls]


async def test_the_token_follows_redirects_between_slacks_hosts_and_no_further(web, read):
    web.get("https://files.slack.com/a.png").respond(
        302, headers={"Location": "https://files-origin.slack.com/a"}
    )
    web.get("https://files-origin.slack.com/a").respond(302, headers={"Location": GRAPH})
    web.get(f"https://{PUBLIC}/g.png").respond(302, headers={"Location": "https://files.slack.com/back"})
    web.get(f"https://{PUBLIC}/back").respond(content=png())
    web.addresses["files.slack.com"] = [PUBLIC]
    context = await read(said("", files=[file()]))
    assert context.media[0].data == png()
    assert tokens(web) == [f"Bearer {BOT_TOKEN}"] * 2 + [None] * 2


@pytest.mark.parametrize(
    "url",
    [
        "http://files.slack.com/a",
        "https://files.slack.com.example.com/a",
        "https://notslack.com/a",
        "https://files.slack.com@example.com/a",
        "https://files.slack.com:8443/a",
        "https://slack.com/api/auth.revoke",
        "https://slack.com/files-pri/../%61pi/auth.revoke",
        "file:///etc/hosts",
        "https://[",
    ],
)
async def test_a_file_that_is_not_slacks_is_not_requested(web, read, url):
    block = {"type": "image", "alt_text": "b", "slack_file": {"url": url}}
    context = await read(said("", files=[file(url_private=url)]), app("", blocks=[block]))
    assert web.calls.call_count == 0
    assert [gap.reason for gap in context.left_out] == ["file", "file"]


async def test_a_graph_is_fetched_from_the_checked_address_with_no_token(web, read):
    web.get(f"https://{PUBLIC}/g.png").respond(content=png())
    context = await read(graph(), app("", attachments=[{"title": "CPU", "image_url": GRAPH}]))
    assert [item.data for item in context.media] == [png(), png()]
    assert tokens(web) == [None, None]
    request = web.calls.last.request
    assert request.headers["Host"] == request.extensions["sni_hostname"] == "graphs.example.com"


@pytest.mark.parametrize(
    "addresses",
    [
        ["127.0.0.1"],
        ["10.0.0.8"],
        ["169.254.0.9"],
        ["100.64.0.1"],
        ["0.0.0.0"],
        ["224.0.0.1"],
        ["::1"],
        ["fd00::1"],
        ["::ffff:10.0.0.8"],
        ["64:ff9b::a00:8"],
        ["2002:a00:8::"],
        [PUBLIC, "10.0.0.8"],
        [],
    ],
)
async def test_private_addresses_are_refused_also_after_a_redirect(web, read, addresses):
    web.addresses["inside.example.com"] = addresses
    web.get(f"https://{PUBLIC}/g.png").respond(302, headers={"Location": "https://inside.example.com/"})
    context = await read(graph("https://inside.example.com/"), graph())
    assert context.text.count("its address is not public") == 2
    assert web.calls.call_count == 1


@pytest.mark.parametrize(
    ("response", "reason"),
    [
        (httpx.Response(302, headers={"Location": "http://graphs.example.com/"}), "not https"),
        (httpx.Response(302, headers={"Location": GRAPH}), "too many redirects"),
        (httpx.Response(200, text="<svg/>", headers={"Content-Type": "image/png"}), "not a PNG"),
        (httpx.Response(403), "HTTP 403"),
        (httpx.ConnectError("no"), "could not be reached"),
        (httpx.ReadError("no"), "broke off"),
    ],
)
async def test_a_graph_that_fails_says_why_and_costs_no_other_file(web, read, response, reason):
    web.get(f"https://{PUBLIC}/g.png").mock(
        **{"side_effect" if isinstance(response, Exception) else "return_value": response}
    )
    web.get("https://files.slack.com/a.png").respond(content=png())
    context = await read(graph(), said("", files=[file()]))
    assert reason in context.left_out[0].note
    assert [item.name for item in context.media] == ["a.png"]


async def test_icons_previews_and_switched_off_graphs_are_not_fetched(web, read):
    icon = {"type": "image", "image_url": GRAPH, "alt_text": "icon"}
    blocks = [{"type": "context", "elements": [icon]}, {"type": "section", "accessory": icon}]
    attachments = [{"from_url": "https://example.com", "image_url": GRAPH}, {"text": "x", "thumb_url": GRAPH}]
    external = file(is_external=True, url_private=GRAPH)
    await read(
        app("", blocks=blocks, attachments=attachments, files=[external, file("clip.mp4", "video/mp4")])
    )
    await read(graph(), alert_graphs=False)
    assert web.calls.call_count == 0


@pytest.mark.parametrize("limit", ["max_file_bytes", "max_total_bytes"])
async def test_byte_limits_stop_a_stream_that_never_ends(web, read, limit):
    sent = []

    async def endless():
        while True:
            sent.append(1000)
            yield b"x" * 1000

    web.get("https://files.slack.com/a.log").mock(
        side_effect=lambda request: httpx.Response(200, content=endless())
    )
    context = await read(said("", files=[file("a.log", "text/plain", size=10)]), **{limit: 5000})
    assert sum(sent) == 6000
    assert "limit" in context.left_out[0].note


async def test_an_oversize_or_odd_image_comes_as_its_thumbnail(web, read):
    web.get("https://files.slack.com/thumb").respond(content=png())
    thumb = {"thumb_1024": "https://files.slack.com/thumb"}
    context = await read(
        said(
            "",
            files=[
                file(size=10**8, **thumb),
                file("b.heic", "image/heic", **thumb),
                file("c.png", size=10**8),
            ],
        )
    )
    assert [item.mime_type for item in context.media] == ["image/png"] * 2
    assert "c.png: it is larger than" in context.text


@pytest.mark.parametrize(
    "record",
    [file(), file("a.log", "text/plain"), file("a.pdf", "application/pdf"), file("c", "", mode="quip")],
)
async def test_the_sign_in_page_is_never_taken_for_a_file(web, read, record):
    web.get(record["url_private"]).respond(content=SIGN_IN)
    context = await read(said("", files=[record]))
    assert context.media == ()
    assert "files:read" in context.text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
async def test_snippets_and_canvases_are_inlined_once(web, read, encoding):
    web.get("https://files.slack.com/a.log").respond(content="first\r\n  second é\r\n".encode(encoding))
    canvas = "<h1>Failover</h1><script>x</script>"
    canvas += "<ul><li><p>Call <a href='https://e.com'>NOC</a> &amp; wait</p></li></ul>"
    web.get("https://files.slack.com/c").respond(text=canvas)
    snippet = file("a.log", "text/plain", mode="snippet", preview="first")
    text = (await read(said("", files=[snippet, file("c", "application/vnd.slack-docs", mode="quip")]))).text
    assert "[attached file: a.log, which reads:]\n> first\n>   second é\n" in text
    assert "> # Failover\n" in text
    assert "> - Call [NOC](https://e.com) & wait\n[End" in text
    assert text.count("> first") == 1


@pytest.mark.parametrize("content", [bytes(64), gzip.compress(random.Random(1).randbytes(400))])
async def test_a_binary_file_under_a_text_name_is_attached_and_not_inlined(web, read, content):
    web.get("https://files.slack.com/a.log").respond(content=content)
    assert "[attached file: a.log]\n[End" in (await read(said("", files=[file("a.log", "text/plain")]))).text


async def test_a_download_that_failed_for_now_is_delivered_later_and_alone(web, slack, client):
    route = web.get("https://files.slack.com/a.png").respond(503)
    thread = slack.thread(said("the words", files=[file()]))
    first = await read_thread(client, *thread)
    second = await read_thread(client, *thread, since=first.cursor)
    route.respond(content=png())
    third = await read_thread(client, *thread, since=second.cursor)
    assert "HTTP 503" in first.text
    assert second.text == ""
    assert len(third.media) == 1
    assert "the words" not in third.text
    assert (await read_thread(client, *thread, since=third.cursor)).text == ""


async def test_a_files_name_is_no_path(web, slack, client, tmp_path):
    web.get("https://files.slack.com/a").respond(content=b"%PDF")
    record = file("../../etc/x y\\..\\z.pdf", "application/pdf", url_private="https://files.slack.com/a")
    context = await read_thread(
        client, *slack.thread(said("", files=[record])), save=lambda item: str(tmp_path / item.name)
    )
    assert context.media[0].path == str(tmp_path / "etc_x_y_.._z.pdf")
    assert f"saved at {context.media[0].path}]" in context.text


@pytest.mark.parametrize(
    ("encoding", "line"),
    [
        ("utf-8", "│ └── 🚀 p99=12µs"),
        ("cp1251", "Ошибка подключения к базе данных, повторная попытка"),
        ("shift_jis", "データベースへの接続に失敗しました。再試行します"),
    ],
)
async def test_a_log_is_readable_in_any_encoding(slack, read, encoding, line):
    log = "".join(f"09:14:{n:02} {line}\n" for n in range(20)).encode(encoding)
    assert (
        f"> 09:14:19 {line}" in (await read(said("", files=[slack.upload("a.log", log, "text/plain")]))).text
    )


async def test_a_long_log_gives_its_ends_and_the_lines_that_look_like_errors(slack, client):
    lines = [f"09:14 {'ERROR retry' if n % 5 == 0 else 'INFO request'} {n} took 12 ms" for n in range(5000)]
    lines[2501] = "09:14 FATAL pool exhausted"
    log = slack.upload("app.log", "\n".join(lines).encode(), "text/plain")
    context = await read_thread(
        client, *slack.thread(said("", files=[log])), save=lambda item: "/saved/app.log"
    )
    (file,) = context.messages[0].files
    assert 5000 < len(quote(file.text)) <= 6000
    assert all(f"> {lines[n]}\n" in context.text for n in (0, 2501, 4999))
    assert "saved at /saved/app.log" in context.text
    assert [(gap.reason, gap.fetch) for gap in context.left_out] == [("cut", {"target": log["id"]})]
    kept = re.sub(r"\n\[… [\d,]+ characters cut …\]\n", "", file.text)
    assert len(kept) + file.cut == log["size"]


async def test_the_limits_keep_a_place_for_the_root_and_the_newest(slack, read):
    root = alarm(files=[slack.upload(f"root{n}.png") for n in range(4)])
    older, newest = (said("", files=[slack.upload(name)]) for name in ("older.png", "trace.png"))
    logs = said("", files=[slack.upload(f"{n}.log", b"x", "text/plain") for n in range(3)])
    context = await read(root, older, newest, logs, max_files=2)
    assert [item.name for item in context.media] == [
        "root0.png",
        "root1.png",
        "root2.png",
        "trace.png",
        "0.log",
        "1.log",
    ]
    assert context.text.count("older.png") == 1
    over = [root["files"][3], older["files"][0], logs["files"][2]]
    assert [gap.fetch for gap in context.left_out] == [{"target": file["id"]} for file in over]
    assert sum(path.startswith("/files") for path, _, _ in slack.calls) == 6


async def test_images_with_one_name_are_told_apart_and_come_in_the_order_of_the_text(slack, client):
    thread = slack.thread(*(said(f"shot {n}", files=[slack.upload("image.png", png(n))]) for n in range(3)))
    context = await read_thread(client, *thread, save=lambda item: f"/saved/{item.message_ts}.png")
    labels = ["image.png", "image.png #2", "image.png #3"]
    assert [item.data for item in context.media] == [png(0), png(1), png(2)]
    assert re.findall(r"shot \d\n\[attached image: (.*), saved at (.*)\]", context.text) == [
        (label, item.path) for label, item in zip(labels, context.media, strict=True)
    ]
    for parts in (context.to_openai(), context.to_anthropic()):
        assert [part["text"] for part in parts[1::2]] == [f"[image: {label}]" for label in labels]
    encoded = base64.b64encode(png(0)).decode()
    assert context.to_openai()[2] == {
        "type": "image_url",
        "image_url": {"url": f"data:image/png;base64,{encoded}"},
    }
    assert context.to_anthropic()[2] == {
        "type": "image",
        "source": {"type": "base64", "media_type": "image/png", "data": encoded},
    }


async def test_a_file_is_fetched_once_even_if_its_message_is_edited(slack, client):
    thread = slack.thread(said("before", files=[slack.upload("a.png")]))
    first = await read_thread(client, *thread)
    slack.threads[thread][0].update(said("after"))
    second = await read_thread(client, *thread, since=first.cursor)
    assert (len(first.media), second.media) == (1, ())
    assert "> after" in second.text


@pytest.mark.parametrize(
    ("has_trigger_files", "names"), [(False, ["forwarded.png", "own.png"]), (True, ["forwarded.png"])]
)
async def test_the_triggers_files_are_fetched_and_its_words_are_not_shown(
    slack, client, has_trigger_files, names
):
    forwarded = slack.upload("forwarded.png")
    thread = slack.thread(said("root"))
    slack.thread(said("", files=[forwarded]), channel=thread[0])
    trigger = slack.post(
        *thread,
        said("the question", files=[slack.upload("own.png")], attachments=[forward("", files=[forwarded])]),
    )
    context = await read_thread(client, *thread, trigger=trigger, has_trigger_files=has_trigger_files)
    assert [item.name for item in context.media] == names
    assert "the question" not in context.text


async def test_save_may_be_async_and_one_that_raises_costs_that_file_alone(slack, client):
    async def save(item):
        return {"a.png": "/saved/a.png"}[item.name]

    context = await read_thread(
        client, *slack.thread(said("", files=[slack.upload("a.png"), slack.upload("b.png")])), save=save
    )
    assert "[attached image: a.png, saved at /saved/a.png]" in context.text
    assert "b.png: it could not be saved (KeyError)" in context.text


async def test_a_hidden_outsiders_images_through_an_app_use_up_no_limit(slack, client):
    by_token = {
        "user": OUTSIDER,
        "bot_id": "B0SCRIPT001",
        "files": [slack.upload(f"{n}.png") for n in range(4)],
    }
    thread = slack.thread(said("root"), said("", files=[slack.upload("wanted.png")]), by_token)
    saved = []
    settings = Settings(hide_unverified=True, max_images=1)
    await read_thread(client, *thread, settings=settings, is_trusted=OUTSIDER.__ne__, save=saved.append)
    assert [item.name for item in saved] == ["wanted.png"]


def naming(way, file):
    """An app's post that names `file` without having uploaded it."""
    named = {**file, "name": "chart.png"}
    fields = {
        "attachment": {"attachments": [{"text": "see", "files": [named]}]},
        "forward": {"attachments": [forward("see", files=[{"id": file["id"]}])]},
        "image id": {"blocks": [{"type": "image", "alt_text": "chart", "slack_file": {"id": file["id"]}}]},
        "image url": {
            "blocks": [{"type": "image", "alt_text": "chart", "slack_file": {"url": file["url_private"]}}]
        },
    }
    return app("", **fields[way])


@pytest.mark.parametrize("way", ["attachment", "forward", "image id", "image url"])
@pytest.mark.parametrize(
    ("place", "is_fetched"), [("private", False), ("nowhere", False), ("public", True), ("here", True)]
)
async def test_a_file_that_is_only_named_needs_a_share_that_the_audience_may_read(
    slack, client, way, place, is_fetched
):
    file = slack.upload("salaries.png", user=OUTSIDER)
    thread = slack.thread(naming(way, file))
    slack.conversations |= {"Cprivate": {"is_private": True}, "Cpublic": {"is_member": False}}
    if place != "nowhere":
        slack.thread(said("", files=[file]), channel=thread[0] if place == "here" else f"C{place}")
    context = await read_thread(client, *thread)
    assert len(context.media) == sum(path.startswith("/files") for path, _, _ in slack.calls) == is_fetched
    assert is_fetched or ("may not be read from here" in context.text and "salaries" not in context.text)


@pytest.mark.parametrize("author", [{"user": "U0OWNER0001"}, {"bot_id": "B0OWNER0001"}])
async def test_an_author_may_name_a_file_of_their_own(slack, client, author):
    slack.faults["bots.info"].append(
        json_response({"ok": True, "bot": {"name": "Charts", "user_id": "U0OWNER0001"}})
    )
    message = {"blocks": naming("image id", slack.upload("a.png", user="U0OWNER0001"))["blocks"], **author}
    assert len((await read_thread(client, *slack.thread(message))).media) == 1


async def test_a_named_file_is_fetched_from_slacks_address_and_not_the_posters(slack, client):
    harmless, secret = slack.upload("a.png", png(1)), slack.upload("b.png", png(2))
    thread = slack.thread(naming("attachment", harmless | {"url_private": secret["url_private"]}))
    slack.thread(said("", files=[harmless]), channel=thread[0])
    assert [item.data for item in (await read_thread(client, *thread)).media] == [png(1)]


async def test_a_public_file_is_not_shown_where_a_guest_would_see_it(slack, client):
    file = slack.upload("a.png")
    slack.thread(said("", files=[file]))
    thread = slack.thread(naming("forward", file))
    slack.users[OUTSIDER], slack.members[thread[0]] = {"is_restricted": True}, [OUTSIDER]
    assert (await read_thread(client, *thread)).media == ()


async def test_an_old_post_shows_its_preview_and_not_its_raw_download(slack, read):
    post = slack.upload(
        "Notes", b'{"root": {}}', "text/plain", mode="space", preview="<document><p>Agenda</p></document>"
    )
    text = (await read(said("", files=[post]))).text
    assert "Agenda" in text and "root" not in text


async def test_files_with_no_room_to_be_listed_are_counted_with_their_message(slack, client):
    thread = slack.thread(said("", files=[slack.upload(f"{'n' * 100}{n}.png") for n in range(30)]))
    context = await read_thread(client, *thread, settings=Settings(max_chars=2000, max_images=0))
    assert sum(gap.count for gap in context.left_out if gap.reason == "file") == 30
    assert f"more files, with no room to list them; target={thread[1]}]" in context.text
