"""`doctor`. tests/test_packaging.py runs it, and the skill, on a healthy Hermes."""

import json
import os
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from cryptography import x509

from slack_context.hermes.doctor import checks as checks
from slack_context.hermes.rehearsal.gateway import offline_environment
from slack_context.hermes.rehearsal.server import certificate
from slack_context.hermes.rehearsal.slack import BOT_TOKEN
from slack_context.hermes.setup import plugin
from slack_context.hermes.setup.locate import Installation

from ..support.commands import doctor, run
from ..support.releases import checkout, git, release


def snapshot(*folders):
    return {path: path.stat().st_mtime_ns for folder in folders for path in folder.rglob("*")}


def test_after_an_uninstall_it_says_once_that_nothing_is_installed(tmp_path):
    plugin.install(release("0.19"), tmp_path)
    plugin.uninstall(tmp_path)
    result = run("doctor", "--hermes", release("0.19").root, env={"HERMES_HOME": tmp_path})
    assert result.returncode == 1
    assert [" ".join(line.split()) for line in result.stdout.splitlines() if not line.startswith("ok")] == [
        "FAIL route slack-context is not installed",
        "Remedy: slack-context install",
    ]


@pytest.mark.parametrize(
    ("config", "remedy"),
    [
        ("plugins: {enabled: []}", "hermes plugins enable slack-context"),
        ("plugins: {enabled: [slack-context], isolation: host}", checks.PATCH),
    ],
)
def test_a_plugin_that_will_not_load_fails_once(tmp_path, config, remedy):
    plugin.install(release("0.19"), tmp_path)
    (tmp_path / "config.yaml").write_text(config)
    found = checks.examine(release("0.19"), tmp_path, scopes=False)
    assert [check.remedy for check in found if check.status != "ok"] == [remedy]


def graft_checks(home, monkeypatch, running, rehearsed):
    """The checks for two given beacons. This process stands in for the running gateway."""

    def rehearse(*_):
        yield from ()
        return rehearsed

    monkeypatch.setattr(checks, "_rehearse", rehearse)
    (home / "gateway_state.json").write_text(json.dumps({"pid": os.getpid()}))
    beacon = home / "slack-context" / "loaded" / f"{os.getpid()}.json"
    beacon.parent.mkdir(parents=True)
    beacon.write_text(json.dumps({"at": time.time(), **running}))
    return list(checks._graft(release("0.19"), home, with_plugin=False))


def test_what_either_gateway_reports_is_shown_once(tmp_path, monkeypatch):
    running = {"build": "a", "lost": {"_both": "x", "_live": "y"}, "warnings": {"both": "1", "live": "2"}}
    rehearsed = {"build": "a", "lost": {"_both": "x"}, "warnings": {"both": "1", "rehearsed": "3"}}
    gateway, *warnings = graft_checks(tmp_path, monkeypatch, running, rehearsed)
    assert gateway.status == "ok"
    assert sorted((check.status, check.detail, check.remedy) for check in warnings) == [
        ("warn", "both", "1"),
        ("warn", "live", "2"),
        ("warn", "rehearsed", "3"),
        ("warn", "this Hermes has no _both, so x", checks.UPGRADE),
        ("warn", "this Hermes has no _live, so y", checks.UPGRADE),
    ]


@pytest.mark.parametrize(
    ("running", "rehearsed", "words"),
    [
        ({"build": "old"}, {"build": "new"}, "needs a restart"),
        ({"build": "old"}, {}, "will lose it"),
        (
            {"build": "a", "at": 0, "warnings": {"of an earlier gateway": ""}},
            {"build": "a"},
            "has not loaded",
        ),
    ],
)
def test_a_running_gateway_that_differs_from_a_new_one_fails(
    tmp_path, monkeypatch, running, rehearsed, words
):
    (gateway,) = graft_checks(tmp_path, monkeypatch, running, rehearsed)
    assert gateway.status == "fail"
    assert words in gateway.detail


@pytest.mark.slow
def test_it_changes_nothing_and_sees_a_gateway_that_started_before_the_install(new_gateway):
    with new_gateway(release("0.19"), "stock", extra={"own_replies": "sometimes"}) as gateway:
        plugin.install(gateway.hermes, gateway.home)
        # The gateway itself writes elsewhere in its home.
        watched = (gateway.root, gateway.home / "plugins", gateway.home / "skills" / "slack-context")
        before = snapshot(*watched)
        status, found = doctor(gateway.hermes, gateway.home)
        assert snapshot(*watched) == before
    assert not (gateway.home / "slack-context").exists()
    assert status == 1
    assert [name for name, check in found.items() if check["status"] == "fail"] == ["gateway"]
    assert found["gateway"]["remedy"] == checks.RESTART
    assert "own_replies must be one of" in found["settings"]["detail"]
    assert checks._running_gateway(gateway.home) == (None, {})


@pytest.mark.slow
def test_it_runs_none_of_the_steps_that_follow_an_update_in_a_checkout(tmp_path):
    hermes, home, tools = (
        checkout(release("0.22"), tmp_path / "hermes-agent"),
        tmp_path / "home",
        tmp_path / "pm",
    )
    # With a Python of its own on record, Hermes writes a launcher into a checkout that is new to its home.
    tools.mkdir()
    (tools / "facts.json").write_text(json.dumps({"schema": 1, "packages": {"python": {"entry": "python"}}}))
    (tools / "python").symlink_to(hermes.root / "venv", target_is_directory=True)
    stamp = {"baseVersion": hermes.version, "updateMechanism": "self", "runtimeDir": str(tools)}
    (hermes.root / "install-stamp.json").write_text(json.dumps(stamp))
    git(hermes.root, "init")
    git(hermes.root, "commit", "--allow-empty", "-m", "Release")
    plugin.install(hermes, home)
    before = snapshot(tmp_path)
    status, _ = doctor(hermes, home)
    assert (status, snapshot(tmp_path)) == (0, before)


def test_it_does_not_start_a_hermes_that_would_finish_an_interrupted_update(tmp_path):
    (tmp_path / ".update-incomplete").touch()
    (check,) = checks._rehearse(Installation(tmp_path, Path(sys.executable)), None)
    assert (check.status, check.remedy) == ("fail", "hermes update")


def test_the_rehearsals_certificate_meets_apples_requirements():
    made = x509.load_pem_x509_certificate(certificate()[0].encode())
    purposes = made.extensions.get_extension_for_class(x509.ExtendedKeyUsage).value
    names = made.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    assert x509.oid.ExtendedKeyUsageOID.SERVER_AUTH in purposes
    assert "slack.com" in names.get_values_for_type(x509.DNSName)
    assert made.signature_hash_algorithm.name == "sha256"
    assert (made.not_valid_after_utc - made.not_valid_before_utc).days <= 825


@pytest.mark.parametrize("without", ["nothing", "files:read"])
def test_scopes_are_checked_on_request(slack, tmp_path, monkeypatch, without):
    slack.scopes = slack.scopes.replace(without, "")
    (tmp_path / ".env").write_text(f'SLACK_BOT_TOKEN="{BOT_TOKEN},xoxb-revoked"\n')
    monkeypatch.setenv("SSL_CERT_FILE", offline_environment(slack, tmp_path)["SSL_CERT_FILE"])
    monkeypatch.setenv("NO_PROXY", "*")
    output = str(list(checks._scopes(tmp_path)))
    assert ("lacks files:read" in output) == (without == "files:read")
    assert "pins:read is not granted. It would add a channel's pinned messages" in output
    assert "invalid_auth" in output
    assert "xoxb-r" not in output


def test_scopes_are_unknown_if_slack_does_not_list_them(tmp_path, monkeypatch):
    answer = SimpleNamespace(headers={"Content-Type": "application/json"}, get={"team": "Example"}.get)
    monkeypatch.setattr(checks.WebClient, "auth_test", lambda _: answer)
    (tmp_path / ".env").write_text(f"SLACK_BOT_TOKEN={BOT_TOKEN}\n")
    (check,) = checks._scopes(tmp_path)
    assert (check.status, check.detail.partition(":")[0]) == ("warn", "unknown")
