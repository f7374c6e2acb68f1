"""The `slack-context` command. Each command imports what it needs, so that `render` starts quickly."""

import io
import sys
from pathlib import Path
from typing import Any

import click

from .. import __version__
from ..hermes.commands import COMMANDS as HERMES_COMMANDS
from .console import Failure, json_option, say


class _Commands(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        others = [command for command in self.commands.values() if command not in HERMES_COMMANDS]
        for title, commands in (("For any agent", others), ("For Hermes Agent", HERMES_COMMANDS)):
            with formatter.section(title):
                formatter.write_dl(
                    [(str(command.name), command.get_short_help_str(90)) for command in commands]
                )

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except OSError as error:
            raise Failure(f"{error.filename}: {error.strerror}" if error.filename else str(error)) from error


@click.group(
    cls=_Commands, commands=HERMES_COMMANDS, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(__version__, prog_name="slack-context")
def main() -> None:
    """Let an AI agent read Slack as people do: apps' alerts, images, files and search.

    Start with `demo`, which needs no setup. If your agent is Hermes Agent, run `install`, restart its
    gateway, and run `doctor`. For an agent of your own, import slack_context in Python.
    """
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")


@main.command()
def demo() -> None:
    """Show what an agent gets for a sample alarm, and for a search.

    Needs no Slack and no Hermes.
    """
    from .demo import show_demo

    show_demo()


@main.command()
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@json_option
def render(sources: tuple[str, ...], as_json: bool) -> None:
    """Print Slack messages as an agent would read them.

    SOURCE is a file, a folder, a workspace export's zip, - for standard input, or a Slack permalink
    (set SLACK_BOT_TOKEN). Exits with 1 if something could not be read; the rest is still printed.

    A file may hold one message or a list, a Web API response, an Events API or Socket Mode envelope,
    a day of a workspace export, JSON Lines, a Block Kit or webhook payload, or a fixture.
    """
    from .payloads.render import print_sources

    sys.exit(0 if print_sources(sources, as_json=as_json) else 1)


@main.command()
@click.argument("permalink")
@click.option(
    "-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Default: thread-TS.json"
)
@click.option("--force", is_flag=True, help="Overwrite the file if it exists.")
@click.option("--raw", is_flag=True, help="Replace nothing. For private use.")
def record(permalink: str, output: Path | None, force: bool, raw: bool) -> None:
    """Save a Slack thread, anonymised, for a test or a bug report.

    Set SLACK_BOT_TOKEN. Every word and number is replaced by a made-up one, and times are shifted.
    The structure stays.
    """
    from .payloads.record import record_thread

    path, count = record_thread(permalink, output, overwrite=force, raw=raw)
    say(f"Saved {count:,} messages to {path}")
    if raw:
        say("Nothing was replaced. Share the file only with people who may read the thread.")
    else:
        say("Words and numbers were replaced. Lengths, repetition, punctuation, emoji and structure remain.")


@main.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(path_type=Path))
@json_option
def check(paths: tuple[Path, ...], as_json: bool) -> None:
    """List any text in your Slack payloads that an agent would miss.

    PATH is a fixture, a raw payload, a folder, or a workspace export's zip. Exits with 1 if a string was
    lost, a fixture's expectation failed, or a file could not be read. Unknown types are only listed.
    """
    from .payloads.check import report

    sys.exit(0 if report(paths, as_json=as_json) else 1)
