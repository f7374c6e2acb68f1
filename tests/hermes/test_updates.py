"""The graft after `hermes update`."""

import shutil

import pytest

from slack_context.hermes.doctor import checks as checks
from slack_context.hermes.rehearsal.script import FIXES, play
from slack_context.hermes.setup import patching, plugin

from ..support.commands import doctor, run
from ..support.releases import checkout, git, release

pytestmark = pytest.mark.slow


def commit_release(upstream, version):
    """Make a release the next commit of the upstream repository."""
    for old in set(upstream.iterdir()) - {upstream / ".git"}:
        shutil.rmtree(old) if old.is_dir() else old.unlink()
    checkout(release(version), upstream)
    (upstream / "venv").unlink()
    (upstream / ".gitignore").write_text("__pycache__/\n/venv\n")
    git(upstream, "add", "-A")
    git(upstream, "commit", "-m", version)


def hermes_update(root, version):
    """As Hermes's updater: stash, pull, restore unless that conflicts, and build a new venv."""
    is_dirty = git(root, "status", "--porcelain").stdout
    git(root, "stash", "push", "--include-untracked")
    git(root, "pull", "--ff-only")
    if is_dirty and git(root, "stash", "apply", check=False).returncode:
        git(root, "reset", "--hard")
    (root / "venv").unlink(missing_ok=True)
    (root / "venv").symlink_to(release(version).python.parent.parent)


@pytest.mark.parametrize(
    ("route", "old", "new", "survives"),
    [
        ("plugin", "0.19", "0.22", True),
        pytest.param("patch", "0.19", "0.22", True, marks=pytest.mark.exhaustive),
        ("patch", "0.17", "0.19", False),
    ],
)
def test_an_update(new_gateway, tmp_path, route, old, new, survives):
    upstream = tmp_path / "upstream"
    git(tmp_path, "init", upstream)
    commit_release(upstream, old)
    gateway = new_gateway(release(old), "stock")
    shutil.rmtree(gateway.root)
    git(tmp_path, "clone", upstream, gateway.root)
    hermes_update(gateway.root, old)
    (plugin.install if route == "plugin" else patching.apply)(gateway.hermes, gateway.home)

    commit_release(upstream, new)
    hermes_update(gateway.root, new)
    assert gateway.hermes.version.startswith(new)
    if not survives:
        status, found = doctor(gateway.hermes, gateway.home)
        assert (status, found["route"]["status"], found["route"]["remedy"]) == (1, "fail", checks.PATCH)
        assert (
            run("patch", "apply", "--hermes", gateway.root, env={"HERMES_HOME": gateway.home}).returncode == 0
        )
        assert git(gateway.root, "status", "--porcelain").stdout == " M plugins/platforms/slack/__init__.py\n"
    gateway.variables["PYTHONDONTWRITEBYTECODE"] = ""
    with gateway:
        prompts = play(gateway)
    assert [name for name, (_, is_kept) in FIXES.items() if not is_kept(*prompts)] == []
    shutil.rmtree(upstream)
