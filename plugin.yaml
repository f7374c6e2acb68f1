name: slack-context
version: 0.3.0
description: Reads Slack threads whole, with app posts, files and edits.
# Hermes already has every library that the plugin needs, so it must not build pyproject.toml.
python_runtime: external
