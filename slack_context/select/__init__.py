"""Decides what changed, who is shown, what fits, and the next cursor. No I/O."""
