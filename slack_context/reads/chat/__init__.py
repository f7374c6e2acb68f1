"""The whole conversation in roles, for an agent that keeps no history of its own.

Providers cache a prompt's unchanged start. So how a message is shown depends only on it and on what came
before it, and when a limit is reached, the start moves on in one large step.
"""
