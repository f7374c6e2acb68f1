"""Makes `pytest --hermes DIR` mean `pytest --hermes=DIR`.

pytest picks its configuration before it knows our options, so it takes DIR for a folder of tests, and would
load Hermes's own settings and conftest in place of ours. Only an installed plugin is early enough to help.
"""

import subprocess
import sys

import pytest


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config):
    given = list(early_config.invocation_params.args)
    words = iter(given)
    joined = [f"{word}={next(words, '')}" if word == "--hermes" else word for word in words]
    if joined != given:
        sys.exit(subprocess.call([sys.executable, "-m", "pytest", *joined]))
    return (yield)
