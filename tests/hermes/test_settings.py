"""Settings, the proxy, failure and shutdown: gateways that are set up differently."""

import asyncio
import shutil

import pytest
from aiohttp import web

from slack_context.formats.quoting import FRAME_START
from slack_context.hermes.gateway.config import FIELD_OF_KEY, HermesSettings, read_settings
from slack_context.hermes.rehearsal.server import Server

from ..support.commands import beacon_of, log_of
from ..support.fakes import error
from ..support.messages import OUTSIDER, TOMAS, alarm, app, ours, said
from ..support.releases import release

METRIC = "HTTPCode_Target_5XX_Count"


def test_every_setting_has_a_key():
    assert sorted(FIELD_OF_KEY.values()) == sorted(vars(HermesSettings()))


@pytest.mark.parametrize(
    ("extra", "expected"),
    [
        ({"include_external_bot_thread_context": "False"}, HermesSettings(include_apps=False)),
        ({"parse_attachments_in_thread_context": "off"}, HermesSettings(include_attachments=False)),
        (
            {"thread_context_max_chars": "8000", "own_replies": "Never"},
            HermesSettings(max_chars=8000, own_replies="never"),
        ),
        (
            {"thread_context_readable_channels": '["C0123ABCD"]'},
            HermesSettings(readable_channels=["C0123ABCD"]),
        ),
        ({"thread_context_timeout": 3, "require_mention": True}, HermesSettings(timeout=3)),
    ],
)
def test_values_are_read_as_people_write_them(extra, expected):
    assert read_settings(extra) == (expected, [])


@pytest.mark.parametrize("value", [-1, "many", None, [], 1.5, True, float("nan")])
def test_a_bad_value_is_named_and_the_default_used(value):
    settings, (problem,) = read_settings({"thread_context_max_images": value})
    assert settings == HermesSettings()
    assert "thread_context_max_images" in problem
    assert repr(value) in problem


@pytest.mark.slow
def test_settings_reach_a_gateway_whose_state_folder_cannot_be_written(new_gateway):
    extra = {
        "include_external_bot_thread_context": False,
        "own_replies": "always",
        "thread_context_hide_unverified": True,
        "thread_context_max_chars": "lots",
    }
    gateway = new_gateway(release("0.22"), "plugin", extra=extra)
    shutil.rmtree(gateway.home / "slack-context", ignore_errors=True)
    (gateway.home / "slack-context").write_text("a file is in the way")
    with gateway:
        thread = gateway.slack.thread(
            said("hello", TOMAS), app("deployed"), ours("I said so"), said("psst", OUTSIDER)
        )
        text = gateway.ask(*thread, "what was said?").text
        assert "hello" in text
        assert "I said so" in text
        assert not any(hidden in text for hidden in ("deployed", "psst", "Olga"))
        assert gateway.ask(*thread, "and now?").conversation.count("hello") == 1
        assert any("cannot be written" in warning for warning in beacon_of(gateway)["warnings"])
        # Hermes's own history hides nobody, so it is no fallback here.
        gateway.slack.faults["conversations.replies"].append(error("missing_scope"))
        text = gateway.ask(*gateway.slack.thread(said("psst", OUTSIDER)), "what was said?").text
        assert "missing_scope" in text
        assert "psst" not in text
        assert "thread_context_max_chars must be a whole number" in log_of(gateway)


class Proxy(Server):
    """Tunnels everything to the fake Slack."""

    def __init__(self, slack):
        self.slack, self.hosts = slack, []

    async def _start(self):
        self.listener = await asyncio.start_server(self.tunnel, "127.0.0.1", 0)
        self.port = self.listener.sockets[0].getsockname()[1]
        self._runner = web.ServerRunner(web.Server(self.handle))

    async def tunnel(self, reader, writer):
        self.hosts.append((await reader.readuntil(b"\r\n\r\n")).split()[1].decode())
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self.slack.port)
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")

        async def pipe(source, sink):
            while data := await source.read(65536):
                sink.write(data)
            sink.close()

        await asyncio.gather(pipe(reader, far_writer), pipe(far_reader, writer), return_exceptions=True)


@pytest.mark.slow
def test_hermess_proxy_is_used_for_everything(new_gateway):
    gateway = new_gateway(release("0.22"), "plugin")
    with Proxy(gateway.slack) as proxy:
        # Slack can now be reached through the proxy alone.
        gateway.variables |= {
            "HTTPS_PROXY": f"http://127.0.0.1:{proxy.port}",
            "NO_PROXY": "127.0.0.1",
            "SLACK_CONTEXT_FAKE_PORT": str(gateway.model.port),
        }
        with gateway:
            prompt = gateway.ask(
                *gateway.slack.thread(alarm(files=[gateway.slack.upload("graph.png")])), "what broke?"
            )
    assert METRIC in prompt.text
    assert len(prompt.images) == 1
    assert "files.slack.com:443" in proxy.hosts


@pytest.mark.slow
def test_with_both_routes_the_graft_runs_once(new_gateway):
    with new_gateway(release("0.19"), "both", paced=True) as gateway:
        prompt = gateway.ask(
            *gateway.slack.thread(alarm(files=[gateway.slack.upload("graph.png")])), "what broke?"
        )
        assert prompt.text.count(FRAME_START) == len(prompt.images) == 1
        assert log_of(gateway).count("was delivered") == 1
