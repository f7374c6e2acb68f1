"""Connections and locks belong to one event loop, and a kept reader may outlive it."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from typing import Generic, Protocol, TypeVar


class Closable(Protocol):
    async def close(self) -> None: ...


T = TypeVar("T", bound=Closable)

# Otherwise a value would be collected along with a reader that was dropped, before it could be closed.
_OPEN: set[Closable] = set()


class PerLoop(Generic[T]):
    """One value for each event loop, made on first use and closed when that loop ends."""

    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make
        self._held: dict[asyncio.AbstractEventLoop, tuple[T, AsyncGenerator[T, None]]] = {}

    async def get(self) -> T:
        loop = asyncio.get_running_loop()
        if loop not in self._held:
            for ended in [other for other in list(self._held) if other.is_closed()]:
                self._held.pop(ended, None)
            holder = _hold(self._make())
            self._held[loop] = await anext(holder), holder
        return self._held[loop][0]

    async def close(self) -> None:
        """Close the running loop's value."""
        if held := self._held.pop(asyncio.get_running_loop(), None):
            await held[1].aclose()


async def _hold(value: T) -> AsyncGenerator[T, None]:
    """asyncio finishes a waiting generator when its loop ends, and also when nothing refers to it."""
    _OPEN.add(value)
    try:
        yield value
    finally:
        _OPEN.discard(value)
        await value.close()
