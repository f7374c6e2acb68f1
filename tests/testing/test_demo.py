"""The `demo` command."""

from click.testing import CliRunner

from slack_context.cli.commands import main


def test_it_shows_the_alarm_and_finds_the_earlier_fix():
    alarm, search = CliRunner().invoke(main, ["demo"]).output.split("Has it fired before?")
    assert "Alarm State: ALARM" in alarm and "Sent with it: orders-5xx.png" in alarm
    assert "> Fixed: I put the pool back to 50." in search and "Alarm State" not in search
