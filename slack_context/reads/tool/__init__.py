"""`slack_read`, the tool by which a model looks up, scrolls back and follows links."""

from .schema import anthropic_tool, openai_tool, responses_tool

__all__ = ["anthropic_tool", "openai_tool", "responses_tool"]
