"""Simulates future releases by changing a copy of a real one, and says what stock Hermes gives the model."""

import inspect
import re

from .messages import TOMAS, alarm, said
from .releases import append, rewrite

_CLASSES = {
    "adapter": ("plugins/platforms/slack/adapter.py", "SlackAdapter"),
    "runner": ("gateway/run.py", "GatewayRunner"),
    "store": ("gateway/session.py", "SessionStore"),
    "database": ("hermes_state.py", "SessionDB"),
}
UNRENAMEABLE = {"connect", "disconnect", "send", "registry", "platform_registry"}
"""Seams whose names Hermes also uses for other libraries' methods, or for modules."""
FACTS = ("checkout is failing", "orders-api-5xx-high", "rolling back now", "errors are falling")


def rename(root, seams):
    """The names are gone, and Hermes works as before under new ones."""
    names = [seam.name.encode() for seam in seams]
    pattern = re.compile(rb"\b(%s)\b" % b"|".join(names))
    for path in root.rglob("*.py"):
        source = path.read_bytes()
        if any(name in source for name in names) and pattern.search(source):
            rewrite(path, pattern.sub(rb"\1_renamed", source))


def _leave_unused(owner, name):
    """Runs inside Hermes. The old name stays, as a method that does nothing or an attribute that is None."""
    import inspect

    async def coroutine(*args, **kwargs) -> str:
        return ""

    successor = getattr(owner, f"{name}_renamed", None)
    function = coroutine if inspect.iscoroutinefunction(successor) else lambda *args, **kwargs: None
    setattr(owner, name, function if callable(successor) else None)


def bypass(root, seams):
    """The names are still there, and Hermes never uses them."""
    rename(root, seams)
    for seam in seams:
        module = (seam.owner.replace(".", "/") + ".py", "__import__('sys').modules[__name__]")
        path, owner = _CLASSES.get(seam.owner, module)
        append(root / path, f"{inspect.getsource(_leave_unused)}\n_leave_unused({owner}, {seam.name!r})")


def incident(slack):
    root = said(FACTS[0], TOMAS, files=[slack.upload("graph.png")])
    return slack.thread(root, alarm(), said(FACTS[2], TOMAS))


def facts_in(prompt):
    return {fact for fact in FACTS if fact in prompt.conversation} | ({"graph"} if prompt.images else set())


def facts_by_turn(gateway):
    """What the model knows at a first question, and at a later one."""
    thread = incident(gateway.slack)
    first = gateway.ask(*thread, "what broke?")
    gateway.slack.post(*thread, said(FACTS[3], TOMAS))
    return facts_in(first), facts_in(gateway.ask(*thread, "and now?"))
