from .cli.commands import main

main(prog_name="slack-context")
