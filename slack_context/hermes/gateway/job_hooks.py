"""Notices each scheduled job as it starts, in any process. It is light, as Hermes's commands load it."""

import contextvars
from collections.abc import Callable
from typing import Any

from . import seams
from .wrapping import is_wrapped, log_errors, wrap_function


def watch(*, takes_over: bool) -> None:
    """With `takes_over`, this replaces the hooks of any other copy of the library."""
    with log_errors("watch for scheduled jobs"):
        if seams.RUN_JOB.find() and (takes_over or not is_wrapped(seams.RUN_JOB)):
            wrap_function(seams.RUN_JOB, _run_apart)
            wrap_function(seams.JOB_TOOLSETS, _with_tool)


def _run_apart(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """A turn that runs a job by hand must not be taken for that job afterwards."""
    return contextvars.copy_context().run(original, *args, **kwargs)


def _with_tool(original: Callable[..., Any], job: Any, *args: Any, **kwargs: Any) -> Any:
    """The job begins here, and not in `run_job`, as Hermes may load us only once that is under way."""
    toolsets = original(job, *args, **kwargs)
    with log_errors("give a scheduled job its tool"):
        from . import jobs, tool

        # None means every toolset, and an empty list means that the job is to have no tools.
        if toolsets != [] and jobs.begin(job) and toolsets:
            return list(dict.fromkeys([*toolsets, tool.TOOLSET]))
    return toolsets
