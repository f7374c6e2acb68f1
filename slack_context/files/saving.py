"""Calls the `save` that a user gives the reader, whether it is plain or `async`."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable

from ..model import Media

Save = Callable[[Media], str | Awaitable[str]]


async def path_from(save: Save, media: Media) -> str:
    path = await asyncio.to_thread(save, media)
    return str(await path if inspect.isawaitable(path) else path)
