"""Output that holds no control character, whoever wrote the text."""

import click

from ..formats.quoting import visible

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


class Failure(click.ClickException):
    """Ends the command with one line that names the cause."""

    def __init__(self, message: str) -> None:
        super().__init__(" ".join(visible(message).split()))


def say(text: str) -> None:
    click.echo(visible(text))
