"""The plugin route's files. tests/hermes shows that they work."""

import itertools
import json
import os
import re
import sys

import pytest
from ruamel.yaml import YAML

from slack_context.cli.console import Failure
from slack_context.hermes.setup import library, locate, plugin, skill
from slack_context.hermes.setup.config_file import ConfigFile

from ..support.commands import run
from ..support.messages import REPOSITORY
from ..support.releases import release

CONFIGS = [
    "",
    "# only a comment\n",
    "model: x  # mine\n\n# the end\n",
    "\ufeffmodel: é\r\nplugins:\r\n  enabled:\r\n    - other  # why\r\n",
    "plugins:\n  enabled:\n  - other\n  disabled: []\nafter: 1\n",
    "plugins:\n    # none yet\n    isolation: in_process\n",
    "plugins:\n  enabled: []  # none\n",
    "plugins: {enabled: [a, 'b']}\n",
    "a: &x {b: 1}\nc: *x\nwide: " + "word " * 60 + "\nmode: off\noctal: 010\n",
]
CONFIGS_THAT_GAIN_A_LINE = [
    "model: x",
    "plugins:\nafter: 1\n",
    "plugins: {}\n",
    "plugins:\n  enabled:  # none\n",
    "plugins:\n  enabled: null\n",
    '{"model": "x"}',
    "plugins:\n  disabled:\n    - slack-context\n",
]


@pytest.fixture
def tiny_library(tmp_path_factory, monkeypatch):
    """Copying the whole library takes most of an install's time."""
    folder = tmp_path_factory.mktemp("library")
    (folder / "__init__.py").write_text("")
    monkeypatch.setattr(library, "LIBRARY", folder)
    monkeypatch.setattr(library, "is_current", lambda copy: (copy / library.MARKER).exists())


def loaded(path):
    return YAML(typ="safe").load(path.read_bytes()) or {}


@pytest.mark.parametrize("text", CONFIGS + CONFIGS_THAT_GAIN_A_LINE)
def test_config_is_only_added_to_and_comes_back(tmp_path, tiny_library, text):
    config = tmp_path / "config.yaml"
    config.write_bytes(text.encode())
    before = loaded(config)
    plugin.install(None, tmp_path)
    assert plugin.is_enabled(loaded(config))
    assert {**loaded(config), "plugins": 0} == {**before, "plugins": 0}
    assert config.read_bytes().count(b"#") >= text.count("#")
    installed = config.read_bytes()
    plugin.install(None, tmp_path)
    assert config.read_bytes() == installed
    assert plugin.uninstall(tmp_path)
    assert not plugin.is_enabled(loaded(config))
    assert text in CONFIGS_THAT_GAIN_A_LINE or config.read_bytes() == text.encode()
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [config]


def test_uninstall_removes_the_file_that_stands_in_for_an_unwritable_state_folder(tmp_path):
    plugin.install(None, tmp_path)
    (tmp_path / "slack-context-loaded.json").write_text("{}")
    plugin.uninstall(tmp_path)
    assert not (tmp_path / "slack-context-loaded.json").exists()


def test_uninstall_keeps_plugins_that_were_enabled_since(tmp_path):
    plugin.install(None, tmp_path)
    config = ConfigFile(tmp_path)
    config.add_to_list("enabled", "other")
    config.save()
    plugin.uninstall(tmp_path)
    assert loaded(config.path) == {"plugins": {"enabled": ["other"]}}


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("api_key: [secret\n", "not valid YAML"),
        ("- a list\n", "mapping"),
        ("plugins:\n  enabled: other\n", "not a list"),
        ("shared: &s [a]\nplugins:\n  enabled: *s\n", "by hand"),
        ("plugins:\n  isolation: host\n", "slack-context patch apply"),
    ],
)
def test_a_config_that_cannot_be_used_changes_nothing(tmp_path, text, reason):
    (tmp_path / "config.yaml").write_text(text)
    with pytest.raises(Failure, match=reason) as failure:
        plugin.install(None, tmp_path)
    assert "secret" not in failure.value.message
    assert [path.read_text() for path in tmp_path.iterdir()] == [text]


@pytest.mark.skipif(os.name == "nt", reason="POSIX permissions")
def test_a_symlink_and_permissions_are_kept(tmp_path):
    real = tmp_path / "dotfiles.yaml"
    real.write_text("model: x\n")
    real.chmod(0o640)
    (tmp_path / "config.yaml").symlink_to(real)
    plugin.install(None, tmp_path)
    assert (tmp_path / "config.yaml").is_symlink()
    assert real.stat().st_mode & 0o777 == 0o640
    assert plugin.is_enabled(loaded(real))


@pytest.mark.parametrize("upgrading", [False, True])
def test_an_interruption_at_any_step_leaves_the_old_state_or_the_new(
    tmp_path, tiny_library, monkeypatch, upgrading
):
    for step in itertools.count():
        home = tmp_path / str(step)
        home.mkdir()
        if upgrading:
            with monkeypatch.context() as older:
                older.setattr(plugin, "build_id", lambda: "older")
                plugin.install(None, home)
        renames = itertools.count()

        def rename(source, target, real=os.replace, renames=renames, step=step):
            if next(renames) == step:
                raise KeyboardInterrupt
            real(source, target)

        with monkeypatch.context() as interrupted:
            interrupted.setattr(os, "replace", rename)
            interrupted.setattr(os, "rename", rename)
            try:
                plugin.install(None, home)
                break
            except KeyboardInterrupt:
                pass
        if plugin.is_enabled(ConfigFile(home).data):
            assert library.is_current(plugin.library_folder(home))
            assert (plugin.folder(home) / "plugin.yaml").exists()
        else:
            assert not upgrading
    assert step > 4
    assert len(list(plugin.folder(home).glob("build_*"))) == 1


def test_before_0_18_it_names_the_patch_command(tmp_path):
    result = run("install", "--hermes", release("0.17").root, env={"HERMES_HOME": tmp_path})
    assert result.returncode == 1
    assert "slack-context patch apply" in result.stderr
    assert list(tmp_path.iterdir()) == []


def test_the_repositorys_manifest_is_the_one_that_install_writes(tmp_path, tiny_library):
    written = loaded(plugin.install(None, tmp_path) / "plugin.yaml")
    assert loaded(REPOSITORY / "plugin.yaml") == {**written, "python_runtime": "external"}


def test_the_skill_has_the_form_that_hermes_asks_for(tmp_path, tiny_library):
    plugin.install(None, tmp_path)
    text = (skill.folder(tmp_path) / "SKILL.md").read_text("utf-8")
    assert len(re.search(r"^description: (.*)$", text, re.MULTILINE)[1]) <= 60
    headings = re.findall(r"^## (.*)$", text, re.MULTILINE)
    assert headings == ["When to Use", "Procedure", "Pitfalls", "Verification"]


def test_an_installed_copy_can_apply_the_patch(tmp_path):
    plugin.install(None, tmp_path)
    for name in ("gateway/__init__.py", "hermes_cli/__init__.py", "plugins/platforms/slack/__init__.py"):
        (tmp_path / "hermes-agent" / name).parent.mkdir(parents=True)
        (tmp_path / "hermes-agent" / name).write_bytes((release("0.19").root / name).read_bytes())
    launcher = [sys.executable, skill.folder(tmp_path) / "scripts" / "run.py"]
    assert "Patched" in run("patch", "apply", command=launcher, cwd=tmp_path).stdout


def test_a_clone_is_enabled_but_not_overwritten_and_hermes_forgets_it_on_uninstall(tmp_path):
    clone = plugin.folder(tmp_path)
    (clone / "slack_context").mkdir(parents=True)
    for name in ("__init__.py", "plugin.yaml"):
        (clone / name).write_bytes((REPOSITORY / name).read_bytes())
    records = tmp_path / "plugins" / ".install-metadata.json"
    records.write_text('{"slack-context": {"pinned": true}, "other": {}}')
    before = {path: path.is_file() and path.read_bytes() for path in clone.rglob("*")}
    result = run("install", "--hermes", release("0.19").root, env={"HERMES_HOME": tmp_path})
    assert "hermes plugins update slack-context" in result.stdout
    assert {path: path.is_file() and path.read_bytes() for path in clone.rglob("*")} == before
    assert plugin.is_enabled(ConfigFile(tmp_path).data)
    plugin.uninstall(tmp_path)
    assert json.loads(records.read_text()) == {"other": {}}
    assert not clone.exists()


@pytest.fixture
def user(tmp_path, monkeypatch):
    """The home folder of a user whose environment says nothing about Hermes."""
    for name in [name for name in os.environ if name.startswith(("HERMES_", "SLACK_CONTEXT_HERMES"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    return tmp_path


@pytest.mark.skipif(os.name == "nt", reason="POSIX paths")
@pytest.mark.parametrize(
    ("variables", "profile", "expected"),
    [
        ({}, None, ".hermes/profiles/work"),
        ({}, "default", ".hermes"),
        ({}, "Play", ".hermes/profiles/play"),
        ({"HERMES_HOME": "~/.hermes/profiles/play"}, None, ".hermes/profiles/play"),
        ({"HERMES_HOME": "$HOME/elsewhere"}, None, "elsewhere"),
        ({"HERMES_HOME": "~/.hermes/inner"}, "play", ".hermes/profiles/play"),
        ({"HERMES_DATA_DIR_SUFFIX": "-canary"}, None, ".hermes-canary"),
        ({"SLACK_CONTEXT_HERMES_HOME": "~/.hermes"}, None, ".hermes"),
    ],
)
def test_the_home_is_chosen_as_hermes_chooses_it(user, monkeypatch, variables, profile, expected):
    for name in ("work", "play"):
        (user / ".hermes" / "profiles" / name).mkdir(parents=True)
    (user / ".hermes" / "active_profile").write_text("work\n")
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert locate.find_home(profile) == user / expected
    with pytest.raises(Failure, match="no Hermes profile"):
        locate.find_home("../..")


@pytest.mark.skipif(os.name == "nt", reason="POSIX launchers")
@pytest.mark.parametrize("layout", ["shell script", "desktop bundle"])
def test_hermes_is_found_behind_its_launcher(user, layout):
    """Synthetic folders, laid out as Hermes 0.22's installers do."""
    root, command = user / "my apps" / "hermes-agent", user / "bin" / "hermes"
    for folder in (root / "gateway", root / "hermes_cli", command.parent):
        folder.mkdir(parents=True)
    (root / "pyproject.toml").write_text('version = "0.0.0"\n')
    if layout == "shell script":
        command.write_text(f"#!/bin/sh\nexec '{root}/.hermes/bin/hermes' \"$@\"\n")
        python = root / "venv" / "bin" / "python"
    else:
        (root.parent / "manifest.json").write_text('{"repo": "hermes-agent", "venv": "runtime"}')
        (root.parent / "bin").mkdir()
        (root.parent / "bin" / "hermes").write_bytes(b"\xcf\xfa\xed\xfe")
        command.symlink_to(root.parent / "bin" / "hermes")
        python = root.parent / "runtime" / "bin" / "python"
    command.chmod(0o755)
    python.parent.mkdir(parents=True)
    python.touch()
    found = locate.find_installation(None)
    assert (found.root, found.python, found.version) == (root, python, "(unknown version)")
