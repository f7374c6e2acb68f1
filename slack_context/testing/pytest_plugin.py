"""`pytest --payloads DIR`: runs `check` as one test for each file, in place of a project's own tests.

pytest loads this in every project that has the package installed, so it does nothing until it is asked.
"""

import contextlib
import itertools
from collections import Counter
from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from ..offline.inputs import InputFile

_OPTION = "--payloads"
_DESTINATION = "slack_context_payloads"


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(
    early_config: pytest.Config, parser: pytest.Parser, args: list[str]
) -> Generator[None, None, None]:
    """Add the option after the project's conftest has added its own, which may have the same name."""
    # Not knowing the option yet, pytest took its folder for a folder of tests, and would miss that conftest.
    test_paths = early_config.known_args_namespace.file_or_dir
    for option, folder in itertools.pairwise(args):
        if option == _OPTION and folder in test_paths:
            test_paths.remove(folder)
    yield
    if any(str(word).partition("=")[0] in (_OPTION, "-h", "--help") for word in args) and _is_free(parser):
        parser.getgroup("slack-context").addoption(
            _OPTION,
            dest=_DESTINATION,
            metavar="DIR",
            action="append",
            help="run only slack-context's check, on the payloads in this folder, file or zip",
        )


def _is_free(parser: pytest.Parser) -> bool:
    with contextlib.suppress(pytest.UsageError):
        return _OPTION in parser.parse_known_and_unknown_args([_OPTION])[1]
    return False


@pytest.hookimpl(tryfirst=True)
def pytest_make_collect_report(collector: pytest.Collector) -> pytest.CollectReport | None:
    paths = collector.config.getoption(_DESTINATION, None)
    if not (paths and isinstance(collector, pytest.Session)):
        return None
    from ..cli.payloads.arguments import sources_at

    archives = contextlib.ExitStack()
    collector.config.add_cleanup(archives.close)
    tests: list[pytest.Item | pytest.Collector] = [
        PayloadTest.from_parent(collector, name=source.name, nodeid=source.name, source=source)
        for source in archives.enter_context(sources_at(map(Path, paths)))
        if source.role not in ("list", "skipped")
    ]
    return pytest.CollectReport(collector.nodeid, "passed", None, tests)


class PayloadTest(pytest.Item):
    def __init__(self, *, source: "InputFile", **node: Any) -> None:
        super().__init__(**node)
        self._source = source

    def runtest(self) -> None:
        from ..cli.payloads.check import findings

        if failures := [str(finding) for finding in findings(self._source, Counter()) if finding.is_failure]:
            pytest.fail("\n".join(failures), pytrace=False)

    def reportinfo(self) -> tuple[str, int, str]:
        return self.name, 0, self.name
