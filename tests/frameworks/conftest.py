import os

import pytest

from slack_context.hermes.rehearsal import loopback

from ..support.providers import Providers


@pytest.fixture
def model(monkeypatch, tmp_path):
    """The fake of the model APIs, which is all that a framework can reach."""
    with Providers() as fake, loopback.redirected(fake.port):
        for name in os.environ.keys() - {"PATH", "SYSTEMROOT", "PYTEST_CURRENT_TEST"}:
            monkeypatch.delenv(name)
        # Claude Code is a program of its own. Its proxy is the fake, which connects it to nothing.
        proxy = dict.fromkeys(["HTTP_PROXY", "HTTPS_PROXY"], fake.environment["ANTHROPIC_BASE_URL"])
        quiet = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "NO_PROXY": "127.0.0.1"}
        quiet |= {"OPENAI_AGENTS_DISABLE_TRACING": "1", "LANGSMITH_TRACING": "false"}
        for name, value in (fake.environment | proxy | quiet | {"HOME": str(tmp_path)}).items():
            monkeypatch.setenv(name, value)
        monkeypatch.chdir(tmp_path)
        yield fake
