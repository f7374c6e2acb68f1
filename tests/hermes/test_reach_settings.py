"""The tool, nearby messages and images, on gateways that are set up differently."""

import json
import re
from pathlib import Path

import pytest

from slack_context.formats.quoting import FRAME_END, FRAME_START
from slack_context.hermes.doctor.trace import trace_thread
from slack_context.hermes.rehearsal.slack import ASKER

from ..conftest import fakes
from ..support.access import readable, stage_place, stage_sources
from ..support.commands import gateway_for, run_in_hermes
from ..support.messages import TOMAS, alarm, app, said
from ..support.releases import release

pytestmark = [pytest.mark.slow, pytest.mark.usually_on("0.22")]

METRIC = "HTTPCode_Target_5XX_Count"


@pytest.fixture(scope="session")
def unusual(target, tmp_path_factory):
    """It answers flat, has Hermes's default tools and a small model without vision, and reads more."""
    extra = {
        "reply_in_thread": False,
        "thread_context_private_in_dm": True,
        "thread_context_max_chars": 60_000,
    }
    with fakes() as both:
        scratch = tmp_path_factory.mktemp("unusual")
        options = {"platform_toolsets": {}, "agent": {"image_input_mode": "text"}}
        model = {"context_length": 64_000, "supports_vision": False}
        with gateway_for(*target, scratch, *both, extra=extra, model_settings=model, **options) as gateway:
            yield gateway


def test_a_flat_channel_gets_what_is_new_and_nothing_twice(unusual):
    if unusual.minor < 17:
        pytest.skip("this Hermes starts a session for each message")
    channel, _ = unusual.slack.thread(alarm())
    assert METRIC in unusual.ask(channel, None, "what's the alarm above?").text
    to_tomas = unusual.ask(channel, None, "a question of my own", user=TOMAS)
    assert METRIC in to_tomas.text
    unusual.slack.post(channel, None, app("Rolled back to v3"))
    prompt = unusual.ask(channel, None, "and now?")
    for once in (METRIC, "Rolled back to v3", "the alarm above?", "a question of my own", to_tomas.answer):
        assert prompt.conversation.count(once) == 1, once
    assert prompt.conversation.count("Answer number") == 2
    assert FRAME_START not in unusual.ask(channel, None, "anything else?").text
    question = next(ts for (_, ts), posts in unusual.slack.threads.items() if "and now?" in posts[0]["text"])
    (session,) = trace_thread(unusual.home, question)["sessions"]
    assert [turn["outcome"] for turn in session["turns"]] == ["delivered", "delivered", "nothing new"]


@pytest.mark.parametrize(
    ("place", "is_member", "allowed"),
    [("own DM", True, {"private", "group DM"}), ("own DM", False, set()), ("plain channel", True, set())],
)
def test_private_channels_are_for_a_members_own_dm(unusual, place, is_member, allowed):
    sources = stage_sources(unusual.slack, [ASKER] * is_member)
    here = stage_place(unusual.slack, place, ASKER)
    assert readable(unusual, here, ASKER, sources) == {"here", "public", *allowed}


def test_without_vision_only_the_roots_images_are_described(unusual):
    slack = unusual.slack
    shots = [slack.upload("image.png") for _ in range(3)]
    thread = slack.thread(alarm(files=[slack.upload("graph.png")]), said("look", TOMAS, files=shots))
    prompt = unusual.ask(*thread, "what broke?", reads=[{"target": shots[0]["id"]}])
    assert prompt.text.count("The user sent an image") == 1
    paths = re.findall(r"saved at (\S+)\]", prompt.text + prompt.result_texts[0])
    assert [Path(path).is_file() for path in paths] == [True] * 5
    assert "base64" not in str(prompt.messages[1:])


def test_a_small_context_window_does_not_cut_a_result(unusual):
    there = unusual.slack.thread(*(said(f"reply {n}: " + "padding " * 100, TOMAS) for n in range(55)))
    thread = unusual.slack.thread(said("hello"), channel=there[0])
    (result,) = unusual.ask(*thread, "read that", reads=[{"target": there[1]}]).result_texts
    assert len(result) > 40_000
    assert FRAME_END in result


@pytest.mark.parametrize(
    "config",
    [
        {"extra": {"thread_context_max_tool_calls": 0}},
        pytest.param({"agent": {"disabled_toolsets": ["slack_context"]}}, marks=pytest.mark.exhaustive),
    ],
    ids=["max_tool_calls", "disabled_toolsets"],
)
def test_without_the_tool_nothing_names_it(new_gateway, config):
    with new_gateway(release("0.19"), "plugin", **config) as gateway:
        thread = gateway.slack.thread(*(said(f"reply {n}: " + "padding " * 100, TOMAS) for n in range(45)))
        prompt = gateway.ask(*thread, "what broke?")
    assert "left out; before=" in prompt.text
    assert "slack_read" not in f"{prompt.tools} {prompt.messages}"


_OFFERED_ON = """
import json, model_tools
from hermes_cli.config import load_config
from hermes_cli.tools_config import PLATFORMS, _get_platform_tools
from slack_context import Media
from slack_context.hermes.gateway import saving, tool
from slack_context.hermes.rehearsal.slack import png
from toolsets import resolve_toolset

tool.offer()
toolsets = {name: _get_platform_tools(load_config(), name) for name in {*PLATFORMS, "cron"}}
offered = [name for name in toolsets if any("slack_read" in resolve_toolset(each) for each in toolsets[name])]
image, log = (saving.save(Media("a", kind, png(), "")) for kind in ("image/png", "text/plain"))
print(json.dumps([offered, image, log, saving.on_host(image)]))
"""


@pytest.mark.usually_on("0.17", "0.19", "0.22")
def test_no_other_platform_has_the_tool_and_saved_paths_suit_a_sandbox(new_gateway, target):
    gateway = new_gateway(target[0], "patch", terminal={"backend": "docker"})
    offered, image, log, on_host = json.loads(run_in_hermes(gateway, _OFFERED_ON, TERMINAL_ENV="docker"))
    assert offered == ["slack"]
    assert log.startswith("/root/.hermes/cache/documents/")
    assert image.startswith("/root/.hermes/cache/images/") if gateway.minor >= 18 else image == on_host
    assert Path(on_host).is_file()


def test_an_empty_list_of_toolsets_stays_empty(new_gateway):
    gateway = new_gateway(release("0.22"), "patch", platform_toolsets={"slack": []})
    assert json.loads(run_in_hermes(gateway, _OFFERED_ON))[0] == []
