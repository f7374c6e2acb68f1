"""A kept reader downloads a file once, and still checks who may read it."""

from slack_context import Audience, Settings, ThreadReader
from slack_context.hermes.rehearsal.slack import ASKER, png
from slack_context.testing import Workspace

from ..support.messages import TOMAS, app, said


def downloads(slack):
    return sum(path.startswith("/files") for path, _, _ in slack.calls)


async def test_paging_a_file_downloads_it_once_and_another_audience_is_still_refused(slack, client):
    log = slack.upload("a.log", b"salaries\n" * 9000, "text/plain")
    channel, _ = slack.thread(said("", TOMAS, files=[log]))
    slack.conversations[channel] = {"is_private": True}
    reader, here = ThreadReader(client), Audience(channel, [ASKER])
    first = await reader.call_tool({"target": log["id"]}, here)
    second = await reader.call_tool(first.left_out[0].fetch, here)
    assert "salaries" in second.text and downloads(slack) == 1
    refused = await reader.call_tool({"target": log["id"]}, Audience("C0GENERAL01", [ASKER]))
    assert "may not be read" in refused.text and not refused.media


async def test_the_cache_keeps_to_the_byte_limit(slack, client):
    threads = [
        slack.thread(said("", files=[slack.upload("a.zip", bytes(400), "application/zip")])) for _ in "abc"
    ]
    reader = ThreadReader(client, settings=Settings(max_total_bytes=1000))
    counts = []
    for number in (0, 1, 0, 2, 0, 1):
        await reader.read(*threads[number])
        counts.append(downloads(slack))
    assert counts == [1, 2, 2, 3, 3, 4]


async def test_a_graph_is_fetched_again_for_a_new_post_and_for_an_edit():
    url = "https://graphs.example.com/g.png"
    graph = app(
        "cpu", blocks=[{"type": "image", "image_url": url, "alt_text": "graph"}], ts="1773300000.000100"
    )
    slack = Workspace()
    graph, slack.files[url] = slack.post("C1", None, graph), png(1)
    reader = ThreadReader(slack)

    async def pixels():
        return [media.data for media in (await reader.read_chat("C1", graph["ts"])).media]

    assert await pixels() == [png(1)]
    slack.files[url] = png(2)
    slack.post("C1", graph["ts"], graph | {"ts": "1773300060.000100"})
    assert await pixels() == [png(1), png(2)]
    graph["text"] = "cpu is back to normal"
    assert await pixels() == [png(2), png(2)]


async def test_a_canvas_is_always_fresh(slack, client):
    canvas = slack.upload("Plan", b"<p>first</p>", "application/vnd.slack-docs", filetype="quip")
    thread, reader = slack.thread(said("", files=[canvas])), ThreadReader(client)
    assert "> first" in (await reader.read(*thread)).text
    slack.files = dict.fromkeys(slack.files, b"<p>later</p>")
    assert "> later" in (await reader.read(*thread)).text


async def test_a_file_is_saved_again_only_once_its_copy_is_gone(slack, client, tmp_path):
    saved = []

    def save(media):
        saved.append(tmp_path / str(len(saved)))
        saved[-1].write_bytes(media.data)
        return str(saved[-1])

    thread, reader = slack.thread(said("", files=[slack.upload("a.png")])), ThreadReader(client, save=save)
    assert await reader.read_chat(*thread) == await reader.read_chat(*thread)
    saved[0].unlink()
    assert (await reader.read_chat(*thread)).media[0].path == str(saved[1])
