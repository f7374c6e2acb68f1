"""`pytest --payloads`, in other people's projects. test_packaging.py tries it from a wheel."""

import json
import os
import subprocess
import sys
import zipfile

import pytest

GAUGE = {"message": {"blocks": [{"type": "gauge", "percent": 93}]}, "must_contain": ["93%"]}
RENDERER = """
from slack_context import register_renderer
register_renderer("gauge", lambda node, context: f"{node['percent']}%")
"""


def run_pytest(project, *arguments):
    """With our plugin alone, which is much quicker."""
    command = [sys.executable, "-m", "pytest", "-p", "slack_context.testing.pytest_plugin", *arguments]
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "COLUMNS": "200"}
    return subprocess.run(command, cwd=project, env=environment, capture_output=True, text=True).stdout


@pytest.fixture
def project(tmp_path):
    for folder in ("payloads", "tests"):
        (tmp_path / folder).mkdir()
    (tmp_path / "payloads" / "gauge.json").write_text(json.dumps(GAUGE))
    with zipfile.ZipFile(tmp_path / "payloads" / "more.zip", "w") as archive:
        archive.writestr("hello.json", '{"text": "hello"}')
    return tmp_path


def test_each_file_is_a_test_in_a_project_that_has_none(project):
    output = run_pytest(project, "--payloads", "payloads", "--payloads=absent")
    assert "gauge.json: $.must_contain[0]: expectation: '93%' appears 0 times" in output
    assert "absent: unreadable: No such file" in output
    assert "2 failed, 1 passed" in output


def test_the_projects_renderers_are_used_and_its_tests_are_not_run(project):
    (project / "tests" / "conftest.py").write_text(RENDERER)
    (project / "tests" / "test_own.py").write_text("import a_module_that_is_missing")
    assert "= 2 passed in" in run_pytest(project, "--payloads", "payloads")


def test_a_projects_own_option_of_that_name_wins_and_nothing_heavy_is_loaded(project):
    (project / "tests" / "conftest.py").write_text(
        "def pytest_addoption(parser): parser.addoption('--payloads')"
    )
    (project / "tests" / "test_own.py").write_text(
        "import sys\n"
        "def test(request):\n"
        "    assert request.config.option.payloads == 'payloads'\n"
        "    assert {'slack_sdk', 'httpx', 'click', 'slack_context.model'}.isdisjoint(sys.modules)"
    )
    assert "= 1 passed in" in run_pytest(project, "--payloads", "payloads")
