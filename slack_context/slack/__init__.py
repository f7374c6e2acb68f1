"""Where messages, names and files come from: live Slack, or memory."""
