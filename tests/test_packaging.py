"""Installed away from this checkout, as a wheel, from git or by Hermes, everything still works."""

import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from slack_context import __version__
from slack_context.hermes.rehearsal.gateway import offline_environment
from slack_context.hermes.rehearsal.script import FIXES
from slack_context.hermes.setup import patching, plugin, skill
from slack_context.hermes.setup.locate import Installation

from .support.commands import doctor, run
from .support.messages import FIXTURES, REPOSITORY, alarm
from .support.releases import checkout, git, link_or_copy, python_in, release, uv

pytestmark = pytest.mark.slow


@pytest.fixture
def repository(tmp_path):
    """The working tree, committed to a repository of its own."""
    source = tmp_path / "source"
    for name in git(REPOSITORY, "ls-files", "--cached", "--others", "--exclude-standard").stdout.splitlines():
        if (REPOSITORY / name).exists():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPOSITORY / name, source / name)
    for command in (["init"], ["add", "-A"], ["commit", "-m", "snapshot"]):
        git(source, *command)
    return source


def offline(python, gateway, *arguments):
    """Run a Python that can import the gateway's Hermes, and can reach only the fake Slack."""
    environment = offline_environment(gateway.slack, gateway.scratch)
    environment["PYTHONPATH"] += os.pathsep + str(gateway.root)
    environment |= {"HERMES_HOME": str(gateway.home), "HERMES_DISABLE_LAZY_INSTALLS": "1"}
    return subprocess.run(
        [python, *arguments], env=environment, cwd=gateway.scratch, input="", capture_output=True, text=True
    )


def hermes(gateway, *arguments, python=None, status=0):
    result = offline(python or gateway.python, gateway, "-m", "hermes_cli.main", *arguments)
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout


def commands_of_skill(home, thread_ts):
    text = (skill.folder(home) / "SKILL.md").read_text("utf-8").replace("THREAD", thread_ts)
    return [shlex.split(line) for line in re.findall(r"^ *(python.*)$", text, re.MULTILINE)]


def test_hermes_installs_updates_and_removes_the_plugin(repository, new_gateway):
    gateway = new_gateway(release("0.19"), "plugin")
    hermes(gateway, "plugins", "install", repository.as_uri(), "--enable", "--force")
    assert plugin.is_clone(gateway.home)
    shutil.rmtree(skill.folder(gateway.home))
    with gateway:
        channel, thread_ts = gateway.slack.thread(alarm())
        prompt = gateway.ask(channel, thread_ts, "what broke?")
        assert "Alarm State: ALARM" in prompt.text
        assert "slack-context: Find out why" in prompt.messages[0]["content"]
        checklist, trace, verification = commands_of_skill(gateway.home, thread_ts)
        assert "context delivered by slack-context" in run(command=trace, cwd=gateway.scratch).stdout
        assert verification == [*checklist, "--json"]
        report = json.loads(run(command=verification, cwd=gateway.scratch).stdout)
        assert report["ok"] is True
        assert [(check["name"], check["status"]) for check in report["checks"]] == [
            (name, "ok") for name in ("hermes", "route", *FIXES, "tool", "access", "gateway", "settings")
        ]

        (repository / "slack_context" / "newer.py").write_text("")
        git(repository, "add", "-A")
        git(repository, "commit", "-m", "an upgrade")
        hermes(gateway, "plugins", "update", "slack-context")
        hermes(gateway, "slack-context", "patch", "apply")
        checks = json.loads(hermes(gateway, "slack-context", "doctor", "--json", status=1))["checks"]
    # The rehearsal had both routes, and its "text" check fails if the alarm arrives twice.
    assert [check["detail"].split(",")[0] for check in checks if check["name"] == "route"] == [
        "patch",
        "plugin",
    ]
    assert [(check["name"], check["remedy"]) for check in checks if check["status"] != "ok"] == [
        ("gateway", "hermes gateway restart")
    ]
    assert git(plugin.folder(gateway.home), "status", "--porcelain").stdout == ""

    hermes(gateway, "slack-context", "patch", "revert")
    hermes(gateway, "slack-context", "uninstall")
    assert [*gateway.home.glob("slack-context"), *gateway.home.glob("*/slack-context")] == []


@pytest.mark.parametrize("version", ["0.20", "0.21", "0.22"])
def test_the_security_scan_of_hermes_plugins_install_passes(request, repository, new_gateway, version):
    """Hermes scans every file, tests and fixtures included. Write a string that it flags in another way."""
    if version != "0.22" and not {version, "all"} & set(request.config.option.releases.split(",")):
        pytest.skip("not among --releases")
    scan = (
        "import pathlib, sys; from tools.plugin_guard import scan_plugin\n"
        "result = scan_plugin(pathlib.Path(sys.argv[1]))\n"
        "for finding in result.findings:\n"
        "    if finding.severity in ('high', 'critical'): print(finding)\n"
        "print(result.verdict)"
    )
    gateway = new_gateway(release(version), "stock")
    assert offline(gateway.python, gateway, "-c", scan, repository).stdout == "safe\n"


def test_a_clone_works_where_hermes_manages_its_own_environment(repository, new_gateway):
    """A simulation of 0.22's layout, since its installers download a Python and cannot run offline."""
    gateway = new_gateway(release("0.22"), "stock", plugins={"enabled": ["slack-context"]})
    git(gateway.home, "clone", repository, plugin.folder(gateway.home))
    ask = (
        "import pathlib, sys; from pm import environments, plugin_declarations\n"
        "assert not plugin_declarations.read_python_declaration(pathlib.Path(sys.argv[1])).is_member\n"
        "print(environments.install_state_dir(sys.argv[2]))"
    )
    answer = offline(gateway.python, gateway, "-c", ask, plugin.folder(gateway.home), gateway.root)
    assert answer.returncode == 0, answer.stderr
    state, venv = Path(answer.stdout.strip()), (gateway.root / "venv").resolve()
    (gateway.root / "venv").unlink()

    def build_environment(name):
        environment = state / "environments" / name / "venv"
        shutil.copytree(venv, environment, symlinks=True, ignore=shutil.ignore_patterns("lib"))
        (environment / "lib").symlink_to(venv / "lib")
        (state / "facts.json").write_text(
            json.dumps({"packages": {"venv": {"environment": str(environment)}}})
        )

    build_environment("first")
    without_libraries = python_in(venv).resolve()
    assert "FAIL" not in hermes(gateway, "slack-context", "doctor", python=without_libraries)

    # As `hermes update` does.
    shutil.rmtree(state / "environments")
    build_environment("second")
    launcher = skill.folder(gateway.home) / "scripts" / "run.py"
    assert __version__ in run(launcher, "--version", command=[without_libraries]).stdout


@pytest.mark.parametrize(("kind", "python", "route"), [("wheel", "3.11", "patch"), ("git", "3.13", "plugin")])
def test_the_installed_command(repository, tmp_path, kind, python, route):
    requirement = f"git+{repository.as_uri()}"
    if kind == "wheel":
        uv("build", "--out-dir", tmp_path, repository)
        requirement = next(tmp_path.glob("*.whl")).as_uri()
    venv, home = tmp_path / "venv", tmp_path / "home"
    uv("venv", "--python", python, venv)
    uv("pip", "install", "--python", venv, requirement)
    options = {"command": [python_in(venv).with_name("slack-context")], "cwd": tmp_path}
    alarm_file = FIXTURES / "aws_cloudwatch_alarm.json"
    assert next(venv.glob("**/site-packages/slack_context/py.typed"))
    assert "[attached image: orders-5xx.png]" in run("demo", **options).stdout
    assert "Alarm State: ALARM" in run("render", alarm_file, **options).stdout
    assert run("check", alarm_file, **options).returncode == 0
    assert (
        "SLACK_BOT_TOKEN"
        in run("record", "https://a.slack.com/archives/C01/p1773300793100481", **options).stderr
    )
    uv("pip", "install", "--python", venv, "pytest")
    shutil.copytree(FIXTURES, tmp_path / "project" / "payloads")
    tests = run("--payloads", "payloads", command=[python_in(venv), "-m", "pytest"], cwd=tmp_path / "project")
    assert f"= {len(list(FIXTURES.glob('*.json')))} passed in" in tests.stdout
    assert "hermes extra" in run("doctor", env={"HERMES_HOME": home}, **options).stderr

    uv("pip", "install", "--python", venv, f"slack-context[hermes] @ {requirement}")
    installation = checkout(release("0.19"), home / "hermes-agent")
    install = ["install"] if route == "plugin" else ["patch", "apply"]
    assert run(*install, env={"HERMES_HOME": home}, **options).returncode == 0
    status, found = doctor(installation, home, **options)
    assert status == 0, found
    assert found["route"]["detail"].startswith(route)
    shutil.rmtree(home)


def test_hermes_in_site_packages_is_patched_without_changing_linked_files(tmp_path):
    stock = release("0.19")
    venv = tmp_path / "venv"
    shutil.copytree(stock.python.parent.parent, venv, symlinks=True, copy_function=link_or_copy)
    installation = Installation(venv / stock.root.relative_to(stock.python.parent.parent))
    assert run("patch", "apply", "--hermes", installation.root, env={"HERMES_HOME": tmp_path}).returncode == 0
    shutil.rmtree(installation.root / "PIL")
    status, found = doctor(installation, tmp_path)
    assert status == 0, found
    assert "lacks Pillow" in found["images"]["detail"]
    assert not patching.has_hunk(stock)
    shutil.rmtree(venv)
