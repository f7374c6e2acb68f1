import contextlib
import itertools
import math
import shutil
from pathlib import Path

import pytest
from hypothesis import settings
from slack_sdk.web.async_client import AsyncWebClient

from slack_context.hermes.rehearsal import loopback
from slack_context.hermes.rehearsal.script import play
from slack_context.hermes.rehearsal.slack import BOT_TOKEN, Team
from slack_context.hermes.setup.locate import find_installation

from .support.commands import gateway_for
from .support.fakes import Model, Paging, Slack
from .support.messages import OUTSIDER, TOMAS
from .support.releases import RELEASES, SIMULATION, minor, release

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=150)
settings.load_profile("seeded")

VERSIONS = [*RELEASES, SIMULATION]
OTHER_TEAM = Team("T0OTHER0002", "U0HERMES002", "B0HERMES002", "xoxb-2-2-rehearsal")


def pytest_addoption(parser):
    group = parser.getgroup("slack-context")
    group.addoption("--hermes", metavar="DIR", type=Path, help="test the graft on a copy of this Hermes")
    group.addoption(
        "--releases", default="0.19", metavar="LIST", help=f"'all', or some of {','.join(VERSIONS)}"
    )
    group.addoption("--slow", action="store_true", help="also the restart, update, drift and packaging tests")
    group.addoption(
        "--exhaustive", action="store_true", help="--slow, every case by both routes, and each seam alone"
    )
    group.addoption("--update-golden", action="store_true", help="rewrite fixtures/golden")


def pytest_generate_tests(metafunc):
    option = metafunc.config.option
    if "target" in metafunc.fixturenames:
        versions = VERSIONS if option.releases == "all" else option.releases.split(",")
        if unknown := set(versions) - set(VERSIONS):
            raise pytest.UsageError(f"--releases: no release {', '.join(unknown)}")
        if option.hermes:
            versions = ["yours"]
        has_plugins = minor(find_installation(option.hermes)) >= 18 if option.hermes else None
        targets = [
            pytest.param((version, route), id=f"{version}-{route}")
            for version in versions
            for route in ("patch", "plugin")
            if route == "patch" or (version >= "0.18" if has_plugins is None else has_plugins)
        ]
        metafunc.parametrize("target", targets, indirect=True, scope="session")


def pytest_configure(config):
    config.addinivalue_line("markers", "exhaustive: runs only with --exhaustive")
    config.addinivalue_line(
        "markers", "usually_on(*releases): on other releases, runs only with --exhaustive"
    )


def target_of(item):
    return item.callspec.params["target"] if "target" in getattr(item, "fixturenames", ()) else None


# First, because xdist reads the groups in its own hook.
@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    def is_wanted(item):
        target = target_of(item)
        if config.option.hermes:
            return bool(target)
        if config.option.exhaustive:
            return True
        usual = item.get_closest_marker("usually_on")
        if target and usual and target[0] not in usual.args:
            return False
        # The routes differ only in how they attach, so each release takes most cases by one of them.
        if target and target[1] != ("patch" if target[0] < "0.20" else "plugin"):
            return config.option.slow and item.get_closest_marker("each_route")
        if item.get_closest_marker("exhaustive"):
            return False
        return config.option.slow or not item.get_closest_marker("slow")

    config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item)])
    items[:] = filter(is_wanted, items)
    # With `--dist loadgroup`, the tests that share a gateway run in one worker, which starts it once.
    for item in items:
        for shared in {"_running_gateway", "unusual"}.intersection(getattr(item, "fixturenames", ())):
            item.add_marker(pytest.mark.xdist_group("-".join([*target_of(item), shared])))


@contextlib.contextmanager
def fakes():
    with Slack() as slack, Model() as model:
        slack.names |= {TOMAS: "Tomas", OUTSIDER: "Olga", OTHER_TEAM.bot_user: "hermes"}
        yield slack, model


@pytest.fixture
def slack():
    """A fake Slack, which is all that this process can reach."""
    with fakes() as (slack, _), loopback.redirected(slack.port):
        yield slack


@pytest.fixture
def local():
    """A fake Slack that is its own client, with no socket between them."""
    slack = Slack()
    slack.names |= {TOMAS: "Tomas", OUTSIDER: "Olga"}
    return slack


@pytest.fixture
def client(slack):
    client = AsyncWebClient(BOT_TOKEN, ssl=slack.client_tls())
    client.proxy = None
    return client


@pytest.fixture(scope="session")
def target(request):
    """A stock Hermes, and the route by which to graft it."""
    version, route = request.param
    return find_installation(request.config.option.hermes) if version == "yours" else release(version), route


@pytest.fixture(scope="session")
def _running_gateway(target, tmp_path_factory):
    scratch = tmp_path_factory.mktemp("gateway")
    with fakes() as (slack, model):
        slack.teams.append(OTHER_TEAM)
        with gateway_for(*target, scratch, slack, model) as gateway:
            # The graft is more cautious in a process's first turn. `first_prompts` keeps that turn for tests.
            gateway.first_prompts = play(gateway)
            yield gateway
    shutil.rmtree(gateway.root)


@pytest.fixture
def gateway(_running_gateway):
    """A grafted gateway with default settings, which tests share. Each uses threads of its own."""
    yield _running_gateway
    slack, model = _running_gateway.slack, _running_gateway.model
    slack.paging, slack.latency = Paging(), 0.0
    model.refusal, model.refusals_left = None, math.inf
    slack.faults.clear()
    model.script.clear()
    model.addition = ""
    model.may_answer.set()


@pytest.fixture
def new_gateway(tmp_path):
    """Makes gateways that a test starts, stops and configures by itself."""
    numbers = itertools.count()
    with contextlib.ExitStack() as stack:

        def make(stock, route, **options):
            slack, model = stack.enter_context(fakes())
            gateway = gateway_for(stock, route, tmp_path / f"gateway{next(numbers)}", slack, model, **options)
            stack.callback(shutil.rmtree, gateway.root)
            return gateway

        yield make
