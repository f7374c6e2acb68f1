"""All that runs inside Hermes's gateway."""
