"""Messages that the caller already has: a list of them, files, and exports. It never calls Slack."""
