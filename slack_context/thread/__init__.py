"""A thread's messages, and what the agent has seen, to what it should be shown. Pure."""
