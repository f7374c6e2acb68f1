"""Proxies and certificates, on servers of our own on loopback."""

import asyncio
import contextlib
import ssl

import aiohttp
import pytest
from aiohttp import web
from slack_sdk.web.async_client import AsyncWebClient

from slack_context import read_thread
from slack_context.hermes.rehearsal.server import certificate
from slack_context.hermes.rehearsal.slack import BOT_TOKEN
from slack_context.slack import downloads

from ..support.messages import app, said

CHECKED = "93.184.215.14"


@pytest.fixture
async def proxy(slack):
    """Notes each address that it is asked for, and always connects to the fake Slack."""
    asked = []

    async def pipe(reader, writer):
        with contextlib.closing(writer), contextlib.suppress(OSError):
            while data := await reader.read(65536):
                writer.write(data)

    async def tunnel(reader, writer):
        asked.append((await reader.readuntil(b"\r\n\r\n")).split()[1].decode())
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", slack.port)
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await asyncio.gather(pipe(reader, far_writer), pipe(far_reader, writer))

    async with await asyncio.start_server(tunnel, "127.0.0.1", 0) as server:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", asked


@pytest.mark.parametrize(
    ("host", "outcome"), [("graphs.slack.com", "HTTP 418"), ("graphs.example.com", "could not be reached")]
)
async def test_a_proxy_is_given_the_checked_address_and_the_hosts_certificate_is_checked(
    slack, client, proxy, monkeypatch, host, outcome
):
    async def resolve(host, port):
        return [CHECKED]

    monkeypatch.setattr(downloads, "resolve", resolve)
    client.proxy, asked = proxy
    slack.faults["/g.png"].append(web.Response(status=418))
    graph = app("", blocks=[{"type": "image", "image_url": f"https://{host}/g.png", "alt_text": "graph"}])
    assert outcome in (await read_thread(client, *slack.thread(graph))).text
    assert set(asked) == {"slack.com:443", f"{CHECKED}:443"}


async def test_downloads_trust_the_systems_certificates_as_api_calls_do(slack, monkeypatch):
    system = slack.client_tls()
    monkeypatch.setattr(aiohttp.connector, "_SSL_CONTEXT_VERIFIED", system)
    monkeypatch.setattr(
        ssl.SSLContext,
        "load_default_certs",
        lambda self, *_: self.load_verify_locations(cadata=certificate()[0]),
    )
    client = AsyncWebClient(BOT_TOKEN)
    client.proxy = None
    assert len((await read_thread(client, *slack.thread(said("", files=[slack.upload("a.png")])))).media) == 1


@pytest.mark.parametrize(
    ("status", "body", "content_type", "cause", "calls"),
    [
        (404, "<h1>Not found</h1>", "text/html", "HTTP 404: that is not how Slack's API answers", 1),
        (404, "Not found", "text/plain", "HTTP 404", 1),
        (403, "{broken", "application/json", "HTTP 403", 1),
        (200, "<h1>Sign in to the proxy</h1>", "text/html", "an unreadable answer", 1),
        (200, "hello", "text/plain", "an unreadable answer", 1),
        (200, "[1]", "application/json", "an unreadable answer", 1),
        (502, "<h1>Bad gateway</h1>", "text/html", "HTTP 502: Slack or a proxy had a fault", 3),
    ],
)
async def test_an_answer_that_is_not_slacks_is_called_what_it_is(
    slack, client, status, body, content_type, cause, calls
):
    answers = (web.Response(status=status, text=body, content_type=content_type) for _ in range(9))
    slack.faults["conversations.replies"] += answers
    context = await read_thread(client, *slack.thread(said("root")))
    assert f"conversations.replies failed with {cause}" in context.failure
    assert slack.count("conversations.replies") == calls
