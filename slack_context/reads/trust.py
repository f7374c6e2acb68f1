"""Calls the `is_trusted` that a user gives the reader, whether it is plain or `async`."""

import asyncio
import inspect
import logging
from collections.abc import Awaitable, Callable, Collection

log = logging.getLogger("slack_context")

IsTrusted = Callable[[str], bool | Awaitable[bool]]


async def untrusted_among(users: Collection[str], is_trusted: IsTrusted | None) -> set[str]:
    """Someone for whom `is_trusted` raises is not trusted."""
    if is_trusted is None or not users:
        return set()

    def ask(user: str) -> object:
        try:
            return is_trusted(user)
        except Exception as error:
            return error

    answers = dict(zip(users, await asyncio.to_thread(lambda: list(map(ask, users))), strict=True))
    waiting = {user: answer for user, answer in answers.items() if inspect.isawaitable(answer)}
    answers |= zip(waiting, await asyncio.gather(*waiting.values(), return_exceptions=True), strict=True)
    for kind in {type(answer).__name__ for answer in answers.values() if isinstance(answer, BaseException)}:
        log.warning("is_trusted failed with %s, so some people are marked unverified", kind)
    return {user for user, answer in answers.items() if isinstance(answer, BaseException) or not answer}
